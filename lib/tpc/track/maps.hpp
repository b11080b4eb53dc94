#pragma once

// The field and distortion maps in a back end's memory.

#include "core/executor.hpp"
#include "tpc/track/cylinder_grid.hpp"
#include "track/trajectory.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

using namespace track;

/// A point or a vector in the global frame.
struct Spatial {
  Vec2 xy;
  Float z;
};

/// Vectors at the nodes of a grid: radial, azimuthal and along z.
struct CylinderMap {
  CylinderGrid grid;
  View<const std::array<float, 3>> nodes;

  [[nodiscard]] bool exists() const { return grid.r.n > 0; }

  /// Linear between the nodes, and constant beyond them. `side` chooses among maps on the same grid.
  [[nodiscard]] Spatial at(const Vec2& point, Float z, Int side = 0) const {
    const Float radius = length(point);
    const Between r = Between::on(grid.r, radius), along = Between::on(grid.z, z);
    const auto [sector, phi] = around(angle_of(point));
    const Int first_node = (side * max(grid.n_sectors, 1) + sector) * grid.size();

    std::array<Float, 3> sum{0.0F, 0.0F, 0.0F};
    unroll<8>([&](auto corner) {
      const auto node = [&](const Between& axis, int bit) { return (corner & bit) != 0 ? axis.high : axis.low; };
      const auto share = [&](const Between& axis, int bit) {
        return (corner & bit) != 0 ? axis.share : 1.0F - axis.share;
      };
      const auto value =
          gather(nodes, first_node + (node(along, 4) * grid.phi.n + node(phi, 2)) * grid.r.n + node(r, 1));
      unroll<3>([&](auto i) { sum[i] = fma(value[i], share(along, 4) * share(phi, 2) * share(r, 1), sum[i]); });
    });
    return {turned({sum[0], sum[1]}, point * (1.0F / max(radius, 1e-3F))), sum[2]};
  }

  /// This far along a helix.
  [[nodiscard]] Spatial along(const Helix& helix, Float arc) const {
    const Helix there = helix.after(helix.arc(arc));
    return at(there.position, there.z);
  }

private:
  struct Between {
    Int low, high;
    Float share;

    static Between on(const CylinderGrid::Axis& axis, Float x) {
      const Float steps = clamp((x - axis.first) / axis.step, 0.0F, static_cast<float>(axis.n - 1));
      return {truncate(steps), min(truncate(steps) + 1, axis.n - 1), steps - to_float(truncate(steps))};
    }
  };

  struct Azimuth {
    Int sector;
    Between nodes;
  };

  [[nodiscard]] Azimuth around(Float angle) const {
    const auto from = [&](float start) { return angle - start + select(angle < start, 2 * pi, 0.0F); };
    const int n = grid.phi.n;
    if (grid.n_sectors == 0) {
      const Between phi = Between::on({n + 1, 0, grid.phi.step}, from(grid.phi.first));
      return {0, {select(phi.low < n, phi.low, 0), select(phi.high < n, phi.high, 0), phi.share}};
    }
    // A sector's nodes lie evenly about its middle.
    const float width = 2 * pi / to_float(grid.n_sectors), inset = (width - grid.phi.step * to_float(n - 1)) / 2;
    const Float turn = from(grid.phi.first - inset);
    const Int sector = clamp(to_int(turn / width), 0, grid.n_sectors - 1);
    return {sector, Between::on({n, inset, grid.phi.step}, fma(to_float(sector), -width, turn))};
  }
};

class Maps {
public:
  /// Throws `InputError` for a map that is not on a regular grid, or not finite.
  Maps(Executor& executor, const tpc::Conditions& conditions)
      : Maps(executor, field_nodes(conditions.field_map), distortion_nodes(conditions)) {}

  struct Views {
    CylinderMap field, distortions;

    /// What to add to a measured place, on side +1 or -1. The map must exist.
    [[nodiscard]] Spatial correction(const Spatial& measured, Float side, float drift_length) const {
      return distortions.at(measured.xy, drift_length - side * measured.z, ones_where(side < 0.0F));
    }

    [[nodiscard]] Spatial corrected(const Spatial& measured, Float side, float drift_length) const {
      if (!distortions.exists()) return measured;
      const Spatial shift = correction(measured, side, drift_length);
      return {measured.xy + shift.xy, measured.z + shift.z};
    }
  };
  [[nodiscard]] const Views& views() const { return views_; }

private:
  Maps(Executor& executor, const CylinderNodes& field, const CylinderNodes& distortions)
      : views_{{field.grid, executor.condition(field.values)},
               {distortions.grid, executor.condition(distortions.values)}} {}

  Views views_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
