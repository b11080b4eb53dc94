#include "app/configuration.hpp"
#include "app/report.hpp"
#include "io/pixel_folder.hpp"
#include "io/tables.hpp"

#include <fmt/format.h>

namespace driftlane::app {
namespace {

Configuration configure(const SimulateOptions& options) {
  if (options.settings.config) io::check_not_an_input(options.output, {*options.settings.config});
  Configuration configuration;
  configuration.apply(options.settings);
  return configuration;
}

} // namespace

void simulate_tpc(const SimulateOptions& options) {
  const Configuration configuration = configure(options);
  const auto& conditions = configuration.get<tpc::Conditions>();
  io::TableWriter output(options.output);

  const Stopwatch watch;
  const sim::TpcFrame frame =
      with_progress("simulating", [&] { return sim::simulate_tpc(configuration.get<sim::TpcSettings>(), conditions); });
  print_stage(tpc::Digits::name, frame.digits.size(), watch.seconds());

  io::FramePlace place;
  output.write_frame(frame.digits, place);
  output.write_frame(frame.collisions, place);
  output.write(frame.particles);
  output.write_frame(frame.digit_labels, place);
  output.write_conditions(frame.conditions);
  output.set_attribute("settings", configuration.toml<tpc::Conditions, sim::TpcSettings>());
  output.commit();
  fmt::print("wrote {}: {}, {}\n", options.output.string(), counted(frame.collisions.size(), "collision"),
             counted(frame.particles.size(), "particle"));
}

void simulate_pixels(const SimulateOptions& options) {
  const Configuration configuration = configure(options);
  io::make_folder(options.output);
  io::TableWriter truth(options.output / "truth.h5");

  const Stopwatch watch;
  const sim::PixelBatch batch =
      with_progress("simulating", [&] { return sim::simulate_pixels(configuration.get<sim::PixelSettings>()); });
  print_stage(sim::TrueHits::name, batch.true_hits.size(), watch.seconds());

  truth.write(batch.true_hits);
  truth.set_attribute("settings", configuration.toml<sim::PixelSettings>());
  io::write_pixel_folder(options.output, batch.views(), batch.conditions);
  truth.commit();
  fmt::print("wrote {}: {}\n", options.output.string(), counted(batch.events.size(), "event"));
}

} // namespace driftlane::app
