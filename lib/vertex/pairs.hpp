#pragma once

// The loop over pairs, in tiles of about equal work. Nothing outside a tile's scratch memory grows with their number.

#include "core/primitives.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

struct Pair {
  Int first, second;
};

/// Partners are counted in strips of this many, so that a call can take 17 billion pairs.
inline constexpr int strip_length = 8;
inline constexpr int strips_per_tile = 512;
inline constexpr int pairs_per_tile = strips_per_tile * strip_length;

template <class Struct> using PairList = List<Struct, pairs_per_tile>;

/// Elements that have partners, each with a range of them.
struct Partners {
  struct Range {
    Int first, begin, end;
  };

  Buffer<Record<Range>> ranges;
  Buffer<int> first_strip; ///< For each range, and then the end.
  int n_strips;

  /// `partners(Int first)` gives the begin and the end for each of `n` elements.
  template <class Function> Partners(Executor& executor, int n, const Function& partners) {
    const auto firsts = compact(executor, n, [partners](Lanes at) {
      const auto [begin, end] = partners(at.safe_index());
      return begin < end;
    });
    ranges = executor.allocate<Record<Range>>(firsts.size());
    first_strip = executor.allocate<int>(firsts.size() + 1);
    executor.for_lanes(
        firsts.size(), [partners, firsts = firsts.view(), to = ranges.view(), counts = first_strip.view()](Lanes at) {
          const auto [begin, end] = partners(at.load(firsts));
          scatter_record(to, at.index(), Range{at.load(firsts), begin, end}, at.active());
          at.store(counts, (end - begin + (strip_length - 1)) >> std::countr_zero(unsigned{strip_length}));
        });
    n_strips = scan(executor, first_strip.view(), firsts.size()).value();
  }
};

/// What the first look at a pair needs of its elements, kept both ways: for gathers, and for consecutive lanes.
template <class Outline> class Outlines {
public:
  struct Views {
    View<const Record<Outline>> records;
    Columns<Outline> columns;

    [[nodiscard]] Outline operator[](Int element) const { return gather_record<Outline>(records, element); }
  };

  template <class Function>
  Outlines(Executor& executor, int n, const Function& outline_of)
      : records_(executor.allocate<Record<Outline>>(n)), columns_(executor.allocate<Record<Outline>>(n)) {
    executor.for_lanes(
        n,
        [outline_of, records = records_.view(), columns = views().columns](Lanes at) {
          const Outline outline = outline_of(at.safe_index());
          scatter_record(records, at.index(), outline, at.active());
          columns.store(at, outline);
        },
        Work::medium);
  }

  [[nodiscard]] Views views() const {
    return {records_.view(), {View(reinterpret_cast<int*>(columns_.view().data())), columns_.size()}};
  }

private:
  Buffer<Record<Outline>> records_, columns_;
};

