#pragma once

// What the two detectors' chains share.

#include "app/commands.hpp"
#include "app/input.hpp"
#include "app/report.hpp"
#include "app/timing_file.hpp"
#include "io/tables.hpp"

#include <driftlane/device.hpp>

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <limits>
#include <mutex>

namespace driftlane::app {

[[nodiscard]] inline bool is_offload(const Device& device) { return device.name().starts_with("offload"); }

/// One run of `reco`: what was asked for, where it runs and where its results go.
struct Run {
  const RecoOptions& options;
  std::vector<Device> devices;
  int n_threads; ///< For each call of a stage.
  io::TableWriter output;
  Timings timings;
  std::mutex timings_mutex;

  /// For input that has no time frames or events to share out.
  [[nodiscard]] const Device& only_device() const;

  /// One for each worker. An offload device gets two, so that the transfers of one run beside the other's kernels.
  [[nodiscard]] std::vector<Device> worker_devices() const;

  /// The first line of the summary.
  void print_heading(std::string_view conditions) const;

  /// Makes the table `stage` as often as was asked, and adds the best time to that stage's total.
  /// Several threads may call it at once.
  template <class Compute>
  auto timed(std::string_view stage, Compute compute, std::optional<std::uint32_t> frame = std::nullopt) {
    tbb::task_arena arena(n_threads);
    decltype(compute()) table;
    double best = std::numeric_limits<double>::infinity();
    for (int pass = 1; pass <= options.repeat; ++pass) {
      const Progress progress(activity(stage, frame, pass));
      table = {};
      const Stopwatch watch;
      table = arena.execute(compute);
      best = std::min(best, watch.seconds());
    }
    const std::scoped_lock lock(timings_mutex);
    total_of(stage).add(table.size(), best);
    return table;
  }

  /// The summary's line for each stage.
  void print_stages() const;

  [[nodiscard]] StageTotal& total_of(std::string_view stage);
  [[nodiscard]] std::string activity(std::string_view stage, std::optional<std::uint32_t> frame, int pass) const;
};

void reco_pages(Run& run);
void reco_tpc_tables(Run& run, const io::TableReader& input);
/// Prints the numbers that --frame takes. `input` is null for pages.
void list_frames(const RecoOptions& options, const io::TableReader* input);
void reco_pixel_folder(Run& run);
void reco_pixel_tables(Run& run, const io::TableReader& input);
[[nodiscard]] bool holds_pixels(const io::TableReader& file);

} // namespace driftlane::app
