#include "app/configuration.hpp"
#include "app/damage.hpp"
#include "app/reco.hpp"
#include "io/pixel_folder.hpp"

namespace driftlane::app {

void reco_pixels(Run& run) {
  const RecoOptions& options = run.options;
  const Path& folder = options.inputs.front();
  const std::string until = options.until.value_or("hits");
  const bool wants_digis = until == pixel::Digis::name;
  if (!wants_digis && until != pixel::Hits::name) throw UsageError("for pixel data, --until is digis or hits");
  if (options.collisions || options.conditions) {
    throw UsageError("--collisions and --conditions are for TPC data; a pixel folder holds its own conditions");
  }
  Configuration configuration;
  configuration.apply(options.settings);
  pixel::HitFinder find_hits(run.only_device(), configuration.get<pixel::HitSettings>());

  const io::PixelEvents raw(folder);
  const pixel::Conditions conditions = io::read_pixel_conditions(folder);
  const pixel::BeamSpot& beam = conditions.beam_spot;
  run.print_heading(fmt::format("{}, beam spot at ({:.4g}, {:.4g}, {:.4g}) cm",
                                counted(raw.events().size(), "pixel event"), beam.x, beam.y, beam.z));

  const std::string_view stage = wants_digis ? pixel::Digis::name : pixel::Hits::name;
  const pixel::FoundHits hits = run.timed(stage, [&] { return find_hits(raw.events(), conditions); });
  print_stage(stage, wants_digis ? hits.digis.size() : hits.size(), run.total_of(stage).seconds);
  report_pixel_damage(hits, folder);

  const Progress progress("writing");
  io::TableWriter& output = run.output;
  if (wants_digis) {
    output.write(hits.digis);
  } else {
    output.write(hits);
  }
  output.write(hits.errors);
  output.write(hits.ladders);
  output.write(hits.endcaps);
  if (hits.dropped_fragments.size() > 0) output.write(hits.dropped_fragments);
  output.set_attribute("beam_spot_x", beam.x);
  output.set_attribute("beam_spot_y", beam.y);
  output.set_attribute("beam_spot_z", beam.z);
  output.set_attribute("settings", configuration.toml<pixel::HitSettings>());
}

} // namespace driftlane::app
