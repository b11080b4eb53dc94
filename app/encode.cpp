#include "app/configuration.hpp"
#include "app/input.hpp"
#include "app/pipeline.hpp"
#include "app/report.hpp"
#include "io/tables.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace driftlane::app {
namespace {

struct DigitFrame {
  std::uint32_t number;
  tpc::Digits digits;
};

/// How many digits get pages of an orbit after their frame's last.
std::size_t count_late(const tpc::Digits& digits, std::uint32_t orbits) {
  constexpr double bins_per_orbit = 445.5;
  return std::ranges::count_if(digits.time, [&](std::uint32_t time) { return time >= orbits * bins_per_orbit; });
}

} // namespace

void encode(const EncodeOptions& options) {
  Configuration configuration;
  configuration.apply(options.settings);
  auto& settings = configuration.get<tpc::EncoderSettings>();
  settings.version = options.version.value_or(settings.version);
  const std::uint32_t first_orbit = configuration.get<PageSettings>().given_first_orbit().value_or(0);
  const std::uint32_t orbits = configuration.get<tpc::ClusterSettings>().orbits;

  const io::TableReader input(options.input);
  io::check_not_an_input(options.output, {options.input, options.settings.config.value_or("")});
  const io::PendingFile output(options.output);
  io::FrameRows frame_rows = input.frames<tpc::Digits>();
  frame_rows.try_emplace(0); // Its pages, though empty, tell a reader where the frames start.
  const std::vector frames(frame_rows.begin(), frame_rows.end());

  StageTotal total{tpc::Digits::name};
  std::size_t n_late = 0;
  const auto read = [&](std::size_t count) {
    const auto& [number, rows] = frames[count];
    return DigitFrame{number, input.read_frame<tpc::Digits>(rows)};
  };
  const auto compute = [&](std::size_t /*worker*/, const DigitFrame& frame) {
    const Progress progress(fmt::format("encoding frame {}", frame.number));
    n_late += count_late(frame.digits, orbits);
    const Stopwatch watch;
    std::vector<std::byte> pages = in_frame(
        frame.number, [&] { return tpc::encode(frame.digits, settings, first_orbit + frame.number * orbits); });
    total.add(frame.digits.size(), watch.seconds());
    return pages;
  };
  const auto write = [&](const std::vector<std::byte>& pages) { output.write(pages); };
  blaming({&options.input, 1}, [&] { run_pipeline(frames.size(), 1, read, compute, write); });

  print_stage(total.table, total.rows, total.seconds);
  if (n_late > 0) {
    warn(fmt::format("{}: {} after the {} of a frame will be read as part of a later one", options.input.string(),
                     counted(n_late, "digit"), counted(orbits, "orbit")));
  }
  const std::size_t n_bytes = file_size(output.temporary());
  output.commit();
  fmt::print("wrote {}: {} bytes of ZS version {}\n", options.output.string(), n_bytes, settings.version);
}

} // namespace driftlane::app
