#include "core/engine.hpp"
#include "pixel/track/event_rows.hpp"
#include "pixel/track/fit.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking {
namespace {

/// Events are tracked in portions that fit a CPU's cache. No result depends on them.
std::vector<Events> cut_into_portions(const Buffer<int>& first_rows, const std::vector<int>& rows, int n_layers) {
  const std::int64_t of_cells = std::int64_t{n_layers} * Layer::n_cells / 4;
  std::vector<Events> portions;
  for (int first = 0, end = 1; std::cmp_less(end, rows.size()); ++end) {
    if (std::cmp_less(end + 1, rows.size()) &&
        rows[end] - rows[first] + (end - first) * of_cells < BackEnd::portion_size / 8)
      continue;
    portions.push_back({first_rows.view() + first, end - first, rows[first], rows[end]});
    first = end;
  }
  return portions;
}

struct TrackOutput {
  View<std::uint32_t> event;
  View<float> d0, z0, phi, tgl, q_pt;
  View<std::array<float, 15>> cov;
  View<float> chi2;
  View<std::uint32_t> n_hits, track_of_entry, hit_of_entry;

  void write(Executor& executor, const HitViews& input, const FittedTracks& fitted, int first_track,
             int first_entry) const {
    executor.for_lanes(
        fitted.tracks.size(),
        [=, *this, tracks = fitted.tracks.view(), rows = fitted.rows.view(),
         before = fitted.hits_before.view()](Lanes from) {
          const auto track = gather_record<FittedTrack>(tracks, from.safe_index());
          const Trajectory& path = track.path;
          const Lanes at = from.shifted(first_track);
          at.store(event, gather(input.event, gather(rows, track.first_entry)));
          at.store(d0, cross(path.direction, path.position));
          at.store(z0, path.z);
          at.store(phi, angle_of(path.direction));
          at.store(tgl, path.tgl);
          at.store(q_pt, path.q_pt + 0.0F);
          scatter(cov, at.index(), path.cov.lower, at.active());
          at.store(chi2, track.chi2);
          at.store(n_hits, track.n_hits);
          const auto list = [&](int number, int entry, int last, int n) {
            for (int i = 0; i < n; ++i) track_of_entry[entry + i] = number, hit_of_entry[entry + i] = rows[last - i];
          };
          Lane::each_lane(at.active(), list, at.index(), from.load(before) + first_entry,
                          track.first_entry + track.n_hits - 1, track.n_hits);
        },
        Work::medium);
  }
};

class Tracker final : public EngineOf<pixel::Tracker> {
public:
  Tracker(const DeviceContext& device, const pixel::TrackerSettings& settings)
      : executor_(device), settings_(settings) {}

  pixel::FoundTracks run(const pixel::Hits& hits, const pixel::Conditions& conditions) override {
    if (!is_stated(conditions.bz_tesla))
      throw InputError("pixel tracks need the field, and the conditions state no bz_tesla; CMS's is 3.8");
    const Executor::Call call(executor_);
    const PixelLayout layout(conditions, settings_.z0_max);
    const Model model = model_of(layout, conditions);
    const HitViews input = read(hits, conditions);
    const int n = static_cast<int>(hits.size());

    const auto first_rows = first_rows_of_events(executor_, pixel::Hits::name, input.event, n);
    const std::vector<int> rows = executor_.download(first_rows);
    const std::vector<Events> portions = cut_into_portions(first_rows, rows, model.n_layers);
    std::vector<FittedTracks> parts(portions.size());
    executor_.for_portions(portions.size(), [&](Executor& worker, int number) {
      const Events& events = portions[number];
      const auto event_number = [&](int event) {
        return worker.read(input.event + worker.read(events.first_row + event));
      };
      const HitIndex index(worker, model, input, events);
      const Candidates candidates =
          follow_seeds(worker, model, input, index, find_seeds(worker, model, index, layout.pairs, event_number));
      parts[number] =
          fit_tracks(worker, model, input, index, candidates, choose_tracks(worker, model, candidates, index.size()));
    });

    pixel::FoundTracks tracks = table_of(input, parts);
    output_rows(executor_, tracks.skipped_hits,
                compact<true>(executor_, n, [model, input](Lanes at) { return !is_usable(model, input, at); }));
    return tracks;
  }

private:
  Model model_of(const PixelLayout& layout, const pixel::Conditions& conditions) {
    static_assert(sizeof(PixelModuleFacts) == sizeof(std::array<float, 8>));
    constexpr float weakest_field = 0.1F; // T; below it, scattering bends a track more than the field does.
    const auto facts = executor_.condition(layout.modules);
    return {executor_.condition(layout.layers),
            static_cast<int>(layout.layers.size()),
            executor_.condition(layout.layer_of_module),
            View(reinterpret_cast<const std::array<float, 8>*>(facts.data())),
            executor_.condition(layout.is_dead),
            conditions.material,
            abs(conditions.bz_tesla) > weakest_field ? curvature_per_q_pt(conditions.bz_tesla) : 0,
            settings_};
  }

  HitViews read(const pixel::Hits& hits, const pixel::Conditions& conditions) {
    const auto in = [&](const auto& column) { return executor_.input(column); };
    const HitViews input{in(hits.event), in(hits.module), in(hits.size_y),     in(hits.x),
                         in(hits.y),     in(hits.z),      in(hits.xerr_local), in(hits.yerr_local)};
    const int n_modules = static_cast<int>(conditions.modules.size());
    if (const auto row = find_first(executor_, static_cast<int>(hits.size()),
                                    [=](Lanes at) { return at.load(input.module) >= n_modules; })) {
      throw InputError("hits row " + std::to_string(*row) + " is in module " + std::to_string(hits.module[*row]) +
                       ", but the conditions have " + std::to_string(n_modules) + " modules");
    }
    return input;
  }

  pixel::FoundTracks table_of(const HitViews& input, const std::vector<FittedTracks>& parts) {
    std::vector<int> first_track{0}, first_entry{0};
    for (const FittedTracks& part : parts) {
      first_track.push_back(first_track.back() + part.tracks.size());
      first_entry.push_back(checked_count(std::int64_t{first_entry.back()} + part.n_hits, "hits on tracks"));
    }
    pixel::FoundTracks tracks;
    const auto out = [&](auto& column) { return executor_.output(column, first_track.back()); };
    const TrackOutput output{out(tracks.event),
                             out(tracks.d0),
                             out(tracks.z0),
                             out(tracks.phi),
                             out(tracks.tgl),
                             out(tracks.q_pt),
                             out(tracks.cov),
                             out(tracks.chi2),
                             out(tracks.n_hits),
                             executor_.output(tracks.hits.track, first_entry.back()),
                             executor_.output(tracks.hits.hit, first_entry.back())};
    executor_.for_portions(parts.size(), [&](Executor& worker, int i) {
      output.write(worker, input, parts[i], first_track[i], first_entry[i]);
    });
    return tracks;
  }

  Executor executor_;
  pixel::TrackerSettings settings_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking

DRIFTLANE_ENGINE(pixel::Tracker, pixel_tracking::Tracker)
