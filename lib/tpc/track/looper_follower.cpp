#include "core/engine.hpp"
#include "tpc/track/members.hpp"
#include "tpc/track/merge.hpp"
#include "track/track_reader.hpp"

#include <driftlane/tpc/loopers.hpp>

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// Makes each chosen track a segment with no hits, whose last end goes on along its flight.
struct StartSegment {
  TrackReader tracks;
  View<const float> time0;
  View<const std::int8_t> side;
  View<const int> rows;
  Context context;
  float drift, time_offset;
  Segments::Views segments;

  void operator()(Lanes at) const {
    const Int row = gather(rows, at.safe_index());
    Trajectory path = tracks.read(row, context.bending()).trajectory();
    const Model& model = context.model;
    const Int volume = ones_where(gather(side, row) < 0 || (gather(side, row) == 0 && path.z < 0.0F));
    const Int sector = model.locate(path.position, path.direction, 0).sector;
    const Float sign = model.shift_sign(volume),
                z_shift = fma(gather(time0, row) + time_offset, drift, model.drift_length);

    // The follower works where clusters are measured.
    const Spatial moved = context.maps.corrected({path.position, path.z}, sign, model.drift_length);
    path.position = path.position - (moved.xy - path.position);
    path.z = path.z - (moved.z - path.z);
    loosen(path);

    const TrackState state{path, -sign * z_shift, volume, sector};
    segments.set_state(Ends::first_of(at.index()), state.reversed(), at.active());
    segments.set_state(Ends::last_of(at.index()), state, at.active());
    scatter(segments.z_shifts, Ends::first_of(at.index()).number, z_shift, at.active());
    at.store(segments.begin + 1, 0);
  }
};

class LooperFollower final : public EngineOf<tpc::LooperFollower> {
public:
  LooperFollower(const DeviceContext& device, const tpc::LooperSettings& settings)
      : executor_(device), settings_(settings) {}

  tpc::FoundAttachments run(const tpc::Tracks& tracks, const tpc::Clusters& clusters,
                            const tpc::Conditions& conditions) override {
    check_made_with(tracks, conditions);
    if (!tracks.event.empty())
      throw InputError("tracks of triggered events cannot be followed through a time frame's clusters");
    const Executor::Call call(executor_);
    const Maps maps(executor_, conditions);
    const ModelStorage storage(executor_, conditions, Input::clusters);
    const Hits hits = make_hits(executor_, storage, ClusterViews::of(executor_, storage.model(), clusters),
                                Slabs::whole_frame(conditions.drift_cm_per_bin));
    const Context context{storage.model(), hits.index, {.chi2_gate = settings_.chi2_gate}, maps.views()};
    const TrackReader reader(executor_, tracks);
    const auto time0 = executor_.input(tracks.time0);
    const auto rows = compact(executor_, static_cast<int>(tracks.size()), [=, pt_max = settings_.pt_max](Lanes at) {
      return reader.is_usable(at.safe_index()) && is_finite(at.load(time0)) &&
             abs(reader.read(at.safe_index(), 0.0F).q_pt) * pt_max >= 1.0F;
    });

    Segments segments(executor_, hits.size());
    segments.add(executor_, rows.size(), 0);
    executor_.for_lanes(rows.size(),
                        StartSegment{reader, time0, executor_.input(tracks.side), rows.view(), context,
                                     conditions.drift_cm_per_bin, conditions.time_offset, segments.views()},
                        Work::medium);
    follow_ends(executor_, context, ends_of_segments(rows.size(), true), Following::only_extends, segments);
    const Chains chains = chains_from(executor_, context, segments, ends_of_segments(rows.size(), false));
    const Attachments attached = attach_hits(
        executor_, context, hits, fit_outwards(executor_, context, chains).intervals, {settings_.scans_all_rows, true});
    const Members members =
        list_members(executor_, hits, chains, executor_.filled(chains.hits.size(), 0).view(), attached);

    tpc::FoundAttachments found{.lane_occupancy = attached.lane_occupancy};
    output_rows(executor_, found.track, take(executor_, rows, members.track));
    output_rows(executor_, found.cluster, members.cluster);
    output_rows(executor_, found.skipped_clusters, hits.skipped);
    return found;
  }

private:
  /// The first or the last end of each of the first `n` segments.
  Buffer<int> ends_of_segments(int n, bool are_last) {
    auto ends = executor_.allocate<int>(n);
    executor_.for_lanes(n, [are_last, to = ends.view()](Lanes at) {
      at.store(to, (are_last ? Ends::last_of(at.index()) : Ends::first_of(at.index())).number);
    });
    return ends;
  }

  Executor executor_;
  tpc::LooperSettings settings_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::tracking

DRIFTLANE_ENGINE(tpc::LooperFollower, tracking::LooperFollower)
