#include "vertex/true_mothers.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

/// On plain values. A particle that is not in the table is `nobody`.
class FamilyTree {
public:
  FamilyTree(Executor& executor, const Labels& labels, const Ancestry& particles)
      : wide_(executor.input(labels.wide)), narrow_(executor.input(labels.narrow)), are_wide_(!labels.wide.empty()),
        mothers_(executor.input(particles.mother)), size_(static_cast<int>(particles.size())) {}

  [[nodiscard]] int particle_of(std::uint32_t track) const {
    const std::uint64_t label = are_wide_ ? wide_[track] : static_cast<std::uint32_t>(narrow_[track]);
    return std::cmp_less(label, size_) ? static_cast<int>(label) : nobody;
  }

  [[nodiscard]] int common_mother(int a, int b) const {
    if (a == nobody || b == nobody || a == b || mothers_[a] != mothers_[b]) return nobody;
    return mothers_[a] >= 0 && mothers_[a] < size_ ? mothers_[a] : nobody;
  }

  static constexpr int nobody = Ancestry::no_mother;

private:
  View<const std::uint64_t> wide_;
  View<const std::int32_t> narrow_;
  bool are_wide_;
  View<const std::int32_t> mothers_;
  int size_;
};

template <class Decays, class MotherOf>
void fill(Executor& executor, const Ancestry& particles, Decays& decays, const MotherOf& mother_of) {
  const int n = static_cast<int>(decays.size());
  executor.for_each(n,
                    [mother_of, codes = executor.input(particles.pdg), mothers = executor.output(decays.true_mother, n),
                     pdg = executor.output(decays.true_pdg, n)](int i) {
                      mothers[i] = mother_of(i);
                      pdg[i] = mothers[i] == FamilyTree::nobody ? 0 : codes[mothers[i]];
                    });
}

template <class Decays> auto mother_of_pair(Executor& executor, const FamilyTree& tree, const Decays& decays) {
  return [tree, neg = executor.input(decays.neg), pos = executor.input(decays.pos)](int i) {
    return tree.common_mother(tree.particle_of(neg[i]), tree.particle_of(pos[i]));
  };
}

} // namespace

void add_true_mothers(Executor& executor, const Labels& labels, const std::optional<Ancestry>& particles, V0s& v0s) {
  if (labels.empty() || !particles) return;
  fill(executor, *particles, v0s, mother_of_pair(executor, {executor, labels, *particles}, v0s));
}

void add_true_mothers(Executor& executor, const Labels& labels, const std::optional<Ancestry>& particles,
                      Cascades& cascades) {
  if (labels.empty() || !particles) return;
  const FamilyTree tree(executor, labels, *particles);
  fill(executor, *particles, cascades,
       [tree, v0 = mother_of_pair(executor, tree, cascades), bachelor = executor.input(cascades.bachelor)](int i) {
         return tree.common_mother(v0(i), tree.particle_of(bachelor[i]));
       });
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
