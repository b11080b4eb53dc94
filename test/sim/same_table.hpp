#pragma once

#include <driftlane/table.hpp>

#include <algorithm>
#include <span>

/// Compares bits, so that NaN equals NaN.
template <driftlane::Table T> bool same_table(const T& a, const T& b) {
  bool same = true;
  driftlane::for_each_column(a, [&](const auto& info, const auto& column) {
    same = same && std::ranges::equal(std::as_bytes(std::span(column)), std::as_bytes(std::span(b.*info.member)));
  });
  return same;
}
