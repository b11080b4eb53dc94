#pragma once

// The caller's lists of prongs, and their momenta in a result.

#include "vertex/track_source.hpp"

#include <driftlane/prongs.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

inline constexpr int most_prongs = 4;

inline Int code_of(FitStatus status) { return static_cast<int>(status); }

/// Calls `body<N>()` with the number of prongs in each list.
template <class Body> void with_prong_count(const Prongs& prongs, const Body& body) {
  if (prongs.third.empty() && !prongs.fourth.empty()) throw InputError("prongs/fourth is given, but not prongs/third");
  if (prongs.third.empty()) {
    body.template operator()<2>();
  } else if (prongs.fourth.empty()) {
    body.template operator()<3>();
  } else {
    body.template operator()<most_prongs>();
  }
}

template <int N> struct ProngRows {
  std::array<View<const std::uint32_t>, N> tracks;
  View<const std::uint32_t> collision;

  /// With `n_mothers`, the first prongs are rows of those.
  static ProngRows of(Executor& executor, const Prongs& prongs, int n_tracks, std::optional<int> n_mothers = {}) {
    const std::array columns{&prongs.first, &prongs.second, &prongs.third, &prongs.fourth};
    ProngRows rows{};
    for (int i = 0; i < N; ++i) {
      rows.tracks[i] = i == 0 && n_mothers ? read_rows(executor, *columns[i], Prongs::name, "mother", *n_mothers)
                                           : read_rows(executor, *columns[i], Prongs::name, "track", n_tracks);
    }
    return rows;
  }

  void read_collisions(Executor& executor, const Prongs& prongs, int n_collisions) {
    if (prongs.collision.size() != prongs.size())
      throw InputError("prongs/collision is missing; it says under which collision each row's tracks are taken");
    collision = read_rows(executor, prongs.collision, Prongs::name, "collision", n_collisions);
  }

  /// Of the prongs from `first` on.
  [[nodiscard]] Mask are_different(Int candidate, int first = 0) const {
    Mask all = true;
    for (int i = first; i < N; ++i) {
      for (int j = first; j < i; ++j) all = all && gather(tracks[i], candidate) != gather(tracks[j], candidate);
    }
    return all;
  }
};

struct ProngMomenta {
  View<std::array<float, most_prongs>> x, y, z;

  void write(Int row, const std::array<Vec3, most_prongs>& p, Mask mask) const {
    scatter(x, row, {p[0].x, p[1].x, p[2].x, p[3].x}, mask);
    scatter(y, row, {p[0].y, p[1].y, p[2].y, p[3].y}, mask);
    scatter(z, row, {p[0].z, p[1].z, p[2].z, p[3].z}, mask);
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
