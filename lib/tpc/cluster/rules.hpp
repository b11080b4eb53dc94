#pragma once

// What makes a cluster, given the cells around it. Charges are in 1/16 ADC counts.

#include "tpc/readout/samples.hpp"

#include <driftlane/tpc/clusters.hpp>

namespace driftlane::DRIFTLANE_BACK_END::clustering {

using namespace readout;

/// A cell of the grid is its charge and these marks, in 16 bits.
inline constexpr int cell_is_present = 1 << Samples::charge_bits;
inline constexpr int cell_is_candidate = cell_is_present << 1;
inline Int charge_of(Int cell) { return cell & (cell_is_present - 1); }

constexpr int sign(int x) { return x == 0 ? 0 : x / (x < 0 ? -x : x); }

/// The values around a centre, up to `Pads` and `Bins` away.
template <int Pads, int Bins> struct Window {
  std::array<std::array<Int, 2 * Pads + 1>, 2 * Bins + 1> values;

  [[nodiscard]] Int operator()(int dp, int dt) const { return values[dt + Bins][dp + Pads]; }
  Int& operator()(int dp, int dt) { return values[dt + Bins][dp + Pads]; }

  /// Calls `body(dp, dt)` for every offset, as constants.
  template <class Body> static void for_offsets(const Body& body) {
    unroll<2 * Bins + 1>([&](auto t) {
      unroll<2 * Pads + 1>([&](auto p) {
        body(std::integral_constant<int, decltype(p)::value - Pads>{},
             std::integral_constant<int, decltype(t)::value - Bins>{});
      });
    });
  }
};

constexpr bool is_outer(int dp, int dt) { return dp * dp > 1 || dt * dt > 1; }

/// A cluster in the units of O2's `ClusterNative`. Compared word by word, clusters come in its order.
struct PackedCluster {
  Int time;    ///< 1/64 time bins.
  Int shape;   ///< Pad in 1/64, then the sigmas of time and of pad in 1/32: 16, 8 and 8 bits.
  Int charges; ///< The largest and the total, 16 bits each.
  Int tag;     ///< Sector, row and flags, 8 bits each.
};

class ClusterRules {
public:
  explicit ClusterRules(const tpc::ClusterSettings& settings) : settings_(settings) {}

  [[nodiscard]] Mask may_seed(Int charge) const { return charge > in_sixteenths(settings_.peak_cut); }

  /// Of two equal neighbours the one at the higher pad wins, and on one pad the later.
  [[nodiscard]] Mask is_local_maximum(const Window<1, 1>& cells) const {
    const auto highest = [&](int dp) {
      return max(max(charge_of(cells(dp, -1)), charge_of(cells(dp, 0))), charge_of(cells(dp, 1)));
    };
    const Int to_reach = max(highest(-1), charge_of(cells(0, -1)));
    const Int to_exceed = max(max(highest(1), charge_of(cells(0, 1))), in_sixteenths(settings_.peak_cut));
    return charge_of(cells(0, 0)) > max(to_reach - 1, to_exceed);
  }

  /// A candidate is a peak if a valley parts it from every higher candidate nearby.
  [[nodiscard]] Mask is_peak(const Window<2, 3>& cells) const {
    const Int charge = charge_of(cells(0, 0));
    const Int least_depth = max(in_sixteenths(settings_.dip), quotient<255>(charge * settings_.dip_relative));
    const auto is_valley = [&](int dp, int dt) { return charge_of(cells(dp, dt)) < charge - least_depth; };
    Mask is_beaten = false;
    Window<2, 3>::for_offsets([&](auto dp, auto dt) {
      if constexpr (is_outer(dp, dt)) { // No two candidates touch.
        const Mask is_parted = is_valley(sign(dp), sign(dt)) || is_valley(sign(dp), (dt * dt == 9 ? 2 : 1) * sign(dt));
        // A candidate's marks put it above any plain cell.
        is_beaten = is_beaten || (cells(dp, dt) > cells(0, 0) && !is_parted);
      }
    });
    return !is_beaten;
  }

  /// A cell's *claims* count the peaks that it touches in the low four bits, and above them those two
  /// cells away that reach it through an open cell. These are the claims of one peak.
  [[nodiscard]] Window<2, 2> claims_of_peak(const Window<1, 1>& cells, const Window<1, 0>& noisy_since,
                                            int fragment) const {
    Window<2, 2> claims;
    Window<2, 2>::for_offsets([&](auto dp, auto dt) {
      const Mask is_open = noisy_since(sign(dp), 0) > fragment &&
                           charge_of(cells(sign(dp), sign(dt))) > in_sixteenths(settings_.inner_cut);
      claims(dp, dt) = is_outer(dp, dt) ? select(is_open, far_claim, 0) : near_claim;
    });
    return claims;
  }

  struct Cluster {
    PackedCluster packed;
    Mask is_kept;
  };

