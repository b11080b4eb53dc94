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

TpcSource digit_source(const io::TableReader& file) {
  const io::FrameRows frames = file.frames<tpc::Digits>();
  const io::FrameRows labels = file.has<tpc::DigitLabels>() ? file.frames<tpc::DigitLabels>() : io::FrameRows{};
  for (const auto& [number, rows] : labels) {
    if (rows.size == 0 || frames.contains(number)) continue;
    throw io::FileError(file.path(), fmt::format("digit_labels has rows of frame {}, but digits has none", number));
  }
  return source_of<tpc::Digits>(frames, [file, labels](TpcFrame& frame, io::RowRange rows) {
    frame.digits = file.read_frame<tpc::Digits>(rows);
    if (labels.empty()) return;
    frame.digit_labels = file.read_frame<tpc::DigitLabels>(io::rows_of_frame(labels, frame.place.number), rows);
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
  if (level == Level::digits) return digit_source(file);
  if (level == Level::clusters) {
    return source_of<tpc::Clusters>(file.frames<tpc::Clusters>(), [file](TpcFrame& frame, io::RowRange rows) {
      frame.clusters = file.read_frame<tpc::Clusters>(rows);
    });
  }
  return source_of<tpc::Tracks>(file.frames<tpc::Tracks>(), [file](TpcFrame& frame, io::RowRange rows) {
    frame.tracks = {file.read_frame<tpc::Tracks>(rows)};
  });
}

} // namespace driftlane::app
