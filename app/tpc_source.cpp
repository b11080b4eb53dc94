#include "app/tpc_source.hpp"

#include "app/report.hpp"
#include "io/page_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

namespace driftlane::app {
namespace {

/// `fill(frame, rows)` reads what the rows of table T hold.
template <Table T, class Fill> TpcSource source_of(const io::FrameRows& frames, const Fill& fill) {
  const auto shared_fill = std::make_shared<Fill>(fill);
  TpcSource source;
  for (const auto& [number, rows] : frames) {
    source.frames.push_back({number, std::nullopt, [shared_fill, number = number, rows = rows] {
                               TpcFrame frame{.place = {number, {{T::name, rows.first}}}};
                               (*shared_fill)(frame, rows);
                               return frame;
                             }});
  }
  return source;
}

/// Digits or clusters, with their labels if the file has any.
template <Table T, Table Labels>
TpcSource labelled_source(const io::TableReader& file, T TpcFrame::* table,
                          std::optional<Labels> TpcFrame::* its_labels) {
  const io::FrameRows frames = file.frames<T>();
  const io::FrameRows labels = file.has<Labels>() ? file.frames<Labels>() : io::FrameRows{};
  for (const auto& [number, rows] : labels) {
    if (rows.size == 0 || frames.contains(number)) continue;
    throw io::FileError(file.path(),
                        fmt::format("{} has rows of frame {}, but {} has none", Labels::name, number, T::name));
  }
  return source_of<T>(frames, [=](TpcFrame& frame, io::RowRange rows) {
    frame.*table = file.read_frame<T>(rows);
    if (!labels.empty())
      frame.*its_labels = file.read_frame<Labels>(io::rows_of_frame(labels, frame.place.number), rows);
  });
}

/// Cuts rows into parts of whole events, each small enough for the cache and for a device. Events that do not come in
/// order stay in one part.
std::vector<io::RowRange> parts_of_events(const io::TableReader& file, io::RowRange rows) {
  constexpr std::size_t usual_points = 1 << 20, most_events = 1 << 10;
  std::vector<io::RowRange> parts{{rows.first, 0}};
  std::vector<std::uint32_t> events;
  std::uint32_t latest = 0;
  std::size_t n_events = 0;
  bool rises = true;
  io::for_each_block(rows, [&](io::RowRange block) {
    events.resize(block.size);
    file.read_column(io::column_path(tpc::Points::name, "event"), block, io::row_type<std::uint32_t>(), events.data());
    for (const std::uint32_t event : events) {
      rises = rises && event >= latest;
      if (std::exchange(latest, event) != event && (++n_events > most_events || parts.back().size >= usual_points)) {
        parts.push_back({parts.back().end(), 0});
        n_events = 1;
      }
      ++parts.back().size;
    }
  });
  return rises ? parts : std::vector{rows};
}

TpcSource point_source(const io::TableReader& file) {
  TpcSource source;
  for (const auto& [number, rows] : file.frames<tpc::Points>()) {
    for (const io::RowRange part : parts_of_events(file, rows)) {
      // The tracks' `cluster` is a row of the points.
      source.frames.push_back({number, std::nullopt, [file, number = number, part] {
                                 return TpcFrame{.place = {number, {{tpc::Clusters::name, part.first}}},
                                                 .points = file.read_frame<tpc::Points>(part)};
                               }});
    }
  }
  return source;
}

} // namespace

std::set<std::uint32_t> TpcSource::numbers() const {
  std::set<std::uint32_t> all;
  for (const Entry& frame : frames) all.insert(frame.number);
  return all;
}

void TpcSource::keep_only(std::uint32_t number) {
  if (!numbers().contains(number)) {
    throw InputError(fmt::format("there is no data in frame {}; the first frame with any is {}, and the last {}",
                                 number, frames.front().number, frames.back().number));
  }
  std::erase_if(frames, [number](const Entry& frame) { return frame.number != number; });
}

TpcSource page_source(std::span<const Path> files, const Configuration& configuration) {
  const Progress progress("looking for time frames");
  TpcSource source;
  for (const io::PageFrame& frame : io::frames_of_files(files, configuration.get<tpc::ClusterSettings>().orbits,
                                                        configuration.get<PageSettings>().given_first_orbit())) {
    source.frames.push_back({frame.number, frame.first_orbit, [files, frame] {
                               return TpcFrame{.place = {frame.number}, .pages = io::LoadedPages(files, frame)};
                             }});
  }
  return source;
}

TpcSource table_source(const io::TableReader& file, Level level) {
  const Progress progress("looking for time frames");
  if (level == Level::digits) return labelled_source(file, &TpcFrame::digits, &TpcFrame::digit_labels);
  if (level == Level::clusters) return labelled_source(file, &TpcFrame::clusters, &TpcFrame::cluster_labels);
  if (level == Level::points) return point_source(file);
  const bool has_v0s = level == Level::v0s;
  const io::FrameRows v0s = has_v0s ? file.frames<V0s>() : io::FrameRows{};
  const io::FrameRows collisions = has_v0s ? file.frames<Collisions>() : io::FrameRows{};
  return source_of<tpc::Tracks>(file.frames<tpc::Tracks>(), [=](TpcFrame& frame, io::RowRange rows) {
    frame.tracks = {file.read_frame<tpc::Tracks>(rows)};
    if (!has_v0s) return;
    const std::uint32_t number = frame.place.number;
    frame.v0s = {
        file.read_frame<V0s>(io::rows_of_frame(v0s, number),
                             {{Tracks::name, rows}, {Collisions::name, io::rows_of_frame(collisions, number)}})};
  });
}

} // namespace driftlane::app
