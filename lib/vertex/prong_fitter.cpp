#include "core/engine.hpp"
#include "core/primitives.hpp"
#include "track/track_reader.hpp"
#include "vertex/columns.hpp"
#include "vertex/fields.hpp"
#include "vertex/prong_fit.hpp"

#include <driftlane/prongs.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

constexpr int most_prongs = 4;

/// The tracks of each candidate.
template <std::size_t N> struct ProngReader {
  View<const Record<LocalTrack>> stored; ///< Without a field.
  View<const int> is_usable;
  std::array<View<const std::uint32_t>, N> rows;
  View<const float> fields;
  int field_stride; ///< 0 if all candidates share one.

  [[nodiscard]] auto tracks(Int candidate) const {
    return [this, candidate, bending = curvature_per_q_pt(gather(fields, candidate * field_stride))](auto i) {
      auto track = gather_record<LocalTrack>(stored, gather(std::get<i>(rows), candidate));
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
    std::array<Int, N> row;
    Mask all = true;
    unroll<N>([&](auto i) {
      row[i] = gather(rows[i], candidate);
      all = all && gather(is_usable, row[i]) != 0;
      unroll<i>([&](auto j) { all = all && row[i] != row[j]; });
    });
    return all;
  }
};

/// The columns of `ProngVertices`, to be filled.
struct ProngOutput {
  View<std::uint8_t> status;
  View<float> x, y, z, chi2;
  View<PointCovariance> cov;
  View<std::array<float, most_prongs>> px, py, pz;

  static ProngOutput of(Executor& executor, ProngVertices& table, int n) {
    const auto out = [&](auto& column) { return executor.output(column, n); };
    return {View(reinterpret_cast<std::uint8_t*>(out(table.status).data())),
            out(table.x),
            out(table.y),
            out(table.z),
            out(table.chi2),
            out(table.cov),
            out(table.px),
            out(table.py),
            out(table.pz)};
  }

  void write(Int row, const Vertex& vertex, const std::array<Vec3, most_prongs>& p, Mask mask) const {
    scatter(x, row, vertex.position.x, mask);
    scatter(y, row, vertex.position.y, mask);
    scatter(z, row, vertex.position.z, mask);
    scatter(chi2, row, vertex.chi2, mask);
    scatter_matrix(cov, row, vertex.cov, mask);
    scatter(px, row, {p[0].x, p[1].x, p[2].x, p[3].x}, mask);
    scatter(py, row, {p[0].y, p[1].y, p[2].y, p[3].y}, mask);
    scatter(pz, row, {p[0].z, p[1].z, p[2].z, p[3].z}, mask);
  }

  void clear(int row) const {
    x[row] = y[row] = z[row] = chi2[row] = 0;
    cov[row] = {};
    px[row] = py[row] = pz[row] = {};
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
    if (prongs.third.empty() && !prongs.fourth.empty())
      throw InputError("prongs/fourth is given, but not prongs/third");
    if (bz_tesla.size() != 1 && bz_tesla.size() != prongs.size()) {
      throw InputError("there are " + std::to_string(bz_tesla.size()) + " fields for " + std::to_string(prongs.size()) +
                       " rows of prongs; give one for all, or one for each");
    }
    const Executor::Call call(executor_);
    if (prongs.third.empty()) return fit<2>(tracks, {&prongs.first, &prongs.second}, bz_tesla);
    if (prongs.fourth.empty()) return fit<3>(tracks, {&prongs.first, &prongs.second, &prongs.third}, bz_tesla);
    return fit<4>(tracks, {&prongs.first, &prongs.second, &prongs.third, &prongs.fourth}, bz_tesla);
  }

private:
  View<const std::uint32_t> read_rows(const Column<std::uint32_t>& column, int n_tracks) {
    const auto rows = executor_.input(column);
    const auto stray = find_first(executor_, static_cast<int>(column.size()),
                                  [=](Lanes at) { return !is_below(at.load(rows), n_tracks); });
    if (stray) {
      throw InputError("prongs row " + std::to_string(*stray) + " names track " + std::to_string(column[*stray]) +
                       ", but there are only " + std::to_string(n_tracks));
    }
    return rows;
  }

  template <std::size_t N>
  ProngVertices fit(const TrackParameters& tracks, const std::array<const Column<std::uint32_t>*, N>& rows,
                    const Column<float>& bz_tesla) {
    const int n = static_cast<int>(rows[0]->size()), n_tracks = static_cast<int>(tracks.size());
    const auto stored = executor_.allocate<Record<LocalTrack>>(n_tracks);
    const auto is_usable = executor_.allocate<int>(n_tracks);
    read_tracks(tracks, stored.view(), is_usable.view());
    ProngReader<N> reader{stored.view(),
                          is_usable.view(),
                          {},
                          read_fields(executor_, bz_tesla, Prongs::name),
                          bz_tesla.size() > 1 ? 1 : 0};
    for (std::size_t i = 0; i < N; ++i) reader.rows[i] = read_rows(*rows[i], n_tracks);

    ProngVertices vertices;
    const auto out = ProngOutput::of(executor_, vertices, n);
    executor_.for_each(n, [out](int row) { out.clear(row); });
    executor_.for_lanes(
        n,
        [reader, out, settings = settings_](Lanes at) {
          const Mask has_seed = seeds_of(reader.outlines(at.safe_index()), settings).first_passes;
          at.store(out.status,
                   select(reader.are_usable(at.safe_index()),
                          select(has_seed, ProngFit::code(FitStatus::ok), ProngFit::code(FitStatus::no_seed)),
                          ProngFit::code(FitStatus::bad_track)));
        },
        Work::medium);
    const auto seeded = compact(
        executor_, n, [status = out.status](Lanes at) { return at.load(status) == ProngFit::code(FitStatus::ok); });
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
