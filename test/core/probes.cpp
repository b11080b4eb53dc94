#include "probes.hpp"

#include "core/components.hpp"
#include "core/primitives.hpp"
#include "track/local_track.hpp"

#include <map>

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

using namespace track;

class Bench {
public:
  Bench(const DeviceContext& device, const test::WordColumns& columns)
      : executor(device), n(static_cast<int>(columns[0].size())), call_(executor) {
    for (const auto& column : columns) inputs_.push_back(executor.upload(column));
  }

  [[nodiscard]] View<int> in(int column) const { return inputs_[column].view(); }
  Buffer<int>& buffer(int column) { return inputs_[column]; }
  View<int> out(int size, int value = 0) { return keep(executor.filled(size, value)); }
  View<int> keep(Buffer<int> buffer) { return outputs_.emplace_back(std::move(buffer)).view(); }

  /// `operation` takes the first `N` columns as an array, and gives an array of `Int`.
  template <int N, class Operation> void map(const Operation& operation) {
    constexpr int n_results = std::tuple_size_v<decltype(operation(std::array<Int, N>{}))>;
    std::array<View<int>, N> from;
    std::array<View<int>, n_results> to;
    for (int i = 0; i < N; ++i) from[i] = in(i);
    for (auto& view : to) view = out(n);
    executor.for_lanes(n, [=](Lanes at) {
      std::array<Int, N> arguments;
      for (int i = 0; i < N; ++i) arguments[i] = at.load(from[i]);
      const auto results = operation(arguments);
      for (int i = 0; i < n_results; ++i) at.store(to[i], results[i]);
    });
  }

  [[nodiscard]] test::WordColumns results() const {
    test::WordColumns columns;
    for (const auto& output : outputs_) columns.push_back(executor.download(output));
    return columns;
  }

  Executor executor;
  int n; ///< Rows of the first column.

private:
  Executor::Call call_;
  std::vector<Buffer<int>> inputs_, outputs_;
};

template <class... Floats> std::array<Int, sizeof...(Floats)> words(Floats... values) {
  return {bits_of(Float(values))...};
}

template <class T> Int comparisons(T a, T b) {
  return ones_where(a < b) | ones_where(a <= b) << 1 | ones_where(a > b) << 2 | ones_where(a >= b) << 3 |
         ones_where(a == b) << 4 | ones_where(a != b) << 5;
}

void floats(Bench& bench) {
  bench.map<3>([](const std::array<Int, 3>& in) {
    const Float a = float_of(in[0]), b = float_of(in[1]), c = float_of(in[2]);
    return words(a + b, a - b, a * b, a / b, -a, abs(a), sqrt(a), fma(a, b, c), min(a, b), max(a, b),
                 select(a < b, b, c), float_of(to_int(a)), float_of(comparisons(a, b)),
                 float_of(ones_where(is_finite(a))));
  });
}

void ints(Bench& bench) {
  bench.map<2>([](const std::array<Int, 2>& in) {
    const Int a = in[0], b = in[1];
    const Mask p = a < 0, q = b < 0;
    const Int logic = ones_where(p && q) | ones_where(p || q) << 1 | ones_where(p != q) << 2 | ones_where(!p) << 3;
    return std::array<Int, 20>{a + b,
                               a - b,
                               a * b,
                               a & b,
                               a | b,
                               a ^ b,
                               -a,
                               abs(a),
                               min(a, b),
                               max(a, b),
                               a << 5,
                               a >> 5,
                               a << (b & 31),
                               a >> (b & 31),
                               field(a, 20, 12),
                               quotient<255>(field(a, 0, 22)),
                               bits_of(to_float(a)),
                               comparisons(a, b),
                               logic,
                               select(p, a, b)};
  });
}

void polynomials(Bench& bench) {
  bench.map<2>([](const std::array<Int, 2>& in) {
    const Float a = float_of(in[0]), b = float_of(in[1]);
    const Vec2 direction = direction_of(a);
    return words(direction.x, direction.y, angle_of({a, b}), sinc(a, direction.y), exponential(a),
                 logarithm(abs(a) + 1e-30F));
  });
}

template <class T> void store_and_load(Bench& bench) {
  const auto narrow = bench.executor.allocate<T>(bench.n + 1);
  bench.executor.for_each(1, [to = narrow.view(), n = bench.n](int) { to[n] = 77; });
  bench.executor.for_lanes(bench.n,
                           [from = bench.in(0), to = narrow.view()](Lanes at) { at.store(to, at.load(from)); });
  bench.executor.for_lanes(
      bench.n + 1, [from = narrow.view(), to = bench.out(bench.n + 1)](Lanes at) { at.store(to, at.load(from)); });
}

void narrow(Bench& bench) {
  store_and_load<std::uint8_t>(bench);
  store_and_load<std::int8_t>(bench);
  store_and_load<std::uint16_t>(bench);
  store_and_load<std::int16_t>(bench);
  store_and_load<std::uint32_t>(bench);
}

