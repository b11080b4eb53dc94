#include "app/configuration.hpp"
#include "app/damage.hpp"
#include "app/pipeline.hpp"
#include "app/pixel_source.hpp"
#include "app/reco.hpp"

namespace driftlane::app {
namespace {

/// The root attribute that says under which rules a file's digis were made.
constexpr const char* rules_attribute = "pixel_rules";

bool wants_digis(const RecoOptions& options) {
  const std::string until = options.until.value_or("hits");
  if (until != pixel::Digis::name && until != pixel::Hits::name)
    throw UsageError("for pixel data, --until is digis or hits");
  if (options.collisions) throw UsageError("--collisions is for TPC data");
  if (options.frame) throw UsageError("--frame is for TPC data");
  return until == pixel::Digis::name;
}

/// Words or digis in a batch: a CPU works best within its caches, and a GPU needs many.
std::size_t batch_size(const Run& run) { return std::ranges::any_of(run.devices, is_offload) ? 1U << 24U : 1U << 19U; }

void read_option_conditions(const RecoOptions& options, pixel::Conditions& conditions) {
  if (options.conditions && !io::read_pixel_tables(io::TableReader(*options.conditions), conditions)) {
    throw io::FileError(
        *options.conditions,
        "has no pixel conditions: no table common, layers, modules, errors_by_size, error_bins or charge_bins");
  }
}

/// Takes batches of events to digis or hits.
struct PixelChain {
  Run& run;
  const pixel::Conditions& conditions;
  bool ends_at_digis;
  bool is_calibrated = false; ///< Of digis in the input.

  /// What the first step could not use is all that there is to report.
  [[nodiscard]] pixel::FoundDigis digis_of(pixel::HitFinder& finder, const PixelBatch& batch) const {
    if (is_calibrated) return finder.cluster(batch.digis, conditions);
    const pixel::FoundDigis first =
        batch.raw ? finder.unpack(batch.raw->events(), conditions) : finder.calibrate(batch.digis, conditions);
    return {finder.cluster(batch.raw ? finder.calibrate(first, conditions) : first, conditions), first.damage};
  }

  [[nodiscard]] pixel::FoundHits hits_of(pixel::HitFinder& finder, const PixelBatch& batch) const {
    if (batch.raw) return finder(batch.raw->events(), conditions);
    if (is_calibrated && !batch.digis.cluster.empty()) return finder.build_hits(batch.digis, conditions);
    const pixel::FoundDigis digis = digis_of(finder, batch);
    pixel::FoundHits hits = finder.build_hits(digis, conditions);
    hits.damage = digis.damage;
    return hits;
  }

  void write(const PixelBatch& batch, PixelDamage& tally) const {
    io::FramePlace place{.first_rows = {{"events", batch.first_event}}};
    const pixel::Damage& damage = ends_at_digis ? batch.digis.damage : batch.hits.damage;
    if (ends_at_digis) {
      run.output.write_part<pixel::Digis>(batch.digis, place);
    } else {
      run.output.write_part<pixel::Hits>(batch.hits, place);
      io::write_hit_index(run.output, batch.hits.index);
    }
    if (!ends_at_digis && batch.first_event == 0) {
      run.output.write(batch.hits.ladders);
      run.output.write(batch.hits.endcaps);
    }
    if (batch.raw) run.output.write_part(damage.errors, place);
    if (damage.fragment_errors.size() > 0) run.output.write_part(damage.fragment_errors, place);
    tally.add(damage, batch.first_event, batch.first_digi);
  }

  void process(const PixelSource& source, pixel::Rules default_rules) const {
    Configuration configuration;
    configuration.get<pixel::HitSettings>().rules = default_rules;
    configuration.apply(run.options.settings);
    std::vector<pixel::HitFinder> finders;
    for (const Device& device : run.worker_devices())
      finders.emplace_back(device, configuration.get<pixel::HitSettings>());

    io::write_pixel_tables(run.output, conditions);
    run.output.set_attribute(rules_attribute, static_cast<int>(configuration.get<pixel::HitSettings>().rules));
    run.output.set_attribute(n_events_attribute, source.n_events);
    run.output.set_attribute("settings", configuration.toml<pixel::HitSettings>());
    const pixel::BeamSpot& beam = conditions.beam_spot;
    run.print_heading(fmt::format("{}, beam spot at ({:.4g}, {:.4g}, {:.4g}) cm",
                                  counted(source.n_events, "pixel event"), beam.x, beam.y, beam.z));
    PixelDamage damage;
    run_pipeline(
        source.n_batches, finders.size(), source.read,
        [&](std::size_t worker, PixelBatch batch) {
          in_batch(batch.first_event, [&] {
            if (ends_at_digis) {
              batch.digis = run.timed(pixel::Digis::name, [&] { return digis_of(finders[worker], batch); });
            } else {
              batch.hits = run.timed(pixel::Hits::name, [&] { return hits_of(finders[worker], batch); });
            }
          });
          return batch;
        },
        [&](const PixelBatch& batch) { write(batch, damage); });
    run.print_stages();
    damage.report(run.options.inputs.front());
  }
};

} // namespace

bool holds_pixels(const io::TableReader& file) { return file.has<pixel::Digis>() || file.has<io::InputDigis>(); }

void reco_pixel_folder(Run& run) {
  const bool ends_at_digis = wants_digis(run.options);
  const Path& folder = run.options.inputs.front();
  const PixelSource source = folder_source(folder, batch_size(run));
  pixel::Conditions conditions = io::read_pixel_conditions(folder);
  read_option_conditions(run.options, conditions);
  PixelChain{run, conditions, ends_at_digis}.process(source, pixel::Rules::standalone);
}

void reco_pixel_tables(Run& run, const io::TableReader& input) {
  const bool ends_at_digis = wants_digis(run.options);
  const bool has_latest = input.has<pixel::Digis>() && !(ends_at_digis && input.has<io::InputDigis>());
  const std::string from =
      run.options.from.value_or(std::string(has_latest ? pixel::Digis::name : io::InputDigis::name));
  const bool is_calibrated = from == pixel::Digis::name;
  if (!is_calibrated && from != io::InputDigis::name)
    throw UsageError("for pixel data, --from is input_digis or digis");

  pixel::Conditions conditions{.topology = pixel::Topology::phase2()};
  io::read_pixel_tables(input, conditions);
  read_option_conditions(run.options, conditions);
  if (conditions.modules.size() == 0)
    throw io::FileError(input.path(), "has no table modules, which its digis need; give one with --conditions FILE.h5");
  const bool is_standalone = input.number(rules_attribute) == static_cast<int>(pixel::Rules::standalone);
  PixelChain{run, conditions, ends_at_digis, is_calibrated}.process(digi_source(input, is_calibrated, batch_size(run)),
                                                                    is_standalone ? pixel::Rules::standalone
                                                                                  : pixel::Rules::cmssw);
}

} // namespace driftlane::app
