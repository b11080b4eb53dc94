#pragma once

#include "core/cells.hpp"

#include <omp.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace driftlane::DRIFTLANE_BACK_END {

/// The threads of a team, in standard OpenMP: those of a `parallel` region in each of a league's `teams`.
class Threads {
public:
  using Cells = AtomicCells;

  static constexpr int most = 64;

  /// What a team's threads tell each other through. In the device's main memory, it needs no vendor's extension.
  struct Board {
    std::array<int, most> values;
    alignas(std::uint64_t) std::array<std::byte, 2048> shared;
  };

  /// How many threads step together; 0 where none do.
  static int warp_size() { return 0; }

  /// There is a `Board` for each team.
  explicit Threads(void* boards)
      : boards_(static_cast<Board*>(boards)), thread_(omp_get_thread_num()), n_threads_(omp_get_num_threads()),
        team_(omp_get_team_num()), n_teams_(omp_get_num_teams()) {}

  [[nodiscard]] int thread() const { return thread_; }
  [[nodiscard]] int n_threads() const { return n_threads_; }
  [[nodiscard]] int team() const { return team_; }
  [[nodiscard]] int n_teams() const { return n_teams_; }

  /// Makes each of the launch's first `n` warps a team, and tells whether this thread is in one. Here they are already.
  static bool split_into_warps(int /*n*/) { return true; }

  void barrier() const {
    if (n_threads_ == 1) return;
#pragma omp barrier
  }

  /// In a team of one warp: what another thread brings to this call.
  [[nodiscard]] int value_in(int thread, int own) const {
    post(own);
    return board().values[thread];
  }

  /// In a team of one warp: a bit for each thread that brings the same key, which is below 2^`bits`.
  [[nodiscard]] std::uint64_t peers(int key, int /*bits*/) const {
    post(key);
    std::uint64_t alike = 0;
    for (int other = 0; other < n_threads_; ++other) alike |= std::uint64_t{board().values[other] == key} << other;
    return alike;
  }

  /// Calls `body(T&)` with the same, undefined value on all threads.
  template <class T, class Body> void with_shared(const Body& body) const {
    static_assert(sizeof(T) <= sizeof(Board::shared));
    body(*reinterpret_cast<T*>(board().shared.data()));
    barrier();
  }

private:
  [[nodiscard]] Board& board() const { return boards_[team_]; }

  void post(int value) const {
    barrier();
    board().values[thread_] = value;
    barrier();
  }

  Board* boards_;
  int thread_, n_threads_, team_, n_teams_;
};

} // namespace driftlane::DRIFTLANE_BACK_END
