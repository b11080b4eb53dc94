#pragma once

#include "core/primitives.hpp"

namespace driftlane::DRIFTLANE_BACK_END::labelling {

/// Finds the Monte Carlo labels of a digit or a cluster: their *owner*.
class LabelIndex {
public:
  /// The part by which labels are told apart.
  static constexpr int identity_bits = 58;
  static std::uint64_t identity(std::uint64_t label) { return label & ((std::uint64_t{1} << identity_bits) - 1); }

  /// Throws `InputError` for an owner that does not exist. `noun` is what the owners are.
  LabelIndex(Executor& executor, const Column<std::uint32_t>& owner, const Column<std::uint64_t>& label, int n_owners,
             const std::string& noun);

  struct Views {
    View<const int> begin; ///< For each owner, and then the end.
    View<const std::uint64_t> labels;
  };
  /// With owners counted from this row.
  [[nodiscard]] Views views(int first_owner) const { return {begin_.view() + first_owner, labels_}; }

private:
  Buffer<int> begin_;
  Buffer<std::uint64_t> sorted_; ///< Only if the table is not in order.
  View<const std::uint64_t> labels_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::labelling
