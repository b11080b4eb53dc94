#pragma once

// What the tool tells its user while it works.

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace driftlane::app {

/// One line on stderr, after the program's name.
void warn(std::string_view message);

/// Says what is going on, for as long as it lives, if stderr is a terminal.
class Progress {
public:
  explicit Progress(std::string_view activity);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

private:
  bool is_shown_;
};

/// Wall time since it was made.
class Stopwatch {
public:
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Prints a line now and then, so that a log shows how far a run has got.
class LongRun {
public:
  /// `n_frames` is 0 for an input that has none.
  explicit LongRun(std::size_t n_frames) : n_frames_(n_frames) {}

  void count_part();

private:
  std::size_t n_frames_, n_done_ = 0;
  Stopwatch watch_;
  double last_told_ = 0;
};

/// Runs `action`, and says meanwhile what it is doing.
template <class Action> auto with_progress(std::string_view activity, Action action) {
  const Progress progress(activity);
  return action();
}

/// A line of the summary: a table's rows, and the time in which they were made.
void print_stage(std::string_view table, std::size_t rows, double seconds);

/// "1 page", "2 pages".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);

} // namespace driftlane::app
