#pragma once

// The Kalman filter that predicts a chain's next cluster. It is part of the format, so it shares no code with the
// tracker, and uses only operations that IEEE 754 defines to the bit. Stored files depend on their order too.

#include "tpc/compress/cluster.hpp"

namespace driftlane::DRIFTLANE_BACK_END::compression {

/// In cm, in a sector's frame whose y rises with the pad.
struct Row {
  Float x, length, pad_step; ///< The last is 1/64 of a pad's width.
  Float middle;              ///< The pad at y = 0.
};

inline std::vector<std::array<float, 4>> all_rows() {
  std::vector<std::array<float, 4>> rows(tpc::n_rows);
  std::ranges::transform(tpc::pad_rows, rows.begin(), [](const tpc::PadRow& row) {
    return std::array{row.x, row.pad_length, row.pad_width / 64, static_cast<float>(32 * (row.n_pads - 1))};
  });
  return rows;
}

inline Float limited(Float x, float most) { return clamp(x, -most, most); }
inline Float unit_like(Float x) { return select(x < 0.0F, Float(-1.0F), 1.0F); }

/// Where a path meets a row.
struct Meeting {
  Float dx, dy, sin, cos;
  Mask is_steep; ///< It runs along the row, so that `dy` is a guess.
};

/// A cluster, as a path sees it.
struct Sighting {
  Float arc, offset; ///< Along the path, and to its left.
  Float z;           ///< What is expected of it.
};

/// Its z is the time since that of the chain's last cluster, at 0.5 cm a bin.
struct Path {
  static constexpr float z_per_time = 1.0F / 128;
  /// Of a cluster across the track, and along it for each cm^2 of its pads' length.
  static constexpr float variance_across = 0.005F, variance_along = 0.016F, variance_in_z = 0.006F;

  Float x, y, cos, sin, curvature;
  Float oo, oa, ok, aa, ak, kk; ///< The covariance of offset, angle and curvature.
  Float z, slope;
  Float zz, zs, ss;

  /// It heads outwards, until a second cluster shows the way.
  static Path from(Float x, Float y) {
    const Float r = sqrt(x * x + y * y);
    return {x, y, x / r, y / r, 0.0F, 0.01F, 0.0F, 0.0F, 0.5F, 0.0F, 1e-4F, 0.0F, 0.0F, 0.01F, 0.0F, 0.5F};
  }

  /// Into the frame of the next sector towards higher y if `way` is 1, or lower if it is -1.
  [[nodiscard]] Path turned(Float way) const {
    constexpr float cos20 = 0.9396926F;
    const Float sin20 = way * 0.34202015F;
    Path path = *this;
    path.x = x * cos20 + y * sin20, path.y = y * cos20 - x * sin20;
    path.cos = cos * cos20 + sin * sin20, path.sin = sin * cos20 - cos * sin20;
    return path;
  }

  [[nodiscard]] Meeting meeting(const Row& row, Mask is_same_row) const {
    const Float dx = row.x - x, new_sin = limited(sin + curvature * dx, 0.985F);
    const Float new_cos = unit_like(cos) * sqrt(1.0F - new_sin * new_sin);
    const Mask is_steep = is_same_row || max(abs(sin), abs(new_sin)) > 0.96F;
    return {dx, select(is_steep, unit_like(sin) * 1.5F, dx * (sin + new_sin) / (cos + new_cos)), new_sin, new_cos,
            is_steep};
  }

  void head_for(Float dx, Float dy, Mask mask) {
    const Float way = max(sqrt(dx * dx + dy * dy), 1e-3F);
    cos = select(mask, dx / way, cos);
    sin = select(mask, dy / way, sin);
  }

