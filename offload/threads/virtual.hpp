#pragma once

#include <omp.h>

#include <array>
#include <cstdint>

namespace driftlane::DRIFTLANE_BACK_END {

/// The threads of a team. The virtual device has one team, made of the host's threads.
class Threads {
public:
  static constexpr int most = 64;

  /// How many threads step together; 0 where none do.
  static int warp_size() { return 0; }

  /// Calls `body(Threads)` on each of the team's threads. On a GPU they all run already.
  template <class Body> static void run(int n_threads, const Body& body) {
    Board board;
#pragma omp parallel num_threads(n_threads)
    body(Threads(board));
  }

  [[nodiscard]] int thread() const { return thread_; }
  [[nodiscard]] int n_threads() const { return n_threads_; }
  static int team() { return 0; }
  static int n_teams() { return 1; }

  void barrier() const {
    if (n_threads_ == 1) return;
#pragma omp barrier
  }

  /// In a team of one warp: what another thread brings to this call.
  [[nodiscard]] int value_in(int thread, int own) const {
    post(own);
    return board_->values[thread];
  }

  /// In a team of one warp: a bit for each thread that brings the same key, which is below 2^`bits`.
  [[nodiscard]] std::uint64_t peers(int key, int /*bits*/) const {
    post(key);
    std::uint64_t alike = 0;
    for (int other = 0; other < n_threads_; ++other) alike |= std::uint64_t{board_->values[other] == key} << other;
    return alike;
  }

  /// Calls `body(T&)` with the same, undefined value on all threads.
  template <class T, class Body> void with_shared(const Body& body) const {
    T value;
    if (thread_ == 0) board_->shared = &value;
    barrier();
    auto& shared = *static_cast<T*>(board_->shared);
    barrier();
    body(shared);
    barrier();
  }

private:
  struct Board {
    std::array<int, most> values;
    void* shared;
  };

  explicit Threads(Board& board) : board_(&board), thread_(omp_get_thread_num()), n_threads_(omp_get_num_threads()) {}

  void post(int value) const {
    barrier();
    board_->values[thread_] = value;
    barrier();
  }

  Board* board_;
  int thread_;
  int n_threads_;
};

} // namespace driftlane::DRIFTLANE_BACK_END
