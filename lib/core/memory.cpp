#include "core/memory.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace driftlane::lib {
namespace {

/// A call that has had this much of the host's memory at once counts as large.
constexpr std::size_t large_call = std::size_t{256} << 20U;

/// Eight sizes to the octave, so that similar frames use the same blocks.
std::size_t rounded_capacity(std::size_t bytes) {
  const std::size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

/// Without this, AddressSanitizer would take all of a pooled block for usable, in use or not.
void mark_usable([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes,
                 [[maybe_unused]] std::size_t capacity) {
#ifdef __SANITIZE_ADDRESS__
  ASAN_POISON_MEMORY_REGION(block, capacity);
  ASAN_UNPOISON_MEMORY_REGION(block, bytes);
#endif
}

class BlockStorage final : public detail::Storage {
public:
  BlockStorage(Block block, const Pool& pool, std::size_t bytes)
      : block_(std::move(block)), pool_(&pool), bytes_(bytes) {}

  [[nodiscard]] const void* host() const override {
    if (!pool_->memory().device()) return block_.address();
    std::call_once(is_fetched_, [this] {
      fetched_ = pool_->on_host().take(bytes_);
      pool_->memory().to_host(fetched_.address(), block_.address(), bytes_);
    });
    return fetched_.address();
  }

  [[nodiscard]] std::optional<DeviceAddress> on_device() const override {
    const std::optional<int> number = pool_->memory().device();
    return number ? std::optional(DeviceAddress{*number, block_.address()}) : std::nullopt;
  }

private:
  Block block_;
  const Pool* pool_; // The block keeps it alive.
  std::size_t bytes_;
  mutable std::once_flag is_fetched_;
  mutable Block fetched_;
};

} // namespace

void Memory::from_host(void* to, std::span<const Bytes> pieces) const {
  for (const Bytes piece : pieces) to = std::ranges::copy(piece, static_cast<std::byte*>(to)).out;
}

void Memory::to_host(void* to, const void* from, std::size_t bytes) const {
  std::copy_n(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to));
}

Block& Block::operator=(Block&& other) noexcept {
  std::swap(pool_, other.pool_);
  std::swap(address_, other.address_);
  std::swap(capacity_, other.capacity_);
  return *this;
}

Block::~Block() {
  if (pool_) pool_->give_back(address_, capacity_);
}

std::shared_ptr<const detail::Storage> Block::into_storage(std::size_t bytes) && {
  const Pool& pool = *pool_;
  return std::make_shared<BlockStorage>(std::move(*this), pool, bytes);
}

Block Pool::take(std::size_t bytes) {
  Block block;
  block.capacity_ = rounded_capacity(bytes + Block::padding);
  {
    const std::scoped_lock lock(mutex_);
    const auto fit = std::ranges::lower_bound(idle_, block.capacity_, {}, &IdleBlock::capacity);
    if (fit != idle_.end() && fit->capacity < 2 * block.capacity_) {
      block.capacity_ = fit->capacity;
      block.address_ = fit->address;
      idle_.erase(fit);
    }
    bytes_out_ += block.capacity_;
    most_bytes_out_ = std::max(most_bytes_out_, bytes_out_);
    if (block.address_ == nullptr) shed_idle();
    // Room for every block that is out, so that `give_back` never allocates.
    if (const std::size_t needed = idle_.size() + n_out_ + 1; idle_.capacity() < needed) idle_.reserve(2 * needed);
    ++n_out_;
  }
  if (block.address_ == nullptr) block.address_ = allocate(block.capacity_);
  block.pool_ = shared_from_this();
  mark_usable(block.address_, bytes + Block::padding, block.capacity_);
  return block;
}

bool Pool::is_large() const { return !memory_->device() && most_bytes_out_ - bytes_kept_ >= large_call; }

// Blocks of sizes that are no longer asked for would else add up over a frame's slabs.
void Pool::shed_idle() {
  if (!is_large()) return;
  std::size_t held = bytes_out_;
  for (const IdleBlock& entry : idle_) held += entry.capacity;
  for (; held > most_bytes_out_ + most_bytes_out_ / 8; idle_.pop_back()) {
    memory_->release(idle_.back().address);
    held -= idle_.back().capacity;
  }
}

void* Pool::allocate(std::size_t capacity) {
  try {
    return memory_->allocate(capacity);
  } catch (const std::exception&) {
    const std::scoped_lock lock(mutex_);
    free_idle_before();
    bytes_out_ -= capacity;
    void* const address = memory_->allocate(capacity);
    bytes_out_ += capacity;
    return address;
  }
}

void Pool::give_back(void* address, std::size_t capacity) noexcept {
  const std::scoped_lock lock(mutex_);
  --n_out_;
  bytes_out_ -= capacity;
  if (is_closed_ || is_resting_) {
    memory_->release(address);
  } else {
    constexpr std::size_t small = 1U << 22U, grace = 256;
    mark_usable(address, 0, capacity);
    idle_.insert(std::ranges::lower_bound(idle_, capacity, {}, &IdleBlock::capacity),
                 {capacity, address, call_ + (capacity <= small ? grace : 0)});
  }
}

void Pool::begin_call() {
  for (Pool* pool = this; pool != nullptr; pool = pool->on_host_.get()) {
    const std::scoped_lock lock(pool->mutex_);
    pool->free_idle_before(pool->call_++);
    pool->is_resting_ = false;
    pool->most_bytes_out_ = pool->bytes_kept_ = pool->bytes_out_;
  }
}

void Pool::end_call() {
  const std::scoped_lock lock(mutex_);
  is_resting_ = is_large();
  if (is_resting_) free_idle_before();
}

void Pool::close() {
  for (Pool* pool = this; pool != nullptr; pool = pool->on_host_.get()) {
    const std::scoped_lock lock(pool->mutex_);
    pool->is_closed_ = true;
    pool->free_idle_before();
  }
}

void Pool::free_idle_before(std::size_t call) {
  std::erase_if(idle_, [&](const IdleBlock& entry) {
    const bool is_stale = entry.last_call < call;
    if (is_stale) memory_->release(entry.address);
    return is_stale;
  });
}

const void* StandingCopies::of(Bytes values, Pool& pool) {
  constexpr int calls_to_live = 5; // A stage's steps may be calls of their own, each with other conditions.
  auto copy = std::ranges::find_if(copies_, [values](const Copy& other) {
    return other.values.size() == values.size() && std::memcmp(other.values.data(), values.data(), values.size()) == 0;
  });
  if (copy == copies_.end()) {
    Block block = pool.take(values.size());
    pool.memory().from_host(block.address(), std::array{values});
    copy = copies_.insert(copy, {{values.begin(), values.end()}, std::move(block), calls_to_live});
  }
  copy->calls_to_live = calls_to_live;
  return copy->block.address();
}

void StandingCopies::end_call() {
  for (Copy& copy : copies_) --copy.calls_to_live;
  std::erase_if(copies_, [](const Copy& copy) { return copy.calls_to_live == 0; });
}

} // namespace driftlane::lib
