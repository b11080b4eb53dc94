#pragma once

#include "core/primitives.hpp"
#include "tpc/compress/format.hpp"

#include <driftlane/tpc/geometry.hpp>

namespace driftlane::DRIFTLANE_BACK_END::compression {

using namespace lib::codec;

/// As whole numbers.
struct Cluster {
  Int sector, row, pad, time, sigma_pad, sigma_time, q_max, q_tot, flags;

  /// It rises with sector and row.
  [[nodiscard]] Int line() const { return sector << 8 | row; }
  static constexpr int line_bits = 14;
};

/// A cluster in memory.
struct Packed {
  Int place, time, shape, charges;

  static Packed of(const Cluster& cluster) {
    return {cluster.line() << pad_bits | cluster.pad, cluster.time,
            cluster.flags << 16 | cluster.sigma_time << 8 | cluster.sigma_pad, cluster.q_max << 16 | cluster.q_tot};
  }
  [[nodiscard]] Cluster unpacked() const {
    return {place >> 24,        field(place, 16, 8),    field(place, 0, 16),   time,       field(shape, 0, 8),
            field(shape, 8, 8), field(charges, 16, 16), field(charges, 0, 16), shape >> 16};
  }

  /// The defined order sorts by these, of 24 bits at most, the most significant first.
  static constexpr int n_keys = 5;
  [[nodiscard]] std::array<Int, n_keys> keys() const {
    const Cluster cluster = unpacked();
    return {cluster.line(), time, cluster.pad << 8 | cluster.sigma_time, cluster.sigma_pad << 16 | cluster.q_max,
            cluster.q_tot << 8 | cluster.flags};
  }
};

using PackedView = View<const Record<Packed>>;
inline Cluster cluster_at(PackedView clusters, Int index) { return gather_record<Packed>(clusters, index).unpacked(); }

/// Puts indices of clusters into the defined order.
void sort_clusters(Executor& executor, PackedView clusters, Buffer<int>& order);

/// The lowest and the highest time of some clusters.
std::array<int, 2> span_of_times(Executor& executor, PackedView clusters, View<const int> indices, int n);

/// The clusters in the order in which they are coded. A *chain* is a stretch of them along a track.
struct Sequence {
  Buffer<Record<Packed>> clusters; ///< With `follows` in the time of all but the first of each chain.
  Buffer<int> runs;                ///< How often the input had left the defined order before each; empty if never.

  static constexpr int follows = 1 << time_bits;
};

} // namespace driftlane::DRIFTLANE_BACK_END::compression
