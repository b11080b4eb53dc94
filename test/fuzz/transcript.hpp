#pragma once

#include <driftlane/driftlane.hpp>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace driftlane::fuzz {

inline void require(bool holds, std::string_view fault) {
  if (!holds) throw std::logic_error(std::string(fault));
}

/// Every value that some calls gave, by column.
class Transcript {
public:
  template <Table... T> void add(const T&... tables) { (add_table(tables), ...); }

  template <class T> void add_column(std::string name, const Column<T>& column) {
    std::string& bytes = entries_.emplace_back(std::move(name), "").second;
    for (const T& value : column) append(bytes, value);
  }

  /// A refusal is an answer too.
  template <class Action> void attempt(const Action& action) {
    try {
      action();
    } catch (const Error& error) {
      entries_.emplace_back(error.what(), "");
    }
  }

  void require_same(const Transcript& other) const {
    const auto [mine, theirs] = std::ranges::mismatch(entries_, other.entries_);
    if (mine == entries_.end() && theirs == other.entries_.end()) return;
    throw std::logic_error("the back ends differ in " + (mine != entries_.end() ? mine : theirs)->first);
  }

private:
  template <Table T> void add_table(const T& table) {
    for_each_column(table, [&](const auto& info, const auto& column) {
      require(column.size() == table.size() || (info.is_optional && column.empty()), "a result's columns are unequal");
      add_column(std::string(T::name).append("/").append(info.name), column);
    });
  }

  template <class T> static void append(std::string& bytes, T value) {
    if constexpr (std::ranges::range<T>) {
      for (const auto number : value) append(bytes, number);
    } else {
      if constexpr (std::floating_point<T>) value = std::isnan(value) ? NAN : value; // A NaN's bits are not promised.
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }

  std::vector<std::pair<std::string, std::string>> entries_;
};

/// Calls `action(device, transcript)` on `scalar`, where the sanitizers see every access, and on the best back end.
template <class Action> void on_both_back_ends(const Action& action) {
  Transcript scalar, best;
  scalar.attempt([&] { action(Device::named("scalar"), scalar); });
  best.attempt([&] { action(Device::cpu(), best); });
  scalar.require_same(best);
}

/// A copy that is aligned, and ends where the input does.
inline std::vector<std::byte> bytes_of(std::string_view input) {
  const auto bytes = std::as_bytes(std::span(input));
  return {bytes.begin(), bytes.end()};
}

inline std::string text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

} // namespace driftlane::fuzz
