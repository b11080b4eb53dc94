#pragma once

#include "track/aligned_track.hpp"
#include "track/track_reader.hpp"
#include "vertex/columns.hpp"

#include <driftlane/masses.hpp>
#include <driftlane/tpc/tracks.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

using namespace track;

/// Cuts that tell what lies behind a collision in xy count from the z axis, as in AliRoot and O2. Only a collision that
/// is too far from there to be in a collider's beam, as in a fixed target, takes its place.
inline Vec2 origin_for(const Vec3& collision) {
  constexpr float widest_beam = 1; // cm
  return select_record(length(collision.xy()) > widest_beam, collision.xy(), Vec2{0.0F, 0.0F});
}

/// The caller's tracks as they are under one of the caller's collisions: in its field, and moved in z to its time.
struct TrackSource {
  /// Those of `tpc::Tracks`.
  struct Bins {
    View<const float> of_collision, time0;
    View<const std::int8_t> side;
    float drift;

    [[nodiscard]] Float z_shift(Int row, Int collision) const {
      return to_float(gather(side, row)) * (gather(of_collision, collision) - gather(time0, row)) * drift;
    }
  };
  /// Those of `Tracks`.
  struct Nanoseconds {
    View<const int> words_of_collision; ///< Two each, the low one first.
    View<const std::int32_t> own_collision;
    View<const float> drift;
  };
  enum class Times : std::uint8_t { none, bins, nanoseconds };

  TrackReader reader;
  Vec3Input collisions;
  int n_tracks, n_collisions;
  bool is_of_tracker;
  View<const float> fields; ///< Of the collisions, in tesla. The tracker's tracks have the next two instead.
  float bending, first_row;
  View<const float> masses; ///< Of the tracks' fits.
  bool has_masses;
  Times times;
  Bins bins;
  Nanoseconds nanoseconds;

  [[nodiscard]] Float bending_under(Int collision) const {
    return is_of_tracker ? Float(bending) : curvature_per_q_pt(gather(fields, collision));
  }

  [[nodiscard]] AlignedTrack under(Int row, Int collision) const {
    return under(row, collision, reader.read(row, bending_under(collision)));
  }
  [[nodiscard]] AlignedTrack under(Int row, Int collision, const LocalTrack& stored) const {
    AlignedTrack track{stored.trajectory(), stored.bending};
    if (times != Times::none) track.path.z = track.path.z + z_shift(row, collision);
    return track;
  }

  /// Whether only a TPC has seen it.
  [[nodiscard]] Mask is_tpc_only(Int row) const {
    return times == Times::nanoseconds ? gather(nanoseconds.drift, row) != 0.0F : Mask(is_of_tracker);
  }

  /// Below 0.13 GeV/c its dE/dx hardly tells it from a pion or a muon.
  [[nodiscard]] Mask may_be_electron(Int row) const {
    return has_masses ? gather(masses, row) < mass::muon || abs(reader.q_pt(row)) > 1 / 0.13F : Mask(false);
  }

  /// Where it is known to have been, in cm; huge if that is unknown.
  [[nodiscard]] Float first_radius(const AlignedTrack& stored) const {
    return is_of_tracker ? max(length(stored.path.position), first_row) : Float(1e30F);
  }

private:
  [[nodiscard]] Float z_shift(Int row, Int collision) const {
    if (times == Times::bins) return bins.z_shift(row, collision);
    const Int own = gather(nanoseconds.own_collision, row);
    const auto time = [&](Int i) { return gather(nanoseconds.words_of_collision, 2 * i) & 0x3FFFFFFF; };
    // The difference of the lowest 30 bits is right for half a second.
    const Int delay = ((time(collision) - time(select(own < 0, collision, own)) + (1 << 29)) & 0x3FFFFFFF) - (1 << 29);
    return to_float(delay) * gather(nanoseconds.drift, row);
  }
};

// Both throw `InputError` if the tables do not fit together.
TrackSource source_of(Executor& executor, const Tracks& tracks, const Collisions& collisions,
                      const std::optional<tpc::Conditions>& conditions);
TrackSource source_of(Executor& executor, const tpc::Tracks& tracks, const Collisions& collisions,
                      const tpc::Conditions& conditions);

/// A column of `table` that names rows of `what`. Throws `InputError` unless all are below `n`.
View<const std::uint32_t> read_rows(Executor& executor, const Column<std::uint32_t>& column, std::string_view table,
                                    std::string_view what, int n);

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