/// A funnel, each of whose steps runs on a list of the pairs that are still in it, so that its lanes are full.
/// A `Method` has
/// - `firsts` and `seconds`, the `Outlines::Views` of the elements;
/// - `Scratch`, with `clear(team)` and `found`, a `PairList` of its `Found`;
/// - `preview(first, second)` and `screen(scratch, pair, first, second, preview, is_active)`, the first step, which all
///   pairs take. The preview has its slow roots and quotients;
/// - `refine(team, scratch)`, the others.
template <class Method> struct TryPairs {
  using Found = Method::Found;
  struct Scratch {
    PairList<Pair> leftovers;
    Method::Scratch method;
    int mailbox;
  };

  Method method;
  View<const Record<Partners::Range>> ranges;
  View<const int> first_strip;
  int n_ranges;

  // Once the results are full, the remaining tiles are left to another launch.
  View<int> is_done;
  View<std::int64_t> n_asked, n_stored;
  int capacity;
  View<Record<Found>> results;

  void operator()(const Team& team, Scratch& scratch, int tile) const {
    team.once([&] { scratch.mailbox = is_done[tile] != 0 || SharedCells::read(n_asked[0]) > capacity ? 1 : 0; });
    if (team.read(scratch.mailbox) != 0) return;
    scratch.leftovers.clear(team);
    scratch.method.clear(team);
    screen_ranges(team, scratch, tile);
    team.for_lanes(scratch.leftovers.size(team), [&](Lanes at) {
      const Pair pair = scratch.leftovers.load(at);
      const auto first = method.firsts[pair.first];
      const auto second = method.seconds[pair.second];
      method.screen(scratch.method, pair, first, second, Method::preview(first, second), at.active());
    });
    method.refine(team, scratch.method);

    auto& found = scratch.method.found;
    const int n = found.size(team), first = team.reserve(n_asked, capacity, n, scratch.mailbox);
    if (first < 0) return;
    team.once([&] {
      is_done[tile] = 1;
      SharedCells::add(n_stored[0], std::int64_t{n});
    });
    team.for_lanes(n, [&](Lanes at) { scatter_record(results + first, at.index(), found.load(at), at.active()); });
  }

  /// Long ranges need no gathers. Short ones, and the ends of the others, would leave lanes idle, and are only listed.
  void screen_ranges(const Team& team, Scratch& scratch, int tile) const {
    constexpr int run = Lane::width > 1 ? Lane::width : 32;
    const int from = tile * strips_per_tile, to = from + strips_per_tile;
    Phase phase = team.phase();
    for (int i = lower_bound(first_strip, n_ranges, from + 1) - 1; i < n_ranges && first_strip[i] < to; ++i) {
      const int first = ranges[i][0], begin = ranges[i][1] + max(from - first_strip[i], 0) * strip_length;
      const int end = first_strip[i + 1] > to ? ranges[i][1] + (to - first_strip[i]) * strip_length : ranges[i][2];
      const int middle = end - (end - begin) % run;
      phase.for_lanes(middle, end, [&](Lanes at) { scratch.leftovers.append({first, at.index()}, at.active()); });
      if (middle == begin) continue;
      const auto outline = broadcast_record<decltype(method.firsts[0])>(method.firsts.records[first]);
      using Preview = decltype(Method::preview(outline, method.seconds[0]));
      phase.in_steps<Preview>(
          begin, middle,
          [&](Lanes at, Preview& preview) { preview = Method::preview(outline, method.seconds.columns.load(at)); },
          [&](Lanes at, const Preview& preview) {
            method.screen(scratch.method, {first, at.index()}, outline, method.seconds.columns.load(at), preview, true);
          });
    }
  }
};

/// What the method finds, in no defined order.
template <class Method>
Buffer<Record<typename Method::Found>> try_pairs(Executor& executor, const Partners& partners, const Method& method) {
  const auto is_done = executor.filled((partners.n_strips + strips_per_tile - 1) / strips_per_tile, 0);
  const auto totals = executor.allocate<std::int64_t>(2);
  Buffer<Record<typename Method::Found>> results;
  // The default cuts keep a fiftieth of the pairs.
  double room = std::min(1.0 * partners.n_strips * strip_length / 16 + pairs_per_tile, 0x1P23);
  for (int n_stored = 0;; room *= 4) {
    grown(executor, results, n_stored, results.size() + 1, room);
    executor.for_each(2, [n_stored, totals = totals.view()](int i) { totals[i] = n_stored; });
    executor.for_tiles(is_done.size(), TeamSize::block,
                       TryPairs<Method>{method, partners.ranges.view(), partners.first_strip.view(),
                                        partners.ranges.size(), is_done.view(), totals.view(), totals.view() + 1,
                                        results.size(), results.view()});
    const std::vector<std::int64_t> counts = executor.download(totals);
    n_stored = static_cast<int>(counts[1]);
    if (checked_count(counts[0], "rows") == n_stored) {
      results.shrink_to(n_stored);
      return results;
    }
  }
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
