#include "app/conditions.hpp"
#include "app/output.hpp"
#include "app/pipeline.hpp"
#include "app/timings.hpp"
#include "io/page_files.hpp"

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
  return std::ranges::count_if(digits.time,
                               [&](std::uint32_t time) { return time >= orbits * double{tpc::bins_per_orbit}; });
}

} // namespace

void encode(const EncodeOptions& options, const Extensions& extensions) {
  Configuration configuration;
  configuration.apply(options.settings);
  auto& settings = configuration.get<tpc::EncoderSettings>();
  settings.version = options.version.value_or(settings.version);
  const std::uint32_t first_orbit = configuration.get<PageSettings>().given_first_orbit().value_or(0);

  io::TableReader input = open_tables(options.input, extensions);
  input.recognise(io::declared<tpc::Digits>());
  // A simulated stream has no gaps between its frames.
  const auto simulated = record_of(input).get<sim::TpcSettings>();
  const std::uint32_t orbits = simulated.frames > 1 && !configuration.is_given("cluster.orbits")
                                   ? simulated.orbits()
                                   : configuration.get<tpc::ClusterSettings>().orbits;
  check_output(options.output, {options.input, options.settings.config.value_or("")},
               [&] { return io::survey_page_file(options.output, orbits).links.count() == tpc::n_links; });
  io::PendingFile output(options.output);
  io::FrameRows frames = input.frames(tpc::Digits::name);
  frames.try_emplace(0); // Its pages, though empty, tell a reader where the frames start.

  Timings timings;
  std::size_t n_late = 0;
  const auto read = [&]() -> std::optional<DigitFrame> {
    const auto frame = frames.extract(frames.empty() ? 0 : frames.begin()->first);
    return frame ? std::optional(DigitFrame{frame.key(), input.read<tpc::Digits>(frame.key())}) : std::nullopt;
  };
  const auto compute = [&](std::size_t /*worker*/, const DigitFrame& frame) {
    const Progress progress(fmt::format("encoding frame {}", frame.number));
    n_late += count_late(frame.digits, orbits);
    const Stopwatch watch;
    std::vector<std::byte> pages =
        io::blaming(options.input.string() + (frame.number > 0 ? fmt::format(", frame {}", frame.number) : ""),
                    [&] { return tpc::encode(frame.digits, settings, first_orbit + frame.number * orbits); });
    timings.add(tpc::Digits::name, frame.digits.size(), watch.seconds());
    return pages;
  };
  run_pipeline(1, read, compute, [&](const std::vector<std::byte>& pages) { output.write(pages); });

  timings.print();
  if (n_late > 0) {
    warn(fmt::format("{}: {} after the {} of a frame will be read as part of a later one", options.input.string(),
                     counted(n_late, "digit"), counted(orbits, "orbit")));
  }
  const std::size_t n_bytes = file_size(output.temporary());
  output.commit();
  fmt::print("wrote {}: {} bytes of ZS version {}\n", options.output.string(), n_bytes, settings.version);
}

} // namespace driftlane::app
