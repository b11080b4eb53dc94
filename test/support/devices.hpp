#pragma once

#include <driftlane/driftlane.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

namespace driftlane::test {

/// The conditions that the simulator and the samples have by default.
inline const tpc::Conditions in_alice{.bz_tesla = 0.5F};

inline std::vector<std::string> available_devices() {
  std::vector<std::string> names;
  for (const auto& device : Device::list()) {
    // The virtual device comes four times over.
    const bool is_further_offload = device.name.starts_with("offload") && device.name != "offload:0";
    if (device.is_available && !is_further_offload) names.push_back(device.name);
  }
  return names;
}

/// The columns of `T` in which two tables differ in any bit; empty if there are none. Two tables with no rows show
/// nothing, and so count as different.
template <Table T> std::string differences(const T& a, const T& b) {
  if (a.size() == 0 && b.size() == 0) return "neither has a row";
  std::string names;
  for_each_column(a, [&](const auto& info, const auto& column) {
    const auto& other = b.*info.member;
    if (!std::ranges::equal(std::as_bytes(std::span(column.data(), column.size())),
                            std::as_bytes(std::span(other.data(), other.size())))) {
      names.append(info.name).append(" ");
    }
  });
  return names;
}

template <class T> std::vector<T> values(const Column<T>& column) { return {column.begin(), column.end()}; }

/// These rows of a table, in this order.
template <Table T> T rows_of(const T& table, const std::vector<std::size_t>& rows) {
  T result;
  for_each_column(result, [&]<class Value>(const auto& info, Column<Value>& column) {
    if ((table.*info.member).empty()) return;
    std::vector<Value> taken;
    taken.reserve(rows.size());
    for (const std::size_t row : rows) taken.push_back((table.*info.member)[row]);
    column = std::move(taken);
  });
  return result;
}

template <class T> void set(Column<T>& column, std::size_t row, std::type_identity_t<T> value) {
  auto changed = values(column);
  changed.at(row) = value;
  column = std::move(changed);
}

} // namespace driftlane::test

/// Runs the rest of a test case once for each device that this machine has, as `device`.
#define ON_EVERY_DEVICE()                                                                                              \
  const auto device = driftlane::Device::named(GENERATE(from_range(driftlane::test::available_devices())));            \
  INFO("on " << device.name())
