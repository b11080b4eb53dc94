// driftlane_fuzz TARGET CORPUS [-OPTION...]: libFuzzer on one target, from its seeds and whatever the corpus holds.

#include "fuzz/targets.hpp"
#include "io/scratch_folder.hpp"

#include <oneapi/tbb/global_control.h>

#include <cstdint>
#include <iostream>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*run)(const std::uint8_t*, std::size_t));

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): an exception is a finding.
  using namespace driftlane;
  static const std::vector<fuzz::Target> targets = fuzz::all_targets();
  static const auto target = std::ranges::find(targets, argc > 2 ? argv[1] : "", &fuzz::Target::name);
  if (target == targets.end()) {
    for (const fuzz::Target& each : targets) std::cout << each.name << '\n';
    return argc > 1 ? 2 : 0;
  }
  const std::filesystem::path corpus = argv[2];
  create_directories(corpus);
  for (int number = 0; const std::string& seed : target->seeds())
    test::write_text(corpus / ("seed-" + std::to_string(number++)), seed);

  const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
  std::string max_length = "-max_len=" + std::to_string(target->max_length);
  std::string any_length = "-len_control=0", fast_first = "-entropic_scale_per_exec_time=1";
  std::vector<char*> words{argv[0], max_length.data(), any_length.data(), fast_first.data()};
  words.insert(words.end(), argv + 2, argv + argc);
  argc = static_cast<int>(words.size());
  argv = words.data();
  return LLVMFuzzerRunDriver(&argc, &argv, [](const std::uint8_t* data, std::size_t size) {
    target->run({reinterpret_cast<const char*>(data), size});
    return 0;
  });
}