  /// The cluster of the peak at this pad and time.
  [[nodiscard]] Cluster measure(const Window<2, 2>& cells, const Window<2, 2>& claims, int sector,
                                const PadTables::Cell& place, Int time) const {
    const Sums sums = sum_members(cells, claims);
    const Int pad = place.pad();
    const Mask is_low = is_at_edge(pad, sums.shares(-1, 0)),
               is_high = is_at_edge(place.pads_in_row() - 1 - pad, sums.shares(1, 0));
    const Int peak_charge = charge_of(cells(0, 0));

    const Moments along_pads = sums.pads.moments(), along_time = sums.time.moments();

    const Float peak_pad = to_float(pad);
    Float mean_pad = along_pads.mean + peak_pad;
    if (settings_.edge_rule != tpc::EdgeRule::one_pad) {
      mean_pad = select(is_low, min(mean_pad, peak_pad), select(is_high, max(mean_pad, peak_pad), mean_pad));
    }
    const Float mean_time = along_time.mean + to_float(time);
    const Int q_tot = (sums.pads.total + Samples::charge_per_adc / 2) >> 4;
    const Mask is_one_pad = sums.pads.second == 0, is_one_bin = sums.time.second == 0;

    using Flag = tpc::Clusters;
    const Int flags = select(sums.pads.n_split >= settings_.min_split, Flag::split_in_pad, 0) |
                      select(sums.time.n_split >= settings_.min_split, Flag::split_in_time, 0) |
                      select(is_low || is_high, Flag::at_edge, 0) | select(is_one_pad || is_one_bin, Flag::single, 0);
    const Mask is_dropped = q_tot <= settings_.total_cut || mean_time < settings_.time_shift ||
                            (is_one_bin && peak_charge <= in_sixteenths(settings_.one_time_cut)) ||
                            (is_one_pad && peak_charge <= in_sixteenths(settings_.one_pad_cut));
    const auto packed_sigma = [](Float sigma) { return min(rounded(sigma * 32.0F), 255); };
    return {{.time = rounded((mean_time - settings_.time_shift) * 64.0F),
             .shape =
                 rounded(mean_pad * 64.0F) << 16 | packed_sigma(along_time.sigma) << 8 | packed_sigma(along_pads.sigma),
             .charges = (peak_charge >> 4) << 16 | q_tot,
             .tag = flags | place.row() << 8 | sector << 16},
            !is_dropped};
  }

  /// Whether a cell gives its labels to the peak's cluster. Unlike its charge, it does so even if it touches another
  /// peak.
  template <int Dp, int Dt>
  [[nodiscard]] Mask gives_labels(const Window<2, 2>& cells, const Window<2, 2>& claims) const {
    const auto has_share = [&](int dp, int dt, int least) {
      const Int near = claims(dp, dt) & (far_claim - 1);
      return charge_of(cells(dp, dt)) >= max(select(near > 0, near, claims(dp, dt) >> 4), 1) * least;
    };
    return has_share(Dp, Dt, 1) &&
           (is_outer(Dp, Dt) ? has_share(sign(Dp), sign(Dt), in_sixteenths(settings_.inner_cut) + 1) : Mask(true));
  }

private:
  static constexpr int near_claim = 1;
  static constexpr int far_claim = 16;

  struct Moments {
    Float mean, sigma;
  };

  /// Sums carry the number of split cells above their charge.
  static constexpr int split_shift = 20;

  struct Axis {
    Int total, first, second, n_split;

    /// From the sums of the five lines across it.
    static Axis of(const std::array<Int, 5>& lines) {
      const auto charge = [&](int offset) { return field(lines[offset + 2], 0, split_shift); };
      const Int near = charge(1) + charge(-1), far = charge(2) + charge(-2);
      return {charge(0) + near + far, charge(1) - charge(-1) + (charge(2) - charge(-2)) * 2, near + far * 4,
              (lines[0] + lines[1] + lines[3] + lines[4]) >> split_shift};
    }

    /// Each operation is rounded on its own, as O2's are.
    [[nodiscard]] Moments moments() const {
      const Float mean = to_float(first) / to_float(total);
      return {mean, sqrt(max(to_float(second) / to_float(total) - mean * mean, 0.0F))};
    }
  };

  struct Sums {
    Axis pads, time;
    Window<1, 1> shares;
  };

  static int in_sixteenths(int adc) { return adc * Samples::charge_per_adc; }

  /// For a peak this many pads from its row's end, where the cell on that side has this share.
  [[nodiscard]] Mask is_at_edge(Int distance, Int share) const {
    if (settings_.edge_rule == tpc::EdgeRule::one_pad) return distance == 0;
    return distance == 0 ||
           (distance == 1 && share >= (settings_.edge_rule == tpc::EdgeRule::two_pads ? in_sixteenths(1) : 0));
  }

  /// The members are the peak, the cells that touch it, and those behind them that touch no peak.
  [[nodiscard]] Sums sum_members(const Window<2, 2>& cells, const Window<2, 2>& claims) const {
    std::array<Int, 5> by_pad{0, 0, 0, 0, 0}, by_time = by_pad;
    const auto add = [&](int dp, int dt, Int cell, Int n_sharing) {
      // Exact: a float quotient of such small numbers never rounds up to a whole one.
      const Int share = truncate(to_float(charge_of(cell)) / to_float(max(n_sharing, 1)));
      static_assert(cell_is_present << 6 == 1 << split_shift);
      const Int term = share + select(n_sharing > 1, (cell & cell_is_present) << 6, 0);
      by_pad[dp + 2] = by_pad[dp + 2] + term;
      by_time[dt + 2] = by_time[dt + 2] + term;
      return share;
    };
    Window<1, 1> shares;
    Window<1, 1>::for_offsets(
        [&](auto dp, auto dt) { shares(dp, dt) = add(dp, dt, cells(dp, dt), claims(dp, dt) & (far_claim - 1)); });
    Window<2, 2>::for_offsets([&](auto dp, auto dt) {
      if constexpr (is_outer(dp, dt)) {
        const Mask is_member =
            shares(sign(dp), sign(dt)) > in_sixteenths(settings_.inner_cut) && (claims(dp, dt) & (far_claim - 1)) == 0;
        add(dp, dt, select(is_member, cells(dp, dt), 0), claims(dp, dt) >> 4);
      }
    });
    return {Axis::of(by_pad), Axis::of(by_time), shares};
  }

  tpc::ClusterSettings settings_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
