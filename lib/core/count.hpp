#pragma once

// Numbers that kernels count, and that size the next buffer or launch. A CPU reads each at once. A GPU would stand idle
// meanwhile, so there the host goes on with a bound, and when it does need a value it fetches all that are due.

#include "core/lanes.hpp"

#include <driftlane/table.hpp>

#include <optional>
#include <string>
#include <vector>

namespace driftlane::DRIFTLANE_BACK_END {

/// Throws unless a count fits the 32-bit indices of one call.
inline int checked_count(std::size_t n, std::string_view what) {
  if (n > max_rows) {
    throw InputError("the input makes more than " + std::to_string(max_rows) + " " + std::string(what) +
                     "; pass it in parts");
  }
  return static_cast<int>(n);
}

/// A `Count` for a kernel to capture.
struct KernelCount {
  const int* counted;
  int factor, term;

  [[nodiscard]] int value() const {
    return BackEnd::keeps_counts && counted != nullptr ? *counted * factor + term : term;
  }
};

/// The counts that are still on the device.
class Ledger {
public:
  /// Kernels write this for a count that no int holds.
  static constexpr int overflow = -1;

  struct Entry {
    Ledger* ledger;
    int* counted;
    std::optional<int> value;
  };

  explicit Ledger(Pool& pool) : memory_(&pool.memory()), cells_(pool.take(sizeof(int) * capacity)) {}

  [[nodiscard]] int* next_cell() {
    if (first_due_ + due_.size() == capacity) {
      fetch();
      forget();
    }
    return cell(first_due_ + due_.size());
  }

  /// For the count in `next_cell()`.
  [[nodiscard]] std::shared_ptr<const Entry> enter() {
    int* const counted = next_cell();
    return due_.emplace_back(std::make_shared<Entry>(Entry{this, counted, std::nullopt}));
  }

  void fetch() {
    std::array<int, capacity> values;
    memory_->to_host(values.data(), cell(first_due_), sizeof(int) * due_.size());
    for (std::size_t i = 0; i < due_.size(); ++i) due_[i]->value = values[i];
    first_due_ += due_.size();
    due_.clear();
  }

  void forget() {
    first_due_ = 0;
    due_.clear();
  }

private:
  static constexpr std::size_t capacity = 1024;

  [[nodiscard]] int* cell(std::size_t i) const { return static_cast<int*>(cells_.address()) + i; }

  const Memory* memory_;
  Block cells_;
  std::size_t first_due_ = 0;
  std::vector<std::shared_ptr<Entry>> due_;
};

/// A number of elements, of which the host may so far know only a bound. It holds until the call ends.
class Count {
public:
  Count(int known = 0) : term_(known) {}
  Count(std::shared_ptr<const Ledger::Entry> entry, int most) : entry_(std::move(entry)), most_(most) {}

  /// It may wait for the device.
  [[nodiscard]] int value() const {
    if (!BackEnd::keeps_counts || !entry_) return term_;
    if (is_due()) entry_->ledger->fetch();
    return checked_count(entry_->value.value_or(Ledger::overflow), "rows") * factor_ + term_;
  }

  [[nodiscard]] int most() const { return is_due() ? most_ * factor_ + term_ : value(); }

  /// It waits only if the bound leaves that open.
  [[nodiscard]] bool exceeds(std::int64_t limit) const { return most() > limit && value() > limit; }

  [[nodiscard]] KernelCount for_kernel() const {
    return is_due() ? KernelCount{entry_->counted, factor_, term_} : KernelCount{nullptr, 0, value()};
  }

  friend Count operator+(Count count, int term) {
    count.term_ += term;
    return count;
  }
  friend Count operator-(Count count, int term) { return std::move(count) + -term; }
  friend Count operator*(int factor, Count count) {
    count.factor_ *= factor;
    count.term_ *= factor;
    return count;
  }

private:
  [[nodiscard]] bool is_due() const { return BackEnd::keeps_counts && entry_ && !entry_->value; }

  std::shared_ptr<const Ledger::Entry> entry_;
  int most_ = 0;
  int factor_ = 1, term_ = 0;
};

} // namespace driftlane::DRIFTLANE_BACK_END
