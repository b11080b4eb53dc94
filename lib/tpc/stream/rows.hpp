#pragma once

// The clusters that were held for a frame and its own, as one list of rows.

#include "core/primitives.hpp"

#include <driftlane/tpc/splicer.hpp>

namespace driftlane::DRIFTLANE_BACK_END::splicing {

template <class T> struct JoinedColumn {
  View<const T> held, own;
  int n_held;

  T operator[](int row) const { return row < n_held ? held[row] : own[row - n_held]; }
  [[nodiscard]] LanesOf<T> at(Int row) const {
    return select(row < n_held, gather(held, row, row < n_held), gather(own, row - n_held, row >= n_held));
  }
};

template <Table T> struct Joined {
  T held, own;

  [[nodiscard]] int n_held() const { return static_cast<int>(held.size()); }
  [[nodiscard]] int size() const { return checked_count(held.size() + own.size(), T::name); }

  template <class Value> JoinedColumn<Value> column(Executor& executor, Column<Value> T::* member) const {
    return {executor.input(held.*member), executor.input(own.*member), n_held()};
  }

  [[nodiscard]] T take(Executor& executor, const Buffer<int>& rows) const {
    T taken;
    for_each_column(taken, [&](const auto& info, auto& values) {
      executor.for_each(rows.size(), [from = column(executor, info.member), rows = rows.view(),
                                      to = executor.output(values, rows.size())](int i) { to[i] = from[rows[i]]; });
    });
    return taken;
  }
};

/// Joins each held cluster that the edge has split with its other half, and gives the rows of those halves.
Buffer<int> join_halves(Executor& executor, Joined<tpc::Clusters>& clusters);

} // namespace driftlane::DRIFTLANE_BACK_END::splicing