/// Column 0 has indices into column 1, read as elements of several kinds.
void gathers(Bench& bench) {
  bench.map<1>([table = bench.in(1)](const std::array<Int, 1>& in) {
    const auto as = [&]<class T>(T) { return View(reinterpret_cast<const T*>(table.data())); };
    const Int i = in[0];
    const auto bytes = gather_row<8>(as(std::uint8_t{}), i);
    const auto halves = gather_row<5>(as(std::uint16_t{}), i);
    const auto three = gather(as(std::array<int, 3>{}), i);
    const auto seven = gather(as(std::array<float, 7>{}), i);
    return std::array<Int, 13>{gather(table, i),
                               gather(as(std::uint8_t{}), i),
                               gather(as(std::int16_t{}), i),
                               gather(table, i, has_bits(i, 1)),
                               gather_row<2>(as(std::uint8_t{}), i)[1],
                               bytes[3],
                               bytes[7],
                               halves[0],
                               halves[4],
                               three[1],
                               three[2],
                               bits_of(seven[0]),
                               bits_of(seven[6])};
  });
}

/// Columns: indices below 64, and values. Only lanes with an odd value take part.
struct ScatterKernel {
  View<int> indices, values, sums, lowest, highest, bits, claimed, n_claims, bytes;

  template <class Scope> void run(Lanes at) const {
    const Int index = at.load(indices), value = at.load(values);
    const Mask mask = at.active() && has_bits(value, 1);
    Scope::add(sums, index, value, mask);
    Scope::lower_to(lowest, index, value, mask);
    Scope::raise_to(View(reinterpret_cast<std::uint16_t*>(highest.data())), index * 2, value, mask);
    Scope::set_bits(bits, index, value, mask);
    Scope::add(n_claims, index, 1, Scope::claim_bit(claimed, index, 4, mask));
    Scope::add_bytes(View(reinterpret_cast<std::uint8_t*>(bytes.data())), index, 0x0100, 0x02,
                     mask && at.index() < 200);
  }
};

ScatterKernel scatter_kernel(Bench& bench) {
  return {bench.in(0),   bench.in(1),   bench.out(64), bench.out(64, 1 << 20), bench.out(64),
          bench.out(64), bench.out(64), bench.out(64), bench.out(18)};
}

void shared_scatters(Bench& bench) {
  bench.executor.for_lanes(
      bench.n, [kernel = scatter_kernel(bench)](Lanes at) { kernel.run<Shared>(at); }, Work::heavy);
}

void team_scatters(Bench& bench) {
  bench.executor.for_warps(1, [kernel = scatter_kernel(bench), n = bench.n](const Team& team, int /*tile*/) {
    team.for_lanes(n, [&](Lanes at) { kernel.run<Team>(at); });
  });
}

void listed_bits(Bench& bench) {
  bench.executor.for_each(256, [values = bench.in(0), to = bench.out(256 * 8)](int byte) {
    Lane::list_by_bits(&to[8 * byte], values.data(), byte, 100);
  });
}

/// Each tile lists the odd ones of its 100 values with their indices, then copies that list to the shared output.
struct ListOdd {
  struct Item {
    Int index, value;
  };
  struct Scratch {
    std::array<int, 4> blank;
    List<Item, 100> items;
    int mailbox;
  };

  View<int> values;
  int n, capacity;
  View<std::int64_t> total;
  View<Record<Item>> items;

  void operator()(const Team& team, Scratch& scratch, int tile) const {
    scratch.items.clear(team);
    team.for_lanes(100 * tile, min(n, 100 * tile + 100), [&](Lanes at) {
      scratch.items.append({at.index(), at.load(values) + scratch.blank[3]},
                           at.active() && has_bits(at.load(values), 1));
    });
    const int size = scratch.items.size(team);
    const int first = team.reserve(total, capacity, size, scratch.mailbox);
    team.for_lanes(first < 0 ? 0 : size,
                   [&](Lanes at) { scatter_record(items + first, at.index(), scratch.items.load(at), at.active()); });
  }
};

void tiles(Bench& bench) {
  Buffer<Record<ListOdd::Item>> items;
  const int n = fill_unknown_size(bench.executor, 10, [&](int capacity, View<std::int64_t> total) {
    items = bench.executor.allocate<Record<ListOdd::Item>>(capacity);
    bench.executor.for_tiles((bench.n + 99) / 100, TeamSize::block,
                             ListOdd{bench.in(0), bench.n, capacity, total, items.view()});
  });
  bench.executor.for_lanes(n, [items = items.view(), indices = bench.out(n), values = bench.out(n)](Lanes at) {
    const auto item = gather_record<ListOdd::Item>(items, at.safe_index());
    at.store(indices, item.index);
    at.store(values, item.value);
  });
}

void petabyte(Bench& bench) { std::ignore = bench.executor.allocate<std::array<char, 1 << 20>>(1 << 30); }

void scanned(Bench& bench) {
  const int total = scan(bench.executor, bench.in(0), bench.n - 1).value();
  bench.keep(std::move(bench.buffer(0)));
  bench.out(1, total);
}

