#include "stages.hpp"
#include "tpc/track/bridges.hpp"
#include "tpc/track/members.hpp"
#include "track/track_reader.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// Makes each chosen track a leg with no hits, whose last end goes on along its flight.
struct StartLeg {
  TrackReader tracks;
  View<const float> time0;
  View<const std::int8_t> side;
  View<const int> rows;
  TrackingContext context;
  Maps::Views maps;
  float drift, time_offset;
  Legs::Views legs;

  void operator()(Lanes at) const {
    const Int row = gather(rows, at.safe_index());
    Trajectory path = tracks.read(row, context.bending).trajectory();
    const Mask is_on_c = gather(side, row) < 0 || (gather(side, row) == 0 && path.z < 0.0F);
    const Int sector =
        context.layout.locate(path.position, path.direction, select(is_on_c, tpc::sectors_per_side, 0)).sector;
    const Float z_shift = fma(gather(time0, row) + time_offset, drift, tpc::drift_length);

    // The follower works where clusters are measured.
    const Spatial moved = maps.corrected({path.position, path.z}, side_of(sector));
    path.position = path.position - (moved.xy - path.position);
    path.z = path.z - (moved.z - path.z);
    loosen(path);

    const TrackState state{path, -side_of(sector) * z_shift, sector};
    scatter_record(legs.ends, 2 * at.index(), state.reversed(), at.active());
    scatter_record(legs.ends, 2 * at.index() + 1, state, at.active());
    at.store(legs.z_shifts, z_shift);
    at.store(legs.begin + 1, 0);
  }
};

class LooperFollower final : public detail::LooperEngine {
public:
  LooperFollower(const DeviceContext& device, const tpc::LooperSettings& settings)
      : executor_(device), layout_(executor_), settings_(settings) {}

  tpc::FoundAttachments run(const tpc::Tracks& tracks, const tpc::Clusters& clusters,
                            const tpc::Conditions& conditions) override {
    const Executor::Call call(executor_);
    const Maps maps(executor_, conditions);
    const Hits hits = make_hits(executor_, clusters, conditions.drift_cm_per_bin);
    const TrackingContext context{layout_.views(), hits.index, curvature_per_q_pt(conditions.bz_tesla),
                                  settings_.chi2_gate};
    const TrackReader reader(executor_, tracks);
    const auto time0 = executor_.input(tracks.time0);
    const auto rows = compact(executor_, static_cast<int>(tracks.size()), [=, pt_max = settings_.pt_max](Lanes at) {
      return reader.is_usable(at.safe_index()) && is_finite(at.load(time0)) &&
             abs(reader.read(at.safe_index(), 0.0F).q_pt) * pt_max >= 1.0F;
    });

    Legs legs(executor_, hits.size());
    legs.add(executor_, rows.size(), 0);
    executor_.for_lanes(rows.size(),
                        StartLeg{reader, time0, executor_.input(tracks.side), rows.view(), context, maps.views(),
                                 conditions.drift_cm_per_bin, conditions.time_offset, legs.views()},
                        Work::medium);
    extend_legs(executor_, context, hits, ends_of_legs(rows.size(), 1), false, legs);
    const Chains chains = chains_from(executor_, context, legs, ends_of_legs(rows.size(), 0));
    const Attachments attached = attach_hits(
        executor_, context, hits, fit_outwards(executor_, context, maps, chains).stretches, settings_.scans_all_rows);
    const Members members =
        list_members(executor_, hits, chains, executor_.filled(chains.hits.size(), 0).view(), attached);

    tpc::FoundAttachments found{.lane_occupancy = attached.lane_occupancy};
    output_rows(executor_, found.track, take(executor_, rows, members.track));
    output_rows(executor_, found.cluster, members.cluster);
    output_rows(executor_, found.skipped_clusters, hits.skipped_clusters);
    return found;
  }

private:
  /// The first (0) or the last (1) end of each of the first `n` legs.
  Buffer<int> ends_of_legs(int n, int which) {
    auto ends = executor_.allocate<int>(n);
    executor_.for_lanes(n, [which, to = ends.view()](Lanes at) { at.store(to, 2 * at.index() + which); });
    return ends;
  }

  Executor executor_;
  Layout layout_;
  tpc::LooperSettings settings_;
};

} // namespace

std::unique_ptr<detail::LooperEngine> make_looper_follower(const DeviceContext& device,
                                                           const tpc::LooperSettings& settings) {
  return std::make_unique<LooperFollower>(device, settings);
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
