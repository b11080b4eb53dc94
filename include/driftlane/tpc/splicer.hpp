#pragma once

#include <driftlane/tpc/clusters.hpp>

namespace driftlane::tpc {

/// A frame's clusters with whole collisions. Those from the frame before come first, and have times below 0.
struct SplicedClusters : Clusters {
  ClusterLabels labels;
  /// Each one's row among those that the last call `held`, followed by this call's input.
  Column<std::uint32_t> source;
  Column<std::uint32_t> held; ///< Likewise, of those that wait for the next frame.
  /// The collisions from this time on come with the next frame.
  float cut = Recording::endless;

  static constexpr auto members() {
    using T = SplicedClusters;
    return std::tuple_cat(Clusters::members(),
                          std::tuple{MemberInfo{"labels", &T::labels}, MemberInfo{"source", &T::source},
                                     MemberInfo{"held", &T::held}, MemberInfo{"cut", &T::cut}});
  }
};

/// Takes the frames of a stream in order, and hands the last collisions of each on to the next, in which their charge
/// is still arriving. It also joins the clusters that the edge has split. Each result can then be tracked on its own.
class Splicer : public Stage<Splicer> {
public:
  using Stage::Stage;

  /// `orbits_to_next` is the frame's length if the next call brings the frame that follows it, and else 0.
  SplicedClusters operator()(const Clusters& clusters, const Conditions& conditions, int orbits_to_next,
                             const ClusterLabels& labels = {}) {
    return run<SplicedClusters>(clusters, conditions, orbits_to_next, std::optional(labels));
  }

  static constexpr std::string_view name = "tpc::Splicer";
  static constexpr std::string_view summary = "Hands the collisions that a frame's end would cut on to the next frame.";
  static constexpr auto calls() {
    return std::tuple{CallInfo<SplicedClusters(Clusters, Conditions, int, std::optional<ClusterLabels>)>{
        .meaning = "Give it a stream's frames in order. `orbits_to_next` is 0 if the next call does not bring the "
                   "frame that follows.",
        .callers = Callers::programs,
        .column_name = "orbits_to_next"}};
  }
};

} // namespace driftlane::tpc
