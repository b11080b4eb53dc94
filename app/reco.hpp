#pragma once

// What the two detectors' chains share.

#include "app/commands.hpp"
#include "app/input.hpp"
#include "app/report.hpp"
#include "app/timing_file.hpp"
#include "io/tables.hpp"

#include <driftlane/device.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace driftlane::app {

/// One run of `reco`: what was asked for, where it runs and where its results go.
struct Run {
  const RecoOptions& options;
  Device device;
  io::TableWriter output;
  Timings timings;

  /// The first line of the summary.
  void print_heading(std::string_view conditions) const;

  /// Makes the table `stage` as often as was asked, and records the best time.
  template <class Compute> auto timed(std::string_view stage, Compute compute) {
    decltype(compute()) table;
    double best = std::numeric_limits<double>::infinity();
    for (int pass = 1; pass <= options.repeat; ++pass) {
      const Progress progress(options.repeat == 1
                                  ? fmt::format("making {}", stage)
                                  : fmt::format("making {}, pass {} of {}", stage, pass, options.repeat));
      table = {};
      const Stopwatch watch;
      table = compute();
      best = std::min(best, watch.seconds());
    }
    timings.emplace_back(stage, best);
    return table;
  }

  /// The summary's line for the stage that ran last.
  void print_last_stage(std::size_t rows) const { print_stage(timings.back().first, rows, timings.back().second); }
};

void reco_pages(Run& run);
void reco_tables(Run& run);
void reco_pixels(Run& run);

} // namespace driftlane::app
