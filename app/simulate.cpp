#include "app/configuration.hpp"
#include "app/output.hpp"
#include "app/report.hpp"
#include "io/conditions.hpp"
#include "io/pixel_folder.hpp"

#include <fmt/format.h>

namespace driftlane::app {

void simulate_tpc(const SimulateOptions& options, const Extensions& extensions) {
  Configuration configuration;
  configuration.apply(options.settings);
  const auto& conditions = configuration.get<tpc::Conditions>();
  io::TableWriter output = create_tables(options.output, {options.settings.config.value_or("")}, extensions);

  const Stopwatch watch;
  const sim::TpcFrame frame =
      with_progress("simulating", [&] { return sim::simulate_tpc(configuration.get<sim::TpcSettings>(), conditions); });
  print_stage(tpc::Digits::name, frame.digits.size(), watch.seconds());

  output.set_main_table(tpc::Digits::name);
  output.set_attribute("settings", configuration.toml({tpc::Conditions::section, sim::TpcSettings::section}));
  io::stored(frame.conditions).write(output);
  io::FramePlace place{0};
  output.write(std::array{io::erased(frame.digits), io::erased(frame.collisions), io::erased(frame.digit_labels)},
               place);
  output.write(frame.particles);
  output.commit();
  fmt::print("wrote {}: {}, {}\n", options.output.string(), counted(frame.collisions.size(), "collision"),
             counted(frame.particles.size(), "particle"));
}

void simulate_pixels(const SimulateOptions& options, const Extensions& extensions) {
  Configuration configuration;
  configuration.apply(options.settings);
  const Path truth_file = options.output / "truth.h5";
  for (const Path& file : io::pixel_files(options.output)) check_output(file, {}, [&] { return exists(truth_file); });
  io::make_folder(options.output);
  io::TableWriter truth = create_tables(truth_file, {}, extensions);

  const Stopwatch watch;
  const sim::PixelBatch batch =
      with_progress("simulating", [&] { return sim::simulate_pixels(configuration.get<sim::PixelSettings>()); });
  print_stage(sim::TrueHits::name, batch.true_hits.size(), watch.seconds());

  truth.write(batch.true_hits);
  truth.set_attribute("settings", configuration.toml({sim::PixelSettings::section}));
  io::write_pixel_folder(options.output, batch.views(), batch.conditions);
  truth.commit();
  fmt::print("wrote {}: {}\n", options.output.string(), counted(batch.events.size(), "event"));
}

} // namespace driftlane::app
