// Known answers that a device must give before it is used. A compiler or a driver that gets kernels wrong seldom says
// so.

#include "core/jobs.hpp"
#include "core/primitives.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

/// More than a few teams take, and no multiple of their size.
constexpr int n = 307;

/// A permutation of the numbers below `n`.
int shuffled(int i) { return i * 473 % n; }

/// Whether the device has `expected(i)` in each element.
template <class T, class Expected>
bool holds(const Executor& executor, const Buffer<T>& buffer, const Expected& expected) {
  return std::ranges::all_of(executor.download(buffer),
                             [&, i = 0](const T& value) mutable { return value == expected(i++); });
}

template <class Value> Buffer<int> computed(Executor& executor, const Value& value) {
  auto buffer = executor.filled(n, -1);
  executor.for_each(n, [value, to = buffer.view()](int i) { to[i] = value(i); });
  return buffer;
}

bool launches(Executor& executor) {
  return holds(executor, computed(executor, [](int i) { return shuffled(i); }), shuffled);
}

/// An estimate, a fused product or a flush to zero changes some of these bits.
bool rounds(Executor& executor) {
  const auto bits = [](int i) {
    const float x = sqrt(to_float(i + 2)), y = 3.0F / x;
    return bits_of(x * y - 3.0F) ^ bits_of(fma(x, y, -3.0F)) << 1 ^ bits_of(y * 0x1P-130F);
  };
  return holds(executor, computed(executor, bits), bits);
}

bool updates_atomically(Executor& executor) {
  const auto cells = executor.filled(4, 0);
  executor.for_each(n, [to = cells.view()](int i) {
    SharedCells::add(to[0], i);
    SharedCells::lower_to(to[1], -shuffled(i));
    SharedCells::raise_to(to[2], shuffled(i));
    SharedCells::set_bits(to[3], 1 << i % 31);
  });
  return executor.download(cells) == std::vector{n * (n - 1) / 2, 1 - n, n - 1, std::numeric_limits<int>::max()};
}

/// Each thread reads what others have written.
struct MirrorTile {
  struct Scratch {
    std::array<int, n> values;
  };

  View<int> to;

  void operator()(const Team& team, Scratch& scratch, int tile) const {
    team.for_each(n, [&](int i) { scratch.values[shuffled(i)] = tile + shuffled(i); });
    team.for_each(n, [&](int i) { to[tile * n + i] = scratch.values[n - 1 - i]; });
  }
};

bool waits_at_barriers(Executor& executor) {
  constexpr int n_tiles = 5;
  return std::ranges::all_of(std::array{TeamSize::warp, TeamSize::block}, [&](TeamSize size) {
    const auto mirrored = executor.filled(n_tiles * n, -1);
    executor.for_tiles(n_tiles, size, MirrorTile{mirrored.view()});
    return holds(executor, mirrored, [](int i) { return i / n + n - 1 - i % n; });
  });
}

/// A sort takes sums over a warp, its votes and its shared memory.
bool steps_in_warps(Executor& executor) {
  auto order = count_to(executor, n);
  sort_by(executor, order, bits_below(n), [](Int i) { return shuffled(i); });
  const auto thirds = compact(executor, n, [](Lanes at) { return at.index() % 3 == 0; });
  return std::ranges::all_of(executor.download(order), [rank = 0](int i) mutable { return shuffled(i) == rank++; }) &&
         thirds.size() == (n + 2) / 3 && holds(executor, thirds, [](int i) { return 3 * i; });
}

/// Jobs that halve a number until it is 0, and count their steps.
bool runs_jobs(Executor& executor) {
  struct Halving {
    Int number, n_steps;
  };
  using Batch = JobBatch<Halving, Int>;
  const auto jobs = make_jobs(executor, n, [](Int i) { return Halving{i + 1, 0}; });
  run_jobs<Halving, Int>(
      executor, jobs, 2, [](int divisor, Batch& batch) { batch.passing = batch.state.number / divisor; },
      [](int /*divisor*/, Batch& batch) {
        batch.state = {batch.passing, batch.state.n_steps + 1};
        batch.is_busy = batch.passing > 0;
      });
  return holds(executor, jobs, [](int i) { return Record<Halving>{0, bits_below(i + 2)}; });
}

/// With its OpenMP pass on, LLVM loses about one in a hundred of these stores; see test/offload/lost_stores.cpp.
bool keeps_stores(Executor& executor) {
  using Words = std::array<Int, 250>;
  const auto records =
      make_jobs(executor, 1, [](Int i) { return from_words<Words>([i](int word) { return i - word; }); });
  return std::ranges::all_of(executor.download(records)[0], [next = 0](int word) mutable { return word == next--; });
}

} // namespace

void BackEnd::check(const DeviceContext& device) {
  Executor executor(device);
  const Executor::Call call(executor);
  const auto require = [&](bool (*passes)(Executor&), const std::string& fault) {
    if (!passes(executor)) throw DeviceError("it fails its self-check, so its results would be wrong: " + fault);
  };
  require(launches, "a plain loop gives wrong values");
  require(rounds, "its arithmetic does not round as the host's does");
  require(updates_atomically, "atomic updates are lost");
  require(waits_at_barriers, "a team's threads do not wait for each other");
  require(steps_in_warps, "a warp's sums or votes are wrong");
  require(keeps_stores, "stores are lost, as happens when LLVM's OpenMP pass is on");
  require(runs_jobs, "a job's state is lost between its steps");
}

} // namespace driftlane::DRIFTLANE_BACK_END
