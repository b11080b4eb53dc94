#include "app/conditions.hpp"
#include "app/output.hpp"
#include "app/timings.hpp"
#include "io/conditions.hpp"
#include "io/pixel_folder.hpp"
#include "io/pixel_tables.hpp"

#include <fmt/format.h>

namespace driftlane::app {
namespace {

io::TimeFrames time_frame(const sim::TpcSettings& settings, int number) {
  constexpr std::uint32_t unknown = io::TimeFrames::unknown;
  const std::uint32_t orbits = settings.orbits();
  return {{unknown}, {unknown}, {number * orbits}, {orbits}, {static_cast<std::uint8_t>(number + 1 < settings.frames)}};
}

} // namespace

void simulate_tpc(const SimulateOptions& options, const Extensions& extensions) {
  Configuration configuration;
  configuration.apply(options.settings);
  const auto& conditions = configuration.get<tpc::Conditions>();
  io::TableWriter output = create_tables(options.output, {options.settings.config.value_or("")}, extensions);

  const auto& settings = configuration.get<sim::TpcSettings>();
  sim::TpcStream stream(settings, conditions);
  output.set_main_table(tpc::Digits::name);
  output.set_attribute("settings", configuration.toml({tpc::Conditions::section, sim::TpcSettings::section}));

  Timings timings;
  LongRun long_run(settings.frames);
  std::size_t n_collisions = 0, n_particles = 0;
  for (int number = 0; number < settings.frames; ++number) {
    const Stopwatch watch;
    const sim::TpcFrame frame = with_progress("simulating", [&] { return stream.next().value(); });
    timings.add(tpc::Digits::name, frame.digits.size(), watch.seconds());
    if (number == 0) io::stored(frame.conditions).write(output);
    io::FramePlace place{number};
    output.write(std::array{io::erased(frame.digits), io::erased(frame.collisions), io::erased(frame.digit_labels)},
                 place);
    if (settings.frames > 1) output.write(time_frame(settings, number), place);
    place.rows[std::string(sim::Particles::name)] = {n_particles, frame.particles.size()};
    output.append(io::with_file_indices(io::erased(frame.particles), place.rows));
    n_collisions += frame.collisions.size();
    n_particles += frame.particles.size();
    long_run.count_part();
  }
  timings.print();
  output.commit();
  fmt::print("wrote {}: {}, {}\n", options.output.string(), counted(n_collisions, "collision"),
             counted(n_particles, "particle"));
}

void simulate_pixels(const SimulateOptions& options, const Extensions& extensions) {
  Configuration configuration;
  configuration.apply(options.settings);
  const Path truth_file = options.output / "truth.h5";
  for (const Path& file : io::pixel_files(options.output)) check_output(file, {}, [&] { return exists(truth_file); });
  io::make_folder(options.output);
  io::TableWriter truth = create_tables(truth_file, {}, extensions);

  const Stopwatch watch;
  const auto& settings = configuration.get<sim::PixelSettings>();
  const sim::PixelBatch batch = with_progress("simulating", [&] { return sim::simulate_pixels(settings); });
  print_stage(sim::TrueHits::name, batch.true_hits.size(), watch.seconds());

  truth.set_attribute("bz_tesla", batch.conditions.bz_tesla);
  truth.write(batch.true_hits);
  truth.write(batch.particles);
  truth.write(batch.collisions);
  if (batch.conditions.dead_modules.size() > 0) truth.write(batch.conditions.dead_modules);
  truth.set_attribute("settings", configuration.toml({sim::PixelSettings::section}));
  if (settings.detector == sim::PixelDetectorKind::phase1) {
    io::write_pixel_folder(options.output, batch.views(), batch.conditions);
  } else {
    io::TableWriter digis = create_tables(options.output / "digis.h5", {}, extensions);
    digis.set_attribute(n_events_attribute, std::int64_t{settings.events});
    io::stored(batch.conditions).write(digis);
    digis.write(batch.digis);
    digis.commit();
  }
  truth.commit();
  fmt::print("wrote {}: {}\n", options.output.string(), counted(settings.events, "event"));
}

} // namespace driftlane::app
