#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace driftlane {

class Device;

/// A place in the memory of the device `offload:number`.
struct DeviceAddress {
  int number;
  const void* address;
};

namespace detail {

/// Memory that a column keeps alive. Not part of the stable API.
class Storage {
public:
  virtual ~Storage() = default;
  /// The values in host memory; a device's values are fetched on the first call.
  [[nodiscard]] virtual const void* host() const = 0;
  [[nodiscard]] virtual std::optional<DeviceAddress> on_device() const { return std::nullopt; }
};

struct ColumnAccess;

} // namespace detail

/// An immutable, contiguous array: one column of a table. Copies are cheap and share the values.
///
/// A column either views the caller's memory, which must then outlive it, or owns its values.
/// Those that a stage returns own theirs, and stay on its device until the host first reads them.
template <class T> class Column {
public:
  using value_type = T;

  Column() = default;
  Column(const Column&) = default;
  Column(Column&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)),
        storage_(std::move(other.storage_)) {}
  Column& operator=(Column other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(storage_, other.storage_);
    return *this;
  }
  ~Column() = default;

  /// Takes the values over. To keep a vector, pass `Column::view(vector)` or a copy.
  Column(std::vector<T>&& values)
      : data_(values.data()), size_(values.size()),
        storage_(std::make_shared<Held<std::vector<T>>>(std::move(values), data_)) {}

  Column(std::initializer_list<T> values) : Column(std::vector<T>(values)) {}

  /// Views the caller's memory without copying it.
  [[nodiscard]] static Column view(std::span<const T> values) {
    Column column;
    column.data_ = values.data();
    column.size_ = values.size();
    return column;
  }
  static Column view(std::vector<T>&& temporary) = delete;

  /// The same, and keeps the memory's `owner` alive for as long as the column or a copy lives.
  [[nodiscard]] static Column view(std::span<const T> values, std::shared_ptr<const void> owner) {
    Column column = view(values);
    column.storage_ = std::make_shared<Held<std::shared_ptr<const void>>>(std::move(owner), values.data());
    return column;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] const T* data() const {
    return data_ != nullptr || storage_ == nullptr ? data_ : static_cast<const T*>(storage_->host());
  }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size_; }
  [[nodiscard]] const T& operator[](std::size_t row) const { return data()[row]; }

  /// Where the values lie, if that is on an offload device. They are complete, and stay for as long as the column.
  [[nodiscard]] std::optional<DeviceAddress> on_device() const {
    return storage_ ? storage_->on_device() : std::nullopt;
  }

private:
  friend Device;
  friend detail::ColumnAccess;

  template <class Owner> class Held final : public detail::Storage {
  public:
    Held(Owner owner, const T* values) : owner_(std::move(owner)), values_(values) {}
    [[nodiscard]] const void* host() const override { return values_; }

  private:
    Owner owner_;
    const T* values_;
  };

  const T* data_ = nullptr;
  std::size_t size_ = 0;
  std::shared_ptr<const detail::Storage> storage_;
};

} // namespace driftlane
