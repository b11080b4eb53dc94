#include "app/report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdio>

namespace driftlane::app {

void warn(std::string_view message) {
  // Names and values from files may hold line breaks and terminal codes.
  std::string line(message);
  std::ranges::replace_if(line, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  std::fflush(stdout);
  std::fprintf(stderr, "driftlane: %s\n", line.c_str());
}

Progress::Progress(std::string_view activity) : is_shown_(isatty(STDERR_FILENO) != 0) {
  if (is_shown_) fmt::print(stderr, "\r\033[K{} ...", activity);
}

Progress::~Progress() {
  if (is_shown_) std::fputs("\r\033[K", stderr);
}

void LongRun::count_part() {
  constexpr double pause = 5; // Seconds. It grows, so that a run of days leaves a short log.
  const double seconds = watch_.seconds();
  if (++n_done_ == n_frames_ || seconds - last_told_ < std::max(pause, seconds / 20)) return;
  last_told_ = seconds;
  static_cast<void>(Progress("")); // It clears the line.
  if (n_done_ < n_frames_) {
    fmt::print("  {} of {} time frames done in {:.0f} s; about {:.0f} s to go\n", n_done_, n_frames_, seconds,
               seconds * static_cast<double>(n_frames_ - n_done_) / static_cast<double>(n_done_));
  } else {
    fmt::print("  {} done in {:.0f} s\n", counted(n_done_, "part"), seconds);
  }
  std::fflush(stdout);
}

void print_stage(std::string_view table, std::size_t rows, double seconds) {
  const double rate = static_cast<double>(rows) / seconds;
  const bool in_millions = rate >= 1e6;
  fmt::print("  {:<10}{:>10} in {:9.2f} ms {:8.1f} {}/s\n", table, rows, 1e3 * seconds,
             rate / (in_millions ? 1e6 : 1e3), in_millions ? 'M' : 'k');
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace driftlane::app
