#include "tpc/cluster/labels.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

LabelIndex::LabelIndex(Executor& executor, const tpc::DigitLabels& labels, int n_digits)
    : order_(executor.upload(std::vector(label_order.begin(), label_order.end()))),
      begin_(executor.allocate<int>(n_digits + 1)), labels_(executor.input(labels.particle)) {
  const int n = static_cast<int>(labels.size());
  View digits(reinterpret_cast<const int*>(executor.input(labels.digit).data()));
  if (const auto row =
          find_first(executor, n, [=](Lanes at) { return at.load(digits) < 0 || at.load(digits) >= n_digits; })) {
    throw InputError("digit_labels row " + std::to_string(*row) + " names digit " + std::to_string(labels.digit[*row]) +
                     ", but there are only " + std::to_string(n_digits));
  }

  Buffer<int> sorted_digits;
  if (find_first(executor, max(n - 1, 0), [digits](Lanes at) { return at.load(digits) > at.load(digits + 1); })) {
    auto order = count_to(executor, n);
    sorted_digits = sort_by(executor, order, bits_below(n_digits), [digits](Int row) { return gather(digits, row); });
    sorted_ = take(executor, labels_, order);
    digits = sorted_digits.view();
    labels_ = sorted_.view();
  }
  // A row begins the lists of all the digits since the previous row's.
  executor.for_lanes(n, [digits, begin = begin_.view()](Lanes at) {
    const Mask has_previous = at.active() && at.index() > 0;
    const Int previous = select(has_previous, gather(digits, at.index() - 1, has_previous), -1);
    for (Int digit = select(at.active(), at.load(digits), -1); any(digit > previous); digit = digit - 1) {
      scatter(begin, digit, at.index(), digit > previous);
    }
  });
  const int first_unlabelled = n > 0 ? executor.read(digits + (n - 1)) + 1 : 0;
  executor.for_lanes(n_digits + 1 - first_unlabelled,
                     [n, rest = begin_.view() + first_unlabelled](Lanes at) { at.store(rest, n); });
}

} // namespace driftlane::DRIFTLANE_BACK_END
