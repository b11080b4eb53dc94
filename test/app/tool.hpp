#pragma once

// Runs the built tool as a user does: from a shell, in a folder.

#include "io/helpers.hpp"

#include <sys/wait.h>

namespace driftlane::test {

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

/// Pages state no field, so a run from them to tracks needs this.
inline const std::string with_field = " --bz-tesla 0.5 ";

/// A test's own folder, in which `samples/` holds inputs that all tests share.
class Tool {
public:
  Tool() { create_directory_symlink(samples().path(), folder / "samples"); }

  [[nodiscard]] Outcome shell(const std::string& line) const { return shell_in(folder, line); }
  [[nodiscard]] Outcome run(const std::string& arguments) const { return shell(command(arguments)); }
  [[nodiscard]] static std::string command(const std::string& arguments) { return "'" DRIFTLANE_TOOL "' " + arguments; }

  /// Runs a command that must succeed.
  void make(const std::string& arguments) const { require_success(folder, arguments); }

  /// Runs a command that must succeed, and returns its stdout.
  [[nodiscard]] std::string output_of(const std::string& arguments) const { return require_success(folder, arguments); }

  /// Runs a command that must fail with one line and leave no file behind, and returns that line.
  [[nodiscard]] std::string refusal(const std::string& arguments, int status = 1) const {
    const auto before = folder.names();
    const Outcome outcome = run(arguments);
    CAPTURE(arguments, outcome.err);
    CHECK(outcome.status == status);
    CHECK(outcome.err.starts_with("driftlane: "));
    CHECK(std::ranges::count(outcome.err, '\n') == 1);
    CHECK(folder.names() == before);
    return outcome.err;
  }

  [[nodiscard]] io::TableReader open(const Path& name) const { return io::TableReader(folder / name); }

  ScratchFolder folder;

private:
  static Outcome shell_in(const ScratchFolder& place, const std::string& line) {
    const ScratchFolder streams;
    const auto quoted = [](const Path& path) { return "'" + path.string() + "'"; };
    const std::string script = "cd " + quoted(place.path()) + " && (" + line + ") >" + quoted(streams / "out") + " 2>" +
                               quoted(streams / "err");
    const int status = std::system(script.c_str()); // NOLINT(bugprone-command-processor): users run it from a shell.
    return {WEXITSTATUS(status), read_text(streams / "out"), read_text(streams / "err")};
  }

  static std::string require_success(const ScratchFolder& place, const std::string& arguments) {
    const Outcome outcome = shell_in(place, command(arguments));
    CAPTURE(arguments, outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome.out;
  }

  /// tpc.h5, its pages tpc.raw and the folder pixel.
  static const ScratchFolder& samples() {
    static const struct Samples : ScratchFolder {
      Samples() {
        require_success(*this, "simulate tpc -o tpc.h5 --set sim_tpc.collisions=3 --set sim_tpc.time_bins=900 "
                               "--set sim_tpc.strangeness=10");
        require_success(*this, "encode tpc.h5 --zs 4 -o tpc.raw");
        require_success(*this, "simulate pixel -o pixel --set sim_pixel.events=2 --set sim_pixel.pile_up=5");
      }
    } samples;
    return samples;
  }
};

} // namespace driftlane::test
