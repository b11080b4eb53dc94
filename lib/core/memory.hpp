#pragma once

#include <driftlane/column.hpp>

#include <cstddef>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace driftlane::lib {

using Bytes = std::span<const std::byte>;

/// Where a back end keeps its data. As it stands here, it is the host's.
class Memory {
public:
  virtual ~Memory() = default;

  /// Throws if there is no room.
  [[nodiscard]] virtual void* allocate(std::size_t bytes) const = 0;
  virtual void release(void* address) const noexcept = 0;

  /// The offload device's number; none for the host.
  [[nodiscard]] virtual std::optional<int> device() const { return std::nullopt; }
  /// Puts the pieces end to end.
  virtual void from_host(void* to, std::span<const Bytes> pieces) const;
  virtual void to_host(void* to, const void* from, std::size_t bytes) const;
};

class Pool;

/// An allocation that goes back to its pool. At least `padding` bytes follow those asked for, so that
/// a whole batch may be read or written at the last element.
class Block {
public:
  static constexpr std::size_t padding = 128;

  Block() = default;
  Block(Block&& other) noexcept = default;
  Block& operator=(Block&& other) noexcept;
  ~Block();

  [[nodiscard]] void* address() const { return address_; }

  /// Makes the first `bytes` of this block the values of a column.
  [[nodiscard]] std::shared_ptr<const detail::Storage> into_storage(std::size_t bytes) &&;

private:
  friend Pool;

  std::shared_ptr<Pool> pool_;
  void* address_ = nullptr;
  std::size_t capacity_ = 0;
};

/// A stage's memory. It keeps blocks from call to call, so that stages can allocate as they go.
/// Results hold blocks too, and may be dropped on any thread, after the stage is gone.
class Pool : public std::enable_shared_from_this<Pool> {
public:
  /// A device's pool has one `on_host` beside it, into whose blocks results are fetched.
  explicit Pool(std::unique_ptr<const Memory> memory, std::shared_ptr<Pool> on_host = nullptr)
      : memory_(std::move(memory)), on_host_(std::move(on_host)) {}

  [[nodiscard]] const Memory& memory() const { return *memory_; }
  [[nodiscard]] Pool& on_host() const { return *on_host_; }

  /// Where there is no room, it frees the idle blocks and tries once more.
  [[nodiscard]] Block take(std::size_t bytes);

  /// Frees the blocks that lay idle through the whole of the last call. Small ones are kept for longer, so that a
  /// stream of small events of varying size allocates nothing.
  void begin_call();
  /// After a call that took much of the host's memory, frees the idle blocks, and until the next call each that comes
  /// back. Else a chain would need the sum of its stages' memory, and such a call hardly notices new pages.
  void end_call();
  /// Frees all idle blocks, and from now on each block as it comes back.
  void close();

private:
  friend Block;

  struct IdleBlock {
    std::size_t capacity;
    void* address;
    std::size_t last_call; ///< That it is kept for.
  };

  [[nodiscard]] void* allocate(std::size_t capacity);
  [[nodiscard]] bool is_large() const;
  void shed_idle();
  void give_back(void* address, std::size_t capacity) noexcept;
  void free_idle_before(std::size_t call = std::numeric_limits<std::size_t>::max());

  std::unique_ptr<const Memory> memory_;
  std::shared_ptr<Pool> on_host_;
  std::mutex mutex_;
  std::vector<IdleBlock> idle_;                    // By capacity.
  std::size_t n_out_ = 0;                          // At least the blocks in use.
  std::size_t bytes_out_ = 0, most_bytes_out_ = 0; // The latter in this call.
  std::size_t bytes_kept_ = 0;                     // In earlier results, as this call began.
  std::size_t call_ = 0;
  bool is_resting_ = false; // It keeps no block until its next call.
  bool is_closed_ = false;
};

/// Copies in a pool's memory of values that seldom change from call to call. Callers may change theirs in place, so
/// they are known by their bytes.
class StandingCopies {
public:
  /// It holds until the call ends.
  [[nodiscard]] const void* of(Bytes values, Pool& pool);
  /// Drops those that the last few calls have not asked for.
  void end_call();

private:
  struct Copy {
    std::vector<std::byte> values;
    Block block;
    int calls_to_live;
  };

  std::vector<Copy> copies_;
};

} // namespace driftlane::lib

namespace driftlane::detail {

struct ColumnAccess {
  template <class T> static Column<T> make(std::shared_ptr<const Storage> storage, const T* on_host, std::size_t size) {
    Column<T> column;
    column.data_ = on_host;
    column.size_ = size;
    column.storage_ = std::move(storage);
    return column;
  }
};

} // namespace driftlane::detail
