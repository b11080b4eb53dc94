#pragma once

#include "core/count.hpp"
#include "core/warp.hpp"

#include <algorithm>
#include <cfenv>
#include <span>
#include <utility>
#include <vector>

namespace driftlane::DRIFTLANE_BACK_END {

/// Owns elements in the back end's memory. They start out undefined.
template <class T> class Buffer {
public:
  Buffer() = default;
  Buffer(Block block, Count count) : block_(std::move(block)), count_(std::move(count)) {}

  [[nodiscard]] const Count& count() const { return count_; }
  /// It may wait for the device, which `count()` never does.
  [[nodiscard]] int size() const { return count_.value(); }
  [[nodiscard]] View<T> view() const {
    return View<T>(static_cast<T*>(block_.address()), {block_.address(), sizeof(T) * count_.most()});
  }
  void shrink_to(int size) { count_ = size; }

private:
  friend class Executor;

  Block block_;
  Count count_;
};

/// How many elements are worth a task of their own, on a back end that has tasks.
enum class Work : std::uint16_t { light = 8192, medium = 512, heavy = 32 };

/// A stage's hold on a back end: it launches kernels and keeps their memory. Launches are synchronous.
class Executor {
public:
  explicit Executor(const DeviceContext& device) : Executor(BackEnd(device)) {}
  explicit Executor(BackEnd back_end) : back_end_(std::move(back_end)), pool_(back_end_.make_pool()), ledger_(*pool_) {}
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor() { pool_->close(); }

  /// Spans one call of a stage. It keeps the call's inputs on the device, and shields its arithmetic
  /// from the caller's rounding and flush-to-zero modes.
  class Call {
  public:
    explicit Call(Executor& executor) : executor_(&executor) {
      executor.back_end_.begin_call();
      executor.pool_->begin_call();
      for (const auto& worker : executor.workers_) {
        if (worker) worker->pool_->begin_call();
      }
      std::fegetenv(&callers_modes_);
      std::fesetenv(FE_DFL_ENV);
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() {
      std::fesetenv(&callers_modes_);
      executor_->inputs_.clear();
      executor_->ledger_.forget();
      executor_->conditions_.end_call();
      executor_->pool_->end_call();
      for (const auto& worker : executor_->workers_) {
        if (worker) worker->pool_->end_call();
      }
    }

  private:
    Executor* executor_;
    std::fenv_t callers_modes_{};
  };

  /// It has room for the count's bound, unless that is so much that waiting for its value costs less.
  template <class T> [[nodiscard]] Buffer<T> allocate(const Count& n) {
    constexpr std::int64_t most_bytes_unchecked = 256 << 20;
    const int room = n.exceeds(most_bytes_unchecked / sizeof(T)) ? n.value() : n.most();
    return {pool_->take(sizeof(T) * room), n};
  }

  /// The count, of at `most` so many, that `launch(View<int>)` leaves in element 0.
  template <class Launch> [[nodiscard]] Count counted(int most, const Launch& launch) {
    const View<int> cell(ledger_.next_cell());
    launch(cell);
    return BackEnd::keeps_counts ? Count(ledger_.enter(), most) : checked_count(read(cell), "rows");
  }

  [[nodiscard]] Buffer<int> filled(const Count& n, int value) {
    auto buffer = allocate<int>(n);
    for_lanes(n, [to = buffer.view(), value](Lanes at) { at.store(to, value); });
    return buffer;
  }

  template <class T> [[nodiscard]] Buffer<T> upload(const std::vector<T>& values) {
    auto buffer = allocate<T>(checked_count(values.size(), "elements"));
    pool_->memory().from_host(buffer.view().data(), std::array{std::as_bytes(std::span(values))});
    return buffer;
  }

  template <class T> [[nodiscard]] std::vector<T> download(const Buffer<T>& buffer) const {
    std::vector<T> values(buffer.size());
    pool_->memory().to_host(values.data(), buffer.view().data(), sizeof(T) * values.size());
    return values;
  }

  /// One element, on the host.
  template <class T> [[nodiscard]] std::remove_const_t<T> read(View<T> element) const {
    std::remove_const_t<T> value{};
    pool_->memory().to_host(&value, element.data(), sizeof value);
    return value;
  }