  [[nodiscard]] Sighting sighting(const Row& row, const Meeting& meeting, Float dy, Mask is_guess) const {
    const Float ahead = limited(meeting.dx * cos + dy * sin, 40), left = limited(dy * cos - meeting.dx * sin, 40);
    const Float turn = limited(curvature * ahead, 1), arc = ahead + ahead * turn * turn * 0.16666667F;
    // The charge's centre wanders along the track, which shows in both the pad and the time.
    const Float along = variance_along * row.length * row.length;
    const Float wander = (dy - meeting.dy) * meeting.sin * (along / variance_in_y(row, meeting) - 1.0F);
    return {arc, left - 0.5F * curvature * (ahead * ahead + left * left),
            z + slope * (arc + select(is_guess, 0.0F, limited(wander, 2)))};
  }

  static Float variance_in_y(const Row& row, const Meeting& meeting) {
    return variance_across * (meeting.cos * meeting.cos) +
           variance_along * row.length * row.length * (meeting.sin * meeting.sin);
  }
  [[nodiscard]] Float variance_of_z(const Row& row, const Meeting& meeting) const {
    return variance_in_z +
           variance_along * row.length * row.length * (slope * slope) / (1.0F + 2.0F * (meeting.sin * meeting.sin));
  }

  /// Moves along the arc to a cluster, and takes in its offset.
  void take_offset(const Sighting& seen, Float variance, Float scattering) {
    const Float arc = seen.arc, half = 0.5F * arc * arc;
    const Float moved_oa = oa + arc * aa + half * ak;
    const Float moved_oo = oo + arc * oa + half * ok;
    ok = ok + arc * ak + half * kk;
    oo = moved_oo + arc * moved_oa + half * ok;
    oa = moved_oa + arc * ok;
    aa = aa + arc * ak;
    ak = ak + arc * kk;
    aa = aa + arc * ak + scattering;
    kk = kk + 1e-5F * (curvature * curvature) * abs(arc);

    const Float weight = weight_of(oo, variance, seen.offset), of_o = oo * weight, of_a = oa * weight,
                of_k = ok * weight;
    aa = clamp(aa - of_a * oa, 1e-9F, 1.0F), ak = limited(ak - of_a * ok, 0.1F),
    kk = clamp(kk - of_k * ok, 1e-13F, 0.01F);
    oa = limited(oa - of_o * oa, 1), ok = limited(ok - of_o * ok, 0.1F), oo = clamp(oo - of_o * oo, 1e-6F, 1.0F);

    const Float turn = limited(curvature * arc, 1);
    const Float ahead = arc - arc * turn * turn * 0.16666667F,
                left = limited(0.5F * arc * turn + of_o * seen.offset, 40);
    x = limited(x + (ahead * cos - left * sin), 400), y = limited(y + (ahead * sin + left * cos), 400);
    const Float angle = limited(turn + of_a * seen.offset, 1), tan = angle + angle * angle * angle * 0.36F;
    head_for(cos - tan * sin, sin + tan * cos, true);
    curvature = limited(curvature + of_k * seen.offset, 0.5F);
  }

  /// The same for its z, from which z then counts.
  void take_z(const Sighting& seen, Float its_z, Float variance, Float scattering) {
    const Float arc = seen.arc, miss = its_z - seen.z;
    zz = zz + arc * zs;
    zs = zs + arc * ss;
    zz = zz + arc * zs;
    const Float weight = weight_of(zz, variance, miss), of_z = zz * weight, of_s = zs * weight;
    ss = clamp(ss + scattering * (1.0F + slope * slope) - of_s * zs, 1e-9F, 4.0F);
    zs = limited(zs - of_z * zs, 2), zz = clamp(zz - of_z * zz, 1e-6F, 1.0F);
    z = limited(z + slope * arc + of_z * miss - its_z, 20);
    slope = limited(slope + of_s * miss, 20);
  }

  /// Of the angle, over an arc.
  [[nodiscard]] Float scattering(Float arc) const {
    const Float k2 = curvature * curvature;
    return (3e-3F * k2 * min(1.0F + 7000.0F * k2, 3.0F) + 1e-9F) * abs(arc);
  }

private:
  /// An outlier counts less.
  static Float weight_of(Float own_variance, Float its_variance, Float miss) {
    return 1.0F / max(abs(own_variance) + its_variance, 0.25F * miss * miss);
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::compression
