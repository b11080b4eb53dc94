#include "core/engine.hpp"
#include "track/track_writer.hpp"
#include "vertex/apparatus.hpp"
#include "vertex/mother.hpp"
#include "vertex/prong_rows.hpp"

#include <driftlane/decays.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

/// A row of `Mothers`.
struct Mother {
  Trajectory path;
  Float charge, mass, sigma_mass;
  Vec3 vertex;
  Mat3 vertex_cov;
  Vec3 momentum;
  std::array<Vec3, most_prongs> momenta;
  Float chi2, ndf;
  Float impact_xy, impact_z, decay_length, sigma_decay_length;
};

/// The columns of `Mothers`, to be filled.
struct MotherOutput {
  TrackWriter track;
  View<std::uint8_t> status, ndf;
  View<std::int8_t> charge;
  Vec3Output vertex, momentum;
  View<PointCovariance> vertex_cov;
  ProngMomenta momenta;
  View<float> mass, sigma_mass, chi2, impact_xy, impact_z, decay_length, sigma_decay_length;

  static MotherOutput of(Executor& executor, Mothers& table, int n) {
    const auto out = [&](auto& column) { return executor.output(column, n); };
    return {{executor, table, n},
            View(reinterpret_cast<std::uint8_t*>(out(table.status).data())),
            out(table.ndf),
            out(table.charge),
            {out(table.vx), out(table.vy), out(table.vz)},
            {out(table.px), out(table.py), out(table.pz)},
            out(table.vertex_cov),
            {out(table.prong_px), out(table.prong_py), out(table.prong_pz)},
            out(table.mass),
            out(table.sigma_mass),
            out(table.chi2),
            out(table.impact_xy),
            out(table.impact_z),
            out(table.decay_length),
            out(table.sigma_decay_length)};
  }

  void store(Lanes at, Int code, const Mother& fitted) const {
    const Mother its = select_record(code == code_of(FitStatus::ok), fitted, null_record<Mother>());
    track.store(at, its.path);
    at.store(status, code);
    at.store(ndf, truncate(its.ndf));
    at.store(charge, truncate(its.charge));
    vertex.store(at, its.vertex);
    momentum.store(at, its.momentum);
    scatter_matrix(vertex_cov, at.index(), its.vertex_cov, at.active());
    momenta.write(at.index(), its.momenta, at.active());
    at.store(mass, its.mass);
    at.store(sigma_mass, its.sigma_mass);
    at.store(chi2, its.chi2);
    at.store(impact_xy, its.impact_xy);
    at.store(impact_z, its.impact_z);
    at.store(decay_length, its.decay_length);
    at.store(sigma_decay_length, its.sigma_decay_length);
  }
};

/// An earlier result, whose rows are the first prongs.
struct MotherReader {
  bool exists;
  TrackReader tracks;
  View<const std::int8_t> charge;
};

