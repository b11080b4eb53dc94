#pragma once

#include "vertex/daughters.hpp"
#include "vertex/decay.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

struct Pair {
  Int neg, pos; ///< Among the daughters.
};

struct Decay {
  Pair pair;
  Vec3 vertex, neg_momentum, pos_momentum;
  Float dca, cos_pa, chi2;
};

/// The pairs that pass every cut, in no defined order. `expected` is a guess at their number.
Buffer<Record<Decay>> find_decays(Executor& executor, const Daughters& daughters, const V0Settings& settings,
                                  int expected);

} // namespace driftlane::DRIFTLANE_BACK_END
