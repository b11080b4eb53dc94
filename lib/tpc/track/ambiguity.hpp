#pragma once

#include "tpc/track/segments.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// Would-be segments, of which several may want the same hit.
class Candidates {
public:
  static constexpr int most_hits = 255;

  /// One with a link at each end is `linked`: it stands however few hits it gets.
  struct Status {
    static constexpr int rejected = 0, open = 1, linked = 2;
  };

  struct Views {
    View<std::array<int, most_hits>> hits;
    View<int> n_hits, status;

    void note(Int candidate, Int place, Int hit, Mask mask) const {
      Lane::each_lane(
          mask,
          [to = hits](int own, int i, int value) {
            expect(i < most_hits, "a candidate has room for its hits");
            to[own][i] = value;
          },
          candidate, place, hit);
    }
  };

  Candidates(Executor& executor, const Count& n);

  [[nodiscard]] Views views() const { return {hits_.view(), n_hits_.view(), status_.view()}; }

  /// A hit goes to the longest candidate that wants it. Those that get `min_hits` and most of theirs share the others,
  /// and are added to `segments`. Gives their numbers among the candidates.
  Buffer<int> resolve_ambiguities(Executor& executor, const Context& context, int min_hits, Segments& segments) const;

private:
  Buffer<std::array<int, most_hits>> hits_;
  Buffer<int> n_hits_, status_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
