#include "tpc/stream/rows.hpp"

namespace driftlane::DRIFTLANE_BACK_END::splicing {
namespace {

// The edge lies between the time bins -1 and 0. The half without the peak is at most two bins deep.
constexpr float furthest_in_time = 2.2F, furthest_in_pads = 1.2F;
constexpr int no_half = std::numeric_limits<int>::max();

/// A column as it was, and a copy of its held rows for kernels to change.
template <class T> struct Edited {
  JoinedColumn<T> before;
  View<T> after;

  /// `original` keeps the old values alive.
  Edited(Executor& executor, const Joined<tpc::Clusters>& original, tpc::Clusters& held,
         Column<T> tpc::Clusters::* member)
      : before(original.column(executor, member)), after(executor.output(held.*member, original.n_held())) {
    executor.for_each(original.n_held(), [to = after, from = before.held](int i) { to[i] = from[i]; });
  }
};

/// For each of the `late` rows, which it sorts: the row after the edge that is its other half.
Buffer<int> match_halves(Executor& executor, const Joined<tpc::Clusters>& clusters, Buffer<int>& late) {
  using T = tpc::Clusters;
  const auto time = clusters.column(executor, &T::time), pad = clusters.column(executor, &T::pad);
  const auto line = [sector = clusters.column(executor, &T::sector), row = clusters.column(executor, &T::row)](int i) {
    return sector[i] << 8 | row[i];
  };
  const int n = late.size();
  auto lines = executor.allocate<int>(n);
  executor.for_each(n, [line, late = late.view(), to = lines.view()](int i) { to[i] = line(late[i]); });
  sort_by_key(executor, lines, late, 16);

  const auto early = compact<true>(executor, clusters.size() - clusters.n_held(),
                                   [time](Lanes at) { return at.load(time.own) < furthest_in_time - 1; });
  auto halves = executor.filled(n, no_half);
  executor.for_each(early.size(), [=, early = early.view(), late = late.view(), lines = lines.view(),
                                   halves = halves.view()](int number) {
    const int own = early[number] + time.n_held;
    for (int i = lower_bound(lines, n, line(own)); i < n && lines[i] == line(own); ++i) {
      if (time[own] - time[late[i]] < furthest_in_time && abs(pad[own] - pad[late[i]]) < furthest_in_pads) {
        SharedCells::lower_to(halves[i], own);
        return;
      }
    }
  });
  return halves;
}

} // namespace

Buffer<int> join_halves(Executor& executor, Joined<tpc::Clusters>& clusters) {
  using T = tpc::Clusters;
  auto late = compact<true>(executor, clusters.n_held(), [time = executor.input(clusters.held.time)](Lanes at) {
    return at.load(time) > -furthest_in_time && at.load(time) < -0.5F;
  });
  if (late.size() == 0) return {};
  const auto halves = match_halves(executor, clusters, late);
  const auto split =
      compact(executor, late.size(), [halves = halves.view()](Lanes at) { return at.load(halves) != no_half; });

  const Joined<T> original = clusters;
  const auto both = [&](auto member) { return Edited(executor, original, clusters.held, member); };
  executor.for_each(split.size(), [split = split.view(), late = late.view(), halves = halves.view(),
                                   pad = both(&T::pad), time = both(&T::time), sigma_time = both(&T::sigma_time),
                                   q_max = both(&T::q_max), q_tot = both(&T::q_tot)](int i) {
    const int a = late[split[i]], b = halves[split[i]];
    const int charge = q_tot.before[a] + q_tot.before[b];
    const float share = to_float(q_tot.before[b]) / to_float(max(charge, 1)), gap = time.before[b] - time.before[a];
    const auto mean = [share](float of_a, float of_b) { return fma(of_b - of_a, share, of_a); };
    const auto in_steps = [](float value, float steps) { // As a cluster's record has it.
      return to_float(truncate(fma(value, steps, value < 0 ? -0.5F : 0.5F))) / steps;
    };
    const float variance =
        mean(sigma_time.before[a] * sigma_time.before[a], sigma_time.before[b] * sigma_time.before[b]);
    pad.after[a] = in_steps(min(max(mean(pad.before[a], pad.before[b]), -1e3F), 1e3F), 64);
    time.after[a] = in_steps(max(mean(time.before[a], time.before[b]), -1e3F), 64);
    sigma_time.after[a] = in_steps(min(sqrt(fma(share * (1 - share), gap * gap, variance)), 1e3F), 32);
    q_max.after[a] = static_cast<std::uint16_t>(max(int{q_max.before[a]}, int{q_max.before[b]}));
    q_tot.after[a] = static_cast<std::uint16_t>(min(charge, 0xFFFF));
  });
  return take(executor, halves, split);
}

} // namespace driftlane::DRIFTLANE_BACK_END::splicing
