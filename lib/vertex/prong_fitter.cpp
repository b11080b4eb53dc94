#include "core/engine.hpp"
#include "core/primitives.hpp"
#include "vertex/fields.hpp"
#include "vertex/prong_fit.hpp"

#include <driftlane/prongs.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

/// The tracks of each candidate.
template <std::size_t N> struct ProngReader {
  View<const Record<LocalTrack>> stored; ///< Without a field.
  View<const int> is_usable;
  ProngRows<N> rows;
  View<const float> fields;
  int field_stride; ///< 0 if all candidates share one.
  bool has_times;
  TrackSource::Bins times;

  [[nodiscard]] auto tracks(Int candidate) const {
    return [this, candidate, bending = curvature_per_q_pt(gather(fields, candidate * field_stride))](auto i) {
      const Int row = gather(std::get<i>(rows.tracks), candidate);
      auto track = gather_record<LocalTrack>(stored, row);
      if (has_times) track.z = track.z + times.z_shift(row, gather(rows.collision, candidate));
      track.bending = bending;
      return AlignedTrack{track.trajectory(), bending};
    };
  }

  [[nodiscard]] std::array<ProngOutline, N> outlines(Int candidate) const {
    std::array<ProngOutline, N> result;
    unroll<N>([&](auto i) { result[i] = ProngOutline::of(tracks(candidate)(i)); });
    return result;
  }

  [[nodiscard]] Mask are_usable(Int candidate) const {
    Mask all = rows.are_different(candidate);
    for (const auto& column : rows.tracks) all = all && gather(is_usable, gather(column, candidate)) != 0;
    return all;
  }
};

/// The columns of `ProngVertices`, to be filled.
struct ProngOutput {
  View<std::uint8_t> status;
  View<float> x, y, z, chi2;
  View<PointCovariance> cov;
  ProngMomenta momenta;

  static ProngOutput of(Executor& executor, ProngVertices& table, int n) {
    const auto out = [&](auto& column) { return executor.output(column, n); };
    return {View(reinterpret_cast<std::uint8_t*>(out(table.status).data())),
            out(table.x),
            out(table.y),
            out(table.z),
            out(table.chi2),
            out(table.cov),
            {out(table.px), out(table.py), out(table.pz)}};
  }

  void write(Int row, const Vertex& vertex, const std::array<Vec3, most_prongs>& p, Mask mask) const {
    scatter(x, row, vertex.position.x, mask);
    scatter(y, row, vertex.position.y, mask);
    scatter(z, row, vertex.position.z, mask);
    scatter(chi2, row, vertex.chi2, mask);
    scatter_matrix(cov, row, vertex.cov, mask);
    momenta.write(row, p, mask);
  }

  void clear(int row) const {
    x[row] = y[row] = z[row] = chi2[row] = 0;
    cov[row] = {};
    momenta.x[row] = momenta.y[row] = momenta.z[row] = {};
  }
};

template <std::size_t N> struct FitCandidates {
  ProngReader<N> reader;
  ProngSettings settings;
  View<const int> seeded;
  ProngOutput out;

  void operator()(Lanes at) const {
    const Int candidate = at.load(seeded);
    const auto tracks = reader.tracks(candidate);
    const auto outlines = reader.outlines(candidate);
    const ProngSeeds seeds = seeds_of(outlines, settings);
    const ProngFit fit = settings.distance == ProngDistance::weighted
                             ? fit_prongs<TrackWeights<N>>(outlines, tracks, seeds, settings)
                             : fit_prongs<EqualWeights<N>>(outlines, tracks, seeds, settings);
    scatter(out.status, candidate, fit.status, at.active());

    std::array<Vec3, most_prongs> momenta;
    momenta.fill({0.0F, 0.0F, 0.0F});
    unroll<N>([&](auto i) {
      const Helix& helix = outlines[i].helix;
      momenta[i] = helix.stepped(helix.step_to(fit.vertex.xy())).tangent() * tracks(i).pt();
    });
    out.write(candidate, {fit.vertex, TrackWeights<N>(tracks, fit.vertex.xy()).vertex_covariance(), fit.chi2}, momenta,
              at.active() && fit.is_ok());
  }
};