/// The even numbers, sorted and then summed from the start. A device tells no count on the way.
void chained(Bench& bench) {
  Executor& executor = bench.executor;
  const auto value = [values = bench.in(0)](Lanes at) { return at.load(values); };
  auto even = compact(executor, bench.n, [value](Lanes at) { return !has_bits(value(at), 1); }, value);
  sort_by(executor, even, 10, [](Int number) { return number; });
  auto sums = executor.filled(even.count() + 1, 0);
  executor.for_each(even.count(), [from = even.view(), to = sums.view()](int i) { to[i] = from[i]; });
  scan(executor, sums.view(), even.count());
  bench.keep(std::move(sums));
}

/// More counts than a device keeps, none of which is looked at until the end.
void many_counts(Bench& bench) {
  std::vector<Count> counts(bench.n);
  for (int i = 0; i < bench.n; ++i) {
    counts[i] =
        bench.executor.counted(bench.n, [&](View<int> to) { bench.executor.for_each(1, [to, i](int) { to[0] = i; }); });
  }
  std::vector<int> values(bench.n);
  std::ranges::transform(counts, values.begin(), [](const Count& count) { return (2 * count + 1).value(); });
  bench.keep(bench.executor.upload(values));
}

void compacted(Bench& bench) {
  bench.keep(
      compact(bench.executor, bench.n, [values = bench.in(0)](Lanes at) { return !has_bits(at.load(values), 1); }));
}

/// Columns: keys, and their number of bits.
void sorted(Bench& bench) {
  auto order = count_to(bench.executor, bench.n);
  sort_by_key(bench.executor, bench.buffer(0), order, bench.executor.read(bench.in(1)));
  bench.keep(std::move(order));
}

/// Of keys below 64.
void grouped(Bench& bench) {
  auto runs = find_runs(bench.executor, bench.in(0), bench.n, 6, [](Int key) { return key; });
  bench.keep(offsets_of(bench.executor, runs.key, 64));
  bench.keep(stretches_of(bench.executor, runs.key));
  bench.executor.for_lanes(65, [keys = runs.key.view(), n = runs.size(), to = bench.out(65)](Lanes at) {
    at.store(to, lower_bound(keys, n, at.index()));
  });
  bench.keep(std::move(runs.begin));
  bench.keep(std::move(runs.end));
}

/// Columns: the two ends of each edge, both below the number of edges.
void components(Bench& bench) {
  const auto parents = count_to(bench.executor, bench.n);
  bench.executor.for_warps(1, [a = bench.in(0), b = bench.in(1), n = bench.n, parents = parents.view(),
                               roots = bench.out(bench.n)](const Team& team, int /*tile*/) {
    team.for_lanes(n, [&](Lanes at) { unite(parents, at.load(a), at.load(b), at.active()); });
    team.for_each(n, [&](int i) { parents[i] = parents[i] == i ? -1 - i : parents[i]; });
    spread_labels(team, parents, 0, n);
    team.for_lanes(n, [&](Lanes at) { at.store(roots, -1 - at.load(parents)); });
  });
}

/// Columns: a track's five parameters at the origin along x, an arc, and a deviation of the parameters.
/// Gives the position and direction after the arc, and the covariance that the deviation's square becomes.
void advanced(Bench& bench) {
  bench.map<11>([](const std::array<Int, 11>& in) {
    const auto value = [&](int i) { return float_of(in[i]); };
    Trajectory track{{0.0F, value(0)}, direction_of(value(2)), value(1), value(3), value(4)};
    Covariance::for_elements([&](auto i, auto j) { track.cov(i, j) = value(6 + i) * value(6 + j); });
    track.advance(value(5), curvature_per_q_pt(0.5F));
    return words(track.position.x, track.position.y, track.z, track.direction.x, track.direction.y, track.cov(0, 4),
                 track.cov(1, 4), track.cov(2, 4));
  });
}

} // namespace

extern "C" DRIFTLANE_API void DRIFTLANE_ENTRY_POINT(const DeviceContext& device, std::string_view name,
                                                    const test::WordColumns& in, test::WordColumns& out) {
  const std::map<std::string_view, void (*)(Bench&)> probes{{"floats", floats},
                                                            {"ints", ints},
                                                            {"polynomials", polynomials},
                                                            {"narrow", narrow},
                                                            {"gathers", gathers},
                                                            {"shared scatters", shared_scatters},
                                                            {"team scatters", team_scatters},
                                                            {"listed bits", listed_bits},
                                                            {"tiles", tiles},
                                                            {"a petabyte", petabyte},
                                                            {"scan", scanned},
                                                            {"compact", compacted},
                                                            {"chained", chained},
                                                            {"many counts", many_counts},
                                                            {"sort", sorted},
                                                            {"group", grouped},
                                                            {"components", components},
                                                            {"advance", advanced}};
  Bench bench(device, in);
  void (*const run)(Bench&) = probes.at(name);
  run(bench);
  out = bench.results();
}

} // namespace driftlane::DRIFTLANE_BACK_END