  /// The caller's memory, for this call: itself on a CPU, a copy on a device. Element 0 can always be read.
  template <class T> [[nodiscard]] View<const T> input(std::span<const T> values) {
    if (!pool_->memory().device() && !values.empty())
      return View<const T>(values.data(), {values.data(), values.size_bytes()});
    static constexpr T zero{};
    if (values.empty()) values = {&zero, 1};
    return View(static_cast<const T*>(copy_in(std::array{std::as_bytes(values)}, values.size_bytes())));
  }

  /// The same for many pieces, which share their transfers. Each goes to `take(View<const std::uint8_t>)` in turn.
  template <class Take> void input_pieces(std::span<const Bytes> pieces, const Take& take) {
    std::size_t size = 0;
    for (const Bytes piece : pieces) size += piece.size();
    const auto* copy = static_cast<const std::byte*>(pool_->memory().device() ? copy_in(pieces, size) : nullptr);
    for (const Bytes piece : pieces) {
      const std::byte* const first = copy != nullptr ? std::exchange(copy, copy + piece.size()) : piece.data();
      take(View(reinterpret_cast<const std::uint8_t*>(first)));
    }
  }

  /// A column that is on this device already is not copied.
  template <class T> [[nodiscard]] View<const T> input(const Column<T>& column) {
    const T* const here = resident(column);
    return here != nullptr ? View<const T>(here) : input(std::span<const T>(column.data(), column.size()));
  }

  /// `input` for conditions, which go to a device only when they change.
  template <class T> [[nodiscard]] View<const T> condition(std::span<const T> values) {
    return pool_->memory().device() ? standing_copy(values) : input(values);
  }
  template <class T> [[nodiscard]] View<const T> condition(const Column<T>& column) {
    return resident(column) != nullptr ? input(column) : condition(std::span<const T>(column.data(), column.size()));
  }
  /// For a table that is derived from conditions. The vector need not last.
  template <class T> [[nodiscard]] View<const T> condition(const std::vector<T>& values) {
    return standing_copy(std::span(values));
  }

  /// A result's column of a buffer's first `n` elements.
  template <class T> [[nodiscard]] Column<T> into_column(Buffer<T> buffer, int n) const {
    if (buffer.view().data() == nullptr) return {};
    const T* const on_host = pool_->memory().device() ? nullptr : buffer.view().data();
    return detail::ColumnAccess::make<T>(std::move(buffer.block_).into_storage(sizeof(T) * n), on_host, n);
  }

  /// Gives a result's column `n` elements, for kernels to fill.
  template <class T> View<T> output(Column<T>& column, int n) {
    auto buffer = allocate<T>(n);
    const View<T> view = buffer.view();
    column = into_column(std::move(buffer), n);
    return view;
  }

  /// Calls `kernel(i)` for each i below `n`, on plain values.
  template <class Kernel> void for_each(const Count& n, const Kernel& kernel) const {
    if (n.most() <= 0) return;
    back_end_.for_each(n.most(), [kernel, n = n.for_kernel()](int i) {
      if (!BackEnd::keeps_counts || i < n.value()) kernel(i);
    });
  }

  /// Calls `kernel(Lanes)` for the elements below `n`.
  template <class Kernel> void for_lanes(const Count& n, const Kernel& kernel, Work work = Work::light) const {
    const int step = BackEnd::elements_per_task(static_cast<int>(work));
    if (n.most() <= 0) return;
    back_end_.for_each((n.most() - 1) / step + 1, [kernel, step, n = n.for_kernel()](int task) {
      const int begin = task * step;
      sweep(begin, begin + min(step, n.value() - begin), kernel);
    });
  }

  /// Calls `kernel(team, scratch, tile)` for each tile below `n`. `Kernel::Scratch` is the team's own
  /// memory. Its member `blank`, if it has one, starts as zeros, and each tile must leave it so.
  template <class Kernel> void for_tiles(int n, TeamSize size, const Kernel& kernel) {
    using Scratch = Kernel::Scratch;
    static_assert(std::is_trivial_v<Scratch> && sizeof(Scratch) % sizeof(int) == 0);
    if (n <= 0) return;
    const int n_teams = back_end_.n_teams(n, size, sizeof(Scratch));
    const auto scratches = allocate<Scratch>(n_teams);
    back_end_.for_tiles(
        n, n_teams, size,
        [scratch = scratches.view()]([[maybe_unused]] const BackEnd::Team& threads, [[maybe_unused]] int team) {
          if constexpr (requires(Scratch s) { s.blank; }) Team(threads).clear(scratch[team].blank);
        },
        [kernel, scratch = scratches.view()](const BackEnd::Team& threads, int team, int tile) {
          kernel(Team(threads), scratch[team], tile);
        });
  }