class ProngFitter final : public EngineOf<driftlane::ProngFitter> {
public:
  ProngFitter(const DeviceContext& device, const ProngSettings& settings) : executor_(device), settings_(settings) {}

  ProngVertices run(const TrackParameters& tracks, const Prongs& prongs, const Column<float>& bz_tesla) override {
    if (bz_tesla.size() != 1 && bz_tesla.size() != prongs.size()) {
      throw InputError("there are " + std::to_string(bz_tesla.size()) + " fields for " + std::to_string(prongs.size()) +
                       " rows of prongs; give one for all, or one for each");
    }
    const Executor::Call call(executor_);
    return fit(tracks, prongs, bz_tesla, std::nullopt);
  }

  ProngVertices run(const tpc::Tracks& tracks, const Prongs& prongs, const Column<float>& bz_tesla) override {
    if (std::ranges::any_of(tracks.side, [](int side) { return side != 0; })) {
      throw InputError("each of these tracks' z holds for a time of its own. Give the collisions and the conditions in "
                       "place of the field, and each row of prongs its collision");
    }
    return run(static_cast<const TrackParameters&>(tracks), prongs, bz_tesla);
  }

  ProngVertices run(const tpc::Tracks& tracks, const Prongs& prongs, const Collisions& collisions,
                    const tpc::Conditions& conditions) override {
    const Executor::Call call(executor_);
    return fit(tracks, prongs, {field_of(conditions)}, source_of(executor_, tracks, collisions, conditions));
  }

private:
  ProngVertices fit(const TrackParameters& tracks, const Prongs& prongs, const Column<float>& bz_tesla,
                    const std::optional<TrackSource>& source) {
    ProngVertices vertices;
    with_prong_count(prongs, [&]<int N>() { vertices = this->fit<N>(tracks, prongs, bz_tesla, source); });
    return vertices;
  }

  template <std::size_t N>
  ProngVertices fit(const TrackParameters& tracks, const Prongs& prongs, const Column<float>& bz_tesla,
                    const std::optional<TrackSource>& source) {
    const int n = static_cast<int>(prongs.size()), n_tracks = static_cast<int>(tracks.size());
    const auto stored = executor_.allocate<Record<LocalTrack>>(n_tracks);
    const auto is_usable = executor_.allocate<int>(n_tracks);
    read_tracks(tracks, stored.view(), is_usable.view());
    ProngReader<N> reader{stored.view(), is_usable.view(), ProngRows<N>::of(executor_, prongs, n_tracks),
                          read_fields(executor_, bz_tesla, Prongs::name), bz_tesla.size() > 1 ? 1 : 0};
    if (source && source->times == TrackSource::Times::bins) {
      reader.rows.read_collisions(executor_, prongs, source->n_collisions);
      reader.has_times = true;
      reader.times = source->bins;
    }

    ProngVertices vertices;
    const auto out = ProngOutput::of(executor_, vertices, n);
    executor_.for_each(n, [out](int row) { out.clear(row); });
    executor_.for_lanes(
        n,
        [reader, out, settings = settings_](Lanes at) {
          const Mask has_seed = seeds_of(reader.outlines(at.safe_index()), settings).first_passes;
          at.store(out.status, select(reader.are_usable(at.safe_index()),
                                      select(has_seed, code_of(FitStatus::ok), code_of(FitStatus::no_seed)),
                                      code_of(FitStatus::bad_track)));
        },
        Work::medium);
    const auto seeded =
        compact(executor_, n, [status = out.status](Lanes at) { return at.load(status) == code_of(FitStatus::ok); });
    executor_.for_lanes(seeded.size(), FitCandidates<N>{reader, settings_, seeded.view(), out}, Work::medium);
    return vertices;
  }

  void read_tracks(const TrackParameters& tracks, View<Record<LocalTrack>> stored, View<int> is_usable) {
    executor_.for_lanes(
        static_cast<int>(tracks.size()),
        [=, reader = TrackReader(executor_, tracks)](Lanes at) {
          scatter_record(stored, at.index(), reader.read(at.safe_index(), 0.0F), at.active());
          at.store(is_usable, ones_where(reader.is_usable(at.safe_index())));
        },
        Work::medium);
  }

  Executor executor_;
  ProngSettings settings_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::vertexing

DRIFTLANE_ENGINE(ProngFitter, vertexing::ProngFitter)
