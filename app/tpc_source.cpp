#include "app/tpc_source.hpp"

#include "app/report.hpp"
#include "io/page_files.hpp"
#include "io/tf_files.hpp"

#include <fmt/format.h>

namespace driftlane::app {
namespace {

/// `fill(frame, rows)` reads what the rows of table T hold.
template <Table T, class Fill> TpcSource source_of(const io::FrameRows& frames, const Fill& fill) {
  return {frames.size(), [fill, listed = std::vector(frames.begin(), frames.end())](std::size_t count) {
            const auto& [number, rows] = listed[count];
            TpcFrame frame{.place = {number, {{T::name, rows.first}}}};
            fill(frame, rows);
            return frame;
          }};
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

} // namespace

TpcSource page_source(std::span<const Path> files, const Configuration& configuration) {
  const Progress progress("looking for time frames");
  std::vector<io::PageFrame> frames =
      io::has_o2_signature(files.front())
          ? io::frames_of_tf_files(files)
          : io::frames_of_page_files(files, configuration.get<tpc::ClusterSettings>().orbits,
                                     configuration.get<PageSettings>().given_first_orbit());
  const auto first_orbit = frames.empty() ? std::nullopt : std::optional<std::uint32_t>(frames.front().first_orbit);
  return {frames.size(),
          [files, frames = std::move(frames)](std::size_t count) {
            return TpcFrame{.place = {frames[count].number}, .pages = io::LoadedPages(files, frames[count])};
          },
          first_orbit};
}

TpcSource table_source(const io::TableReader& file, Level level) {
  const Progress progress("looking for time frames");
  if (level == Level::digits) return labelled_source(file, &TpcFrame::digits, &TpcFrame::digit_labels);
  if (level == Level::clusters) return labelled_source(file, &TpcFrame::clusters, &TpcFrame::cluster_labels);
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
