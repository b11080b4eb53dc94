#pragma once

#include "tpc/cluster/rules.hpp"
#include "tpc/label_index.hpp"

#include <driftlane/tpc/labels.hpp>

namespace driftlane::DRIFTLANE_BACK_END::clustering {

using labelling::LabelIndex;

struct Offset {
  int dp, dt;
};

/// The order in which O2 visits a cluster's cells for their labels.
inline constexpr std::array<Offset, 25> label_order{{{0, 0},  {-1, -1}, {-1, 0},  {-1, 1},  {0, -1},  {0, 1},  {1, -1},
                                                     {1, 0},  {1, 1},   {-2, -1}, {-2, -2}, {-1, -2}, {-2, 0}, {-2, 1},
                                                     {-2, 2}, {-1, 2},  {0, -2},  {0, 2},   {2, -1},  {2, -2}, {1, -2},
                                                     {2, 0},  {2, 1},   {2, 2},   {1, 2}}};

/// Where one list of labels lies among others.
struct LabelRange {
  int begin, size;
};

/// Merges the labels of a cluster's digits into a list of its own, in an output that all clusters share.
/// Nearly every list fits the slot of its cluster. The others take room after all slots.
struct LabelMerger {
  static constexpr int slot_size = 4;

  LabelIndex::Views index;
  View<const Offset> order; ///< `label_order`.
  View<std::uint64_t> lists;
  int slots_end, capacity;
  View<std::int64_t> n_beyond_slots;

  /// `givers` has a bit for each cell of `label_order` that gives its labels, and `digit_at(Offset)` is its digit.
  template <class DigitAt> [[nodiscard]] LabelRange merge(int cluster, unsigned givers, const DigitAt& digit_at) const {
    const int size = merge_into(lists + cluster * slot_size, slot_size, givers, digit_at);
    if (size <= slot_size) return {cluster * slot_size, size};
    int room = 0;
    for (unsigned rest = givers; rest != 0; rest &= rest - 1) {
      const int digit = digit_at(order[std::countr_zero(rest)]);
      room += index.begin[digit + 1] - index.begin[digit];
    }
    const std::int64_t first = slots_end + SharedCells::add(n_beyond_slots[0], std::int64_t{room});
    if (first + room > capacity) return {0, 0};
    return {static_cast<int>(first), merge_into(lists + first, room, givers, digit_at)};
  }

private:
  /// Gives the list's size, or `room + 1` if it does not fit.
  template <class DigitAt>
  [[nodiscard]] int merge_into(View<std::uint64_t> list, int room, unsigned givers, const DigitAt& digit_at) const {
    int size = 0;
    for (; givers != 0; givers &= givers - 1) {
      const int digit = digit_at(order[std::countr_zero(givers)]);
      for (int i = index.begin[digit], end = index.begin[digit + 1]; i < end; ++i) {
        const std::uint64_t label = index.labels[i];
        int known = 0;
        while (known < size && LabelIndex::identity(list[known] ^ label) != 0) ++known;
        if (known < size) continue;
        if (size == room) return room + 1;
        list[size++] = label;
      }
    }
    return size;
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
