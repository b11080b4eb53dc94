#include "io/any_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstring>
#include <numeric>

namespace driftlane::io {
namespace {

/// Calls `visit` with a value of the C++ type that holds a number of `type`.
template <class Visitor> void with_number_type(const RowType& type, Visitor visit) {
  const auto kind = type.kind == RowType::Kind::boolean ? RowType::Kind::unsigned_integer : type.kind;
  const auto try_each = [&]<class... T>(T... numbers) {
    ((row_type<T>().kind == kind && sizeof(T) == type.bytes ? visit(numbers) : void()), ...);
  };
  try_each(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{}, std::int8_t{}, std::int16_t{},
           std::int32_t{}, std::int64_t{}, float{}, double{});
}

template <class To, class From> bool holds(From value) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::integral<From> && std::integral<To>) {
    return std::in_range<To>(value);
  } else if constexpr (std::integral<To>) {
    // The largest value of a wide integer is no real, but the next is.
    return value >= static_cast<From>(Limits::min()) && value < std::ldexp(From{1}, Limits::digits) &&
           value == std::trunc(value);
  } else if constexpr (std::floating_point<From>) {
    return std::abs(value) <= Limits::max() || !std::isfinite(value);
  }
  return true;
}

/// Converts up to the first number that `To` does not hold, and returns how many came before it.
template <class To, class From> std::size_t narrow(std::span<const From> from, To* to) {
  std::size_t i = 0;
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): they are numbers.
  for (; i < from.size() && holds<To>(from[i]); ++i) to[i] = static_cast<To>(from[i]);
  return i;
}

} // namespace

std::size_t RowType::width() const {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies{});
}

std::string RowType::number_name() const {
  if (kind == Kind::boolean) return "bool";
  return fmt::format("{}{}{}", kind == Kind::unsigned_integer ? "u" : "", kind == Kind::real ? "float" : "int",
                     8 * bytes);
}

std::string RowType::name() const {
  return shape.empty() ? number_name() : fmt::format("{} x {}", number_name(), fmt::join(shape, " x "));
}

std::string column_path(std::string_view table, std::string_view column) { return fmt::format("{}/{}", table, column); }

AnyColumn AnyColumn::filled(RowType type, std::size_t size, const std::function<void(std::byte*)>& fill) {
  const std::size_t n_bytes = size * type.row_bytes();
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would first fill it with zeros.
  const std::shared_ptr<std::byte[]> memory(new std::byte[n_bytes]);
  if (n_bytes > 0) fill(memory.get());
  return {std::move(type), size, Column<std::byte>::view({memory.get(), n_bytes}, memory)};
}

std::span<const std::byte> AnyColumn::bytes() const {
  return {size_ > 0 ? static_cast<const std::byte*>(address_(values_)) : nullptr, size_ * type_.row_bytes()};
}

AnyColumn AnyColumn::converted(const RowType& type, std::string_view label, std::size_t first_row) const {
  if (type == type_) return *this;
  if (size_ > 0 && type.shape != type_.shape) {
    throw InputError(type.shape.empty() ? fmt::format("{} must have one dimension", label)
                                        : fmt::format("{} must have the shape N x {}", label, type.width()));
  }
  return filled(type, size_, [&](std::byte* to) {
    with_number_type(type_, [&]<class From>(From) {
      const std::span from(reinterpret_cast<const From*>(bytes().data()), size_ * type.width());
      std::size_t done = 0;
      with_number_type(type, [&]<class To>(To) { done = narrow(from, reinterpret_cast<To*>(to)); });
      if (done == from.size()) return;
      throw InputError(fmt::format("{} is {} in row {}, which {} cannot hold", label, from[done],
                                   first_row + done / type.width(), type.number_name()));
    });
  });
}

AnyColumn AnyColumn::slice(RowRange rows) const {
  const auto part = bytes().subspan(rows.first * type_.row_bytes(), rows.size * type_.row_bytes());
  return {type_, rows.size, Column<std::byte>::view(part, std::make_shared<const AnyColumn>(*this))};
}

AnyColumn AnyColumn::gathered(std::span<const std::uint32_t> rows) const {
  return filled(type_, rows.size(), [&, from = bytes(), step = type_.row_bytes()](std::byte* to) {
    for (const std::size_t row : rows) to = std::ranges::copy(from.subspan(row * step, step), to).out;
  });
}

bool AnyColumn::operator==(const AnyColumn& other) const {
  return type_ == other.type_ && size_ == other.size_ &&
         (bytes().data() == other.bytes().data() || std::ranges::equal(bytes(), other.bytes()));
}

const AnyColumn* AnyTable::find(std::string_view column) const {
  const auto found = std::ranges::find_if(columns, [&](const auto& entry) { return entry.first == column; });
  return found == columns.end() ? nullptr : &found->second;
}

void AnyTable::set(std::string_view column, AnyColumn values) {
  const auto found = std::ranges::find_if(columns, [&](const auto& entry) { return entry.first == column; });
  if (found == columns.end()) {
    columns.emplace_back(column, std::move(values));
  } else {
    found->second = std::move(values);
  }
}

AnyTable AnyTable::slice(RowRange rows) const {
  AnyTable some = *this;
  for (auto& [column, values] : some.columns) values = values.slice(rows);
  return some;
}

AnyTable AnyTable::gathered(std::span<const std::uint32_t> rows) const {
  AnyTable some = *this;
  for (auto& [column, values] : some.columns) values = values.gathered(rows);
  return some;
}

bool AnyTable::is_like(const AnyTable& other) const {
  return columns.size() == other.columns.size() && std::ranges::all_of(columns, [&](const auto& column) {
           return other.find(column.first) != nullptr && other.find(column.first)->type() == column.second.type();
         });
}

AnyTable AnyTable::followed_by(const AnyTable& other) const {
  if (size() == 0) return other;
  if (!is_like(other)) throw InputError("a part of " + name + " has other columns or types than those before it");
  AnyTable both = *this;
  for (auto& [column, values] : both.columns) {
    const AnyColumn first = values, second = *other.find(column);
    values = AnyColumn::filled(first.type(), first.size() + second.size(), [&](std::byte* to) {
      std::ranges::copy(second.bytes(), std::ranges::copy(first.bytes(), to).out);
    });
  }
  return both;
}

} // namespace driftlane::io