  /// Calls `kernel(warp, tile)` for small tiles that need no scratch memory.
  template <class Kernel> void for_warps(const Count& n, const Kernel& kernel) const {
    if (n.most() <= 0) return;
    back_end_.for_warps(n.most(), [kernel, n = n.for_kernel()](const BackEnd::Team& threads, int tile) {
      if (!BackEnd::keeps_counts || tile < n.value()) kernel(Warp(threads), tile);
    });
  }

  /// A team's scratch memory, where its size is not a constant: so many words that start as zeros, then others.
  struct ScratchWords {
    int blank, undefined;
  };

  /// Calls `kernel(warp, View<int> scratch, tile)`.
  template <class Kernel> void for_warps(int n, ScratchWords size, const Kernel& kernel) {
    if (n <= 0) return;
    const int n_words = size.blank + size.undefined;
    const int n_teams = back_end_.n_teams(n, TeamSize::warp, sizeof(int) * n_words);
    const auto words = allocate<int>(checked_count(std::size_t{1} * n_teams * n_words, "words of scratch memory"));
    back_end_.for_tiles(
        n, n_teams, TeamSize::warp,
        [n_words, size, scratch = words.view()](const BackEnd::Team& threads, int team) {
          Team(threads).for_each(size.blank, [own = scratch + team * n_words](int i) { own[i] = 0; });
        },
        [kernel, n_words, scratch = words.view()](const BackEnd::Team& threads, int team, int tile) {
          kernel(Warp(threads), scratch + team * n_words, tile);
        });
  }

  /// Calls `body(Cells{})` on the host, with the cells for memory that any lane of a launch may update. They are plain
  /// where one thread runs all the launches.
  template <class Body> void with_cells(const Body& body) const { back_end_.with_cells(body); }

  /// How many of `n` jobs one thread works through in turn; see core/jobs.hpp.
  [[nodiscard]] int jobs_per_queue(int n) const { return back_end_.jobs_per_queue(n); }

  /// A function of a mask, for kernels; see `LaneCounts`.
  [[nodiscard]] auto lane_counter() const { return back_end_.lane_counter(); }

  /// The threads that would take whole portions of so many; 0 if all would work on one after the other.
  [[nodiscard]] int n_workers(std::size_t n_portions) const {
    return back_end_.n_workers(static_cast<int>(n_portions));
  }

  /// Calls `body(executor, portion)` on the host for independent portions of a job. Where there are enough
  /// of them, each thread takes whole portions, with an executor of its own whose memory stays in its cache.
  template <class Body> void for_portions(std::size_t n, const Body& body) {
    if (n_workers(n) == 0) {
      for (int portion = 0; std::cmp_less(portion, n); ++portion) body(*this, portion);
      return;
    }
    workers_.resize(std::max<std::size_t>(workers_.size(), n_workers(n)));
    back_end_.for_workers(static_cast<int>(n), [&](int worker, int portion) {
      if (!workers_[worker]) workers_[worker] = std::make_unique<Executor>(back_end_.for_one_worker());
      body(*workers_[worker], portion);
    });
  }

private:
  template <class T> [[nodiscard]] const T* resident(const Column<T>& column) const {
    const std::optional<DeviceAddress> place = column.on_device();
    const bool is_here = place && place->number == pool_->memory().device() && !column.empty();
    return is_here ? static_cast<const T*>(place->address) : nullptr;
  }

  template <class T> [[nodiscard]] View<const T> standing_copy(std::span<const T> values) {
    static constexpr T zero{};
    if (values.empty()) values = {&zero, 1};
    const void* const copy = conditions_.of(std::as_bytes(values), *pool_);
    return View<const T>(static_cast<const T*>(copy), {copy, values.size_bytes()});
  }

  const void* copy_in(std::span<const Bytes> pieces, std::size_t size) {
    void* const copy = inputs_.emplace_back(pool_->take(size)).address();
    pool_->memory().from_host(copy, pieces);
    return copy;
  }

  BackEnd back_end_;
  std::shared_ptr<Pool> pool_;
  Ledger ledger_;
  std::vector<Block> inputs_;
  StandingCopies conditions_;
  std::vector<std::unique_ptr<Executor>> workers_;
};

} // namespace driftlane::DRIFTLANE_BACK_END
