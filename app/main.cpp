// The compiled program. For what needs Python it hands over to the package, which runs the same commands.

#include "app/commands.hpp"
#include "app/report.hpp"

#include <unistd.h>

#include <cstdlib>

namespace driftlane::app {
namespace {

struct NeedsPython {
  std::string what;
};

/// The folder with the package of this build, if it has one.
std::optional<Path> package_folder() {
  std::error_code unknown;
  const Path folder = std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path().parent_path() / "python";
  const bool is_there = !std::string_view(DRIFTLANE_PYTHON).empty() && exists(folder / "driftlane/_core", unknown);
  return is_there ? std::optional(folder) : std::nullopt;
}

class WithoutPython final : public Extensions {
public:
  [[nodiscard]] std::shared_ptr<io::Source> open(const Path& path) const override { throw NeedsPython{path}; }
  [[nodiscard]] std::unique_ptr<io::Sink> create(const Path& path, const std::vector<Path>& /*inputs*/) const override {
    throw NeedsPython{path};
  }
  [[nodiscard]] Chunks open_alice(const Path& path, const AliceOptions& /*options*/) const override {
    throw NeedsPython{path};
  }
  [[nodiscard]] std::optional<CmsEvents> open_cms(const Path& path) const override { throw NeedsPython{path}; }
  void write_lists(const ListOptions& /*options*/) const override { throw NeedsPython{"lists"}; }
  [[nodiscard]] std::string why_no_pictures() const override {
    if (package_folder()) throw NeedsPython{"report"};
    return "they need the Python package";
  }
  void report(const std::vector<Path>& /*inputs*/, const Path& /*output*/) const override {
    throw NeedsPython{"report"};
  }
  [[nodiscard]] bool map(const MapOptions& /*options*/) const override { throw NeedsPython{"map"}; }
};

/// Returns only if it cannot.
void hand_over(Words words) {
  const auto folder = package_folder();
  if (!folder) return;
  const char* const others = std::getenv("PYTHONPATH");
  setenv("PYTHONPATH", (folder->string() + (others != nullptr ? ":" + std::string(others) : "")).c_str(), 1);
  words.insert(words.begin(),
               {DRIFTLANE_PYTHON, "-P", "-c", "import sys, driftlane._cli as cli; sys.exit(cli.run(sys.argv[1:]))"});
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  execv(arguments.front(), arguments.data());
}

} // namespace
} // namespace driftlane::app

int main(int argc, char** argv) {
  using namespace driftlane::app;
  try {
    return run_program(Words(argv, argv + argc), WithoutPython());
  } catch (const NeedsPython& need) {
    hand_over(Words(argv, argv + argc));
    warn(need.what + ": this needs the Python package, which this build lacks; 'pip install driftlane[all]' from the "
                     "source gives a driftlane that has it");
  } catch (const std::exception& error) {
    warn(error.what());
  }
  return 1;
}
