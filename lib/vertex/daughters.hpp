#pragma once

#include "core/primitives.hpp"
#include "vertex/track_source.hpp"

#include <driftlane/v0.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

using namespace track;

/// As in `V0Settings`; 0 is none.
struct PrimaryCuts {
  float d_min_sigmas, dz_max;

  template <class Settings> static PrimaryCuts of(const Settings& all) { return {all.d_min_sigmas, all.dz_max}; }
};

struct DaughterCuts {
  float d_min_neg, d_min_pos, d_max; ///< On the impact parameter in xy, cm.
  PrimaryCuts of_tpc_only, of_others;
  bool try_unassigned;
  bool move_to_collision; ///< AliRoot's cuts and starting points take tracks to be at their closest approach to it.
  /// A conversion's electrons begin along a line from the collision, and so point to it as primaries do.
  bool keeps_electrons = false;
};

/// The tracks that may be a decay's daughters, each under one collision: by collision, negatives before
/// positives, then by row.
struct Daughters {
  Vec3Input collisions;
  Buffer<Record<AlignedTrack>> tracks;
  Buffer<int> row;
  Buffer<float> first_radius; ///< Where it is known to have been, in cm; huge if that is unknown.
  Buffer<float> abscissa;     ///< Along its flight, from the `origin_for` its collision.
  Buffer<Record<Impact>> impact;
  Buffer<int> group;          ///< 2 * collision, plus 1 for a positive track.
  Buffer<int> group_begin;    ///< For each group, and then the end.
  Buffer<int> points_to_beam; ///< For each row of the tracks: 1 if it fails `d_min_sigmas`.
  Buffer<int> skipped_rows;
  int n_unassigned = 0; ///< Of those left out.

  struct Views {
    Vec3Input collisions;
    View<const Record<AlignedTrack>> tracks;
    View<const int> rows, groups, group_begin, points_to_beam;
    View<const float> first_radii, abscissas;
    View<const Record<Impact>> impacts;

    [[nodiscard]] AlignedTrack operator[](Int daughter) const { return gather_record<AlignedTrack>(tracks, daughter); }
    [[nodiscard]] Int row(Int daughter) const { return gather(rows, daughter); }
    [[nodiscard]] Float first_radius(Int daughter) const { return gather(first_radii, daughter); }
    [[nodiscard]] Mask is_kept_as_electron(Int daughter) const { return gather(points_to_beam, row(daughter)) != 0; }
    [[nodiscard]] Float abscissa(Int daughter) const { return gather(abscissas, daughter); }
    [[nodiscard]] Impact impact(Int daughter) const { return gather_record<Impact>(impacts, daughter); }
    [[nodiscard]] Int collision(Int daughter) const { return gather(groups, daughter) >> 1; }
    [[nodiscard]] Int charge(Int daughter) const { return (gather(groups, daughter) & 1) * 2 - 1; }
    [[nodiscard]] std::array<Int, 2> members_of(Int group) const { return gather_row<2>(group_begin, group); }
  };

  /// Tells a result which tracks were left out.
  template <class Found> void report_unused(Executor& executor, Found& found) const {
    output_rows(executor, found.skipped_tracks, skipped_rows);
    found.n_unassigned_tracks = n_unassigned;
  }

  [[nodiscard]] int size() const { return row.size(); }
  [[nodiscard]] Views views() const {
    return {collisions,          tracks.view(),   row.view(),   group.view(), group_begin.view(), points_to_beam.view(),
            first_radius.view(), abscissa.view(), impact.view()};
  }
};

/// A track is a daughter under its own collision, and the others that its times allow.
Daughters select_daughters(Executor& executor, const TrackSource& source, const Tracks& tracks,
                           const Collisions& collisions, const DaughterCuts& cuts);

/// A track is a daughter under each collision that its time allows, or of its event.
Daughters select_daughters(Executor& executor, const TrackSource& source, const tpc::Tracks& tracks,
                           const Collisions& collisions, const tpc::Conditions& conditions, const DaughterCuts& cuts);

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
