#include "core/engine.hpp"
#include "track/track_reader.hpp"
#include "track/track_writer.hpp"
#include "vertex/apparatus.hpp"
#include "vertex/columns.hpp"

#include <driftlane/transport.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

/// One value for all tracks, or one for each.
struct PerTrack {
  View<const float> values;
  int stride;

  PerTrack(Executor& executor, const Column<float>& column, std::size_t n_tracks, const std::string& what)
      : values(executor.input(column)), stride(column.size() > 1 ? 1 : 0) {
    if (column.size() != 1 && column.size() != n_tracks) {
      throw InputError("there are " + std::to_string(column.size()) + " " + what + " for " + std::to_string(n_tracks) +
                       " tracks; give one for all, or one for each");
    }
  }

  [[nodiscard]] Float operator[](Int row) const { return gather(values, row * stride); }
};

struct MoveTracks {
  TrackReader reader;
  PerTrack x, y; ///< Of the targets, or twice the radius.
  bool is_to_radius;
  Carrier carrier;
  float bending;
  TransportSettings settings;
  TrackWriter out;
  View<std::uint8_t> has_arrived;
  View<float> impact_xy;

  void operator()(Lanes at) const {
    const Int row = at.safe_index();
    const LocalTrack stored = reader.read(row, settings.charge == 0 ? 0.0F : bending);
    const Vec2 target = is_to_radius ? Vec2{0.0F, 0.0F} : Vec2{x[row], y[row]};
    AlignedTrack track{stored.trajectory(), stored.bending};
    Mask arrives = reader.is_usable(row, stored);
    // Matter and the field map bend the way a little, which the second turn makes up for.
    for (int turn = 0; turn < 2; ++turn) {
      const AboutAxis axis(track.helix());
      const auto crossing = axis.crossing(x[row]);
      arrives = arrives && (crossing.exists || Mask(!is_to_radius));
      const Float arc = is_to_radius ? axis.to_nearest() + crossing.arc : track.helix().arc_towards(target);
      if (turn == 0) {
        arrives = carrier.carry(track, {settings.mass, to_float(settings.charge)}, arc).has_arrived && arrives;
      } else {
        track.path.advance(arc, track.bending);
      }
    }
    arrives = arrives && is_finite_record(track);
    out.store(at, select_record(arrives, LocalTrack::of(track.path, 0.0F), stored),
              select(arrives, angle_of(track.path.direction), reader.alpha(row)));
    at.store(has_arrived, ones_where(arrives));
    at.store(impact_xy, select(arrives, track.helix().offset_from(target), 0.0F));
  }
};

class Transporter final : public EngineOf<driftlane::Transporter> {
public:
  using Stage = driftlane::Transporter;

  Transporter(const DeviceContext& device, const TransportSettings& settings)
      : executor_(device), settings_(settings) {}

  MovedTracks run(const TrackParameters& tracks, const Targets& targets, const tpc::Conditions& conditions) override {
    const Executor::Call call(executor_);
    return move(tracks, {executor_, targets.x, tracks.size(), "targets"},
                {executor_, targets.y, tracks.size(), "targets"}, false, conditions);
  }

  MovedTracks run(const Stage::ToRadius& /*method*/, const TrackParameters& tracks, const Column<float>& radius,
                  const tpc::Conditions& conditions) override {
    const Executor::Call call(executor_);
    const PerTrack radii(executor_, radius, tracks.size(), "radii");
    return move(tracks, radii, radii, true, conditions);
  }

  Momenta run(const Stage::OfTracks& /*method*/, const TrackParameters& tracks) override {
    const Executor::Call call(executor_);
    Momenta result;
    const int n = static_cast<int>(tracks.size());
    const auto out = [&](auto& column) { return executor_.output(column, n); };
    executor_.for_lanes(n, [reader = TrackReader(executor_, tracks), charge = to_float(max(settings_.charge, 1)),
                            places = Vec3Output{out(result.x), out(result.y), out(result.z)},
                            momenta = Vec3Output{out(result.px), out(result.py), out(result.pz)}, pt = out(result.pt),
                            p = out(result.p)](Lanes at) {
      const LocalTrack track = reader.read(at.safe_index(), 0.0F);
      const Mask is_usable = reader.is_usable(at.safe_index(), track);
      const Vec3 momentum = select_record(is_usable, track.momentum() * charge, null_record<Vec3>());
      places.store(at, select_record(is_usable, track.helix().point(), null_record<Vec3>()));
      momenta.store(at, momentum);
      at.store(pt, length(momentum.xy()));
      at.store(p, sqrt(norm2(momentum)));
    });
    return result;
  }

private:
  MovedTracks move(const TrackParameters& tracks, const PerTrack& x, const PerTrack& y, bool is_to_radius,
                   const tpc::Conditions& conditions) {
    const float bending = curvature_per_q_pt(field_of(conditions));
    const Apparatus apparatus(executor_, conditions, settings_.material);
    const int n = static_cast<int>(tracks.size());
    MovedTracks result;
    executor_.for_lanes(n,
                        MoveTracks{{executor_, tracks},
                                   x,
                                   y,
                                   is_to_radius,
                                   apparatus.carrier(),
                                   bending,
                                   settings_,
                                   {executor_, result, n},
                                   executor_.output(result.has_arrived, n),
                                   executor_.output(result.impact_xy, n)},
                        Work::medium);
    return result;
  }

  Executor executor_;
  TransportSettings settings_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::vertexing

DRIFTLANE_ENGINE(Transporter, vertexing::Transporter)