template <int N> struct FitDecays {
  TrackSource source;
  MotherReader mothers;
  ProngRows<N> rows;
  View<const PointCovariance> collision_covs;
  bool has_collision_covs, has_mass;
  Carrier carrier;
  DecaySettings settings;
  MotherOutput out;

  void operator()(Lanes at) const {
    const Int candidate = at.safe_index(), collision = gather(rows.collision, candidate);
    const Vec3 origin = source.collisions[collision];
    const Float bending = source.bending_under(collision);
    std::array<Prong, N> prongs;
    const Mask are_usable = read(candidate, collision, prongs);
    const Helix first = prongs[0].track.helix(), second = prongs[1].track.helix();
    const Vec3 guess = settings.collinear ? touching_point(first, second) : first_guess(first, second, origin);

    Mask have_arrived = true;
    Float charge = 0.0F;
    std::array<Float, N> masses;
    for (int i = 0; i < N; ++i) {
      auto& [track, species] = prongs[i];
      if (!carrier.is_plain())
        have_arrived = carrier.carry(track, species, track.helix().arc_towards(guess.xy())).has_arrived && have_arrived;
      charge = charge + with_sign_of(track.path.q_pt, species.charge);
      masses[i] = species.mass;
    }

    DecayFit<N> fit(prongs, guess);
    const Mother mother = constrained(fit, masses, charge, bending, collision);
    Int status =
        select(fit.exists() && is_finite_record(mother), code_of(FitStatus::ok), code_of(FitStatus::no_minimum));
    status = select(have_arrived, status, code_of(FitStatus::unreachable));
    status = select(is_finite_record(guess), status, code_of(FitStatus::no_seed));
    out.store(at, select(are_usable, status, code_of(FitStatus::bad_track)), mother);
  }

  /// Tells whether they are usable.
  Mask read(Int candidate, Int collision, std::array<Prong, N>& prongs) const {
    const std::array masses{settings.first_mass, settings.second_mass, settings.third_mass, settings.fourth_mass};
    const std::array charges{settings.first_charge, settings.second_charge, settings.third_charge,
                             settings.fourth_charge};
    const int first_track = mothers.exists ? 1 : 0;
    Mask are_usable = rows.are_different(candidate, first_track);
    for (int i = 0; i < N; ++i) {
      const Int row = gather(rows.tracks[i], candidate);
      const TrackReader& reader = i < first_track ? mothers.tracks : source.reader;
      const Float charge = i < first_track ? abs(to_float(gather(mothers.charge, row))) : Float(to_float(charges[i]));
      const LocalTrack stored = reader.read(row, select(charge == 0.0F, 0.0F, source.bending_under(collision)));
      are_usable = are_usable && reader.is_usable(row, stored);
      prongs[i] = {i < first_track ? AlignedTrack{stored.trajectory(), stored.bending}
                                   : source.under(row, collision, stored),
                   {masses[i], charge}};
    }
    return are_usable;
  }

  Mother constrained(DecayFit<N>& fit, const std::array<Float, N>& masses, Float charge, Float bending,
                     Int collision) const {
    const Vec3 place = source.collisions[collision];
    const Mat3 place_cov = has_collision_covs ? gather_matrix(collision_covs, collision) : Mat3::null();
    auto mother = null_record<Mother>();
    if (settings.collinear) constrain_opening(fit);
    const auto note_impact = [&] {
      const Origin<N> origin(fit.decay(), charge, bending, place);
      mother.impact_xy = origin.impact_xy().value;
      mother.impact_z = origin.impact_z().value;
    };
    if (settings.from_collision) {
      note_impact();
      constrain_origin(fit, charge, bending, place, place_cov);
    }
    const auto mass = mass_of(fit.decay(), masses);
    mother.mass = mass.value;
    mother.sigma_mass = sqrt(fit.variance(mass));
    if (has_mass) constrain_mass(fit, masses, settings.mother_mass);
    if (!settings.from_collision) note_impact();

    const auto flight = Origin<N>(fit.decay(), charge, bending, place).decay_length();
    mother.decay_length = flight.value;
    mother.sigma_decay_length = sqrt(fit.variance(flight) + Origin<N>::variance_from(flight, place_cov));
    mother.path = mother_of(fit, charge, bending).path;
    mother.charge = charge;
    mother.vertex = fit.decay().vertex;
    mother.vertex_cov = fit.vertex_cov();
    mother.momentum = fit.decay().momentum();
    unroll<N>([&](auto i) { mother.momenta[i] = fit.decay().momenta[i]; });
    mother.chi2 = fit.chi2();
    mother.ndf =
        to_float(2 * N - 3 + (settings.collinear ? 2 : 0) + (settings.from_collision ? 2 : 0) + (has_mass ? 1 : 0));
    return mother;
  }
};

class DecayFitter final : public EngineOf<driftlane::DecayFitter> {
public:
  DecayFitter(const DeviceContext& device, const DecaySettings& settings) : executor_(device), settings_(settings) {}

  Mothers run(const Tracks& tracks, const Prongs& prongs, const Collisions& collisions,
              const std::optional<tpc::Conditions>& conditions, const std::optional<Mothers>& mothers) override {
    const Executor::Call call(executor_);
    return fit(source_of(executor_, tracks, collisions, conditions), prongs, collisions,
               conditions_of(tracks, conditions), mothers);
  }

  Mothers run(const tpc::Tracks& tracks, const Prongs& prongs, const Collisions& collisions,
              const tpc::Conditions& conditions, const std::optional<Mothers>& mothers) override {
    const Executor::Call call(executor_);
    return fit(source_of(executor_, tracks, collisions, conditions), prongs, collisions, conditions, mothers);
  }

private:
  Mothers fit(const TrackSource& source, const Prongs& prongs, const Collisions& collisions,
              const std::optional<tpc::Conditions>& conditions, const std::optional<Mothers>& mothers) {
    const Apparatus apparatus(executor_, conditions);
    const Mothers earlier = mothers.value_or(Mothers{});
    const MotherReader reader{mothers.has_value(), {executor_, earlier}, executor_.input(earlier.charge)};
    const int n = static_cast<int>(prongs.size());
    Mothers result;
    with_prong_count(prongs, [&]<int N>() {
      auto rows = ProngRows<N>::of(executor_, prongs, source.n_tracks,
                                   mothers ? std::optional(static_cast<int>(earlier.size())) : std::nullopt);
      rows.read_collisions(executor_, prongs, source.n_collisions);
      executor_.for_lanes(n,
                          FitDecays<N>{source, reader, rows, executor_.input(collisions.cov), !collisions.cov.empty(),
                                       is_stated(settings_.mother_mass), apparatus.carrier(), settings_,
                                       MotherOutput::of(executor_, result, n)},
                          Work::medium);
    });
    return result;
  }

  Executor executor_;
  DecaySettings settings_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::vertexing

DRIFTLANE_ENGINE(DecayFitter, vertexing::DecayFitter)
