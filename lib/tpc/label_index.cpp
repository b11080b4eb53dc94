#include "tpc/label_index.hpp"

namespace driftlane::DRIFTLANE_BACK_END::labelling {

LabelIndex::LabelIndex(Executor& executor, const Column<std::uint32_t>& owner, const Column<std::uint64_t>& label,
                       int n_owners, const std::string& noun)
    : begin_(executor.allocate<int>(n_owners + 1)), labels_(executor.input(label)) {
  const int n = static_cast<int>(owner.size());
  View owners(reinterpret_cast<const int*>(executor.input(owner).data()));
  if (const auto row =
          find_first(executor, n, [=](Lanes at) { return at.load(owners) < 0 || at.load(owners) >= n_owners; })) {
    throw InputError(noun + "_labels row " + std::to_string(*row) + " names " + noun + " " +
                     std::to_string(owner[*row]) + ", but there are only " + std::to_string(n_owners));
  }

  Buffer<int> sorted_owners;
  if (find_first(executor, max(n - 1, 0), [owners](Lanes at) { return at.load(owners) > at.load(owners + 1); })) {
    auto order = count_to(executor, n);
    sorted_owners = sort_by(executor, order, bits_below(n_owners), [owners](Int row) { return gather(owners, row); });
    sorted_ = take(executor, labels_, order);
    owners = sorted_owners.view();
    labels_ = sorted_.view();
  }
  // A row begins the lists of all the owners since the previous row's.
  executor.for_lanes(n, [owners, begin = begin_.view()](Lanes at) {
    const Mask has_previous = at.active() && at.index() > 0;
    const Int previous = select(has_previous, gather(owners, at.index() - 1, has_previous), -1);
    for (Int next = select(at.active(), at.load(owners), -1); any(next > previous); next = next - 1) {
      scatter(begin, next, at.index(), next > previous);
    }
  });
  const int first_unlabelled = n > 0 ? executor.read(owners + (n - 1)) + 1 : 0;
  executor.for_lanes(n_owners + 1 - first_unlabelled,
                     [n, rest = begin_.view() + first_unlabelled](Lanes at) { at.store(rest, n); });
}

} // namespace driftlane::DRIFTLANE_BACK_END::labelling
