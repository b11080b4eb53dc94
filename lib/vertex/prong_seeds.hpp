#pragma once

// Where DCAFitterN starts its fits.

#include "track/aligned_track.hpp"
#include "vertex/circles.hpp"
#include "vertex/tangents.hpp"

#include <driftlane/prongs.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

using namespace track;

struct ProngOutline {
  Helix helix;
  Circle circle;

  static ProngOutline of(const AlignedTrack& track) { return {track.helix(), Circle::of(track.helix())}; }
};

/// Up to two points in xy. One that passes the cuts comes first.
struct ProngSeeds {
  static constexpr float least_apart = 1; ///< cm; closer crossings count as one.

  Vec2 first, second;
  Mask are_two, first_passes, second_passes;
};

/// `seed_x_min` counts from the `origin`.
template <std::size_t N>
ProngSeeds seeds_of(const std::array<ProngOutline, N>& tracks, const ProngSettings& settings,
                    const Vec2& origin = {0.0F, 0.0F}) {
  const CirclePair circles(tracks[0].circle, tracks[1].circle);
  Mask are_two = circles.half_chord() >= ProngSeeds::least_apart / 2 && Mask(!settings.collinear);
  Mask exists = circles.gap() <= settings.seed_gap_xy;
  const Float along = settings.collinear ? circles.in_proportion() : 0.5F * (circles.on_first() + circles.on_second());
  const Float across = select(are_two, circles.half_chord(), 0.0F);
  Vec2 left = circles.global({along, across});
  const Vec2 right = circles.global({along, -across});

  if (const Mask are_lines = tracks[0].circle.is_straight() && tracks[1].circle.is_straight(); any(are_lines)) {
    const Helix &a = tracks[0].helix, &b = tracks[1].helix;
    const Vec2 slides = Tangents(a, b).slides();
    left = select_record(are_lines, (a.position + a.direction * slides.x + b.position + b.direction * slides.y) * 0.5F,
                         left);
    are_two = are_two && !are_lines;
    exists = exists || are_lines;
  }

  const auto passes = [&](const Vec2& seed) {
    Mask all = dot(seed, seed) <= settings.seed_r_max * settings.seed_r_max;
    std::array<Float, N> z;
    unroll<N>([&](auto i) {
      const Helix& helix = tracks[i].helix;
      const Float step = helix.step_to(seed);
      z[i] = helix.stepped(step).z;
      all = all && dot(helix.direction, seed - origin) >= settings.seed_x_min && helix.can_step(step);
      unroll<i>([&](auto j) { all = all && abs(z[i] - z[j]) <= settings.seed_gap_z; });
    });
    return all;
  };
  const Mask left_passes = exists && passes(left), right_passes = are_two && passes(right);
  return {select_record(left_passes, left, right), select_record(left_passes, right, left), are_two,
          left_passes || right_passes, left_passes && right_passes};
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
