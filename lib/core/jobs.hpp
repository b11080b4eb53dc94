#pragma once

// Loops whose elements take different numbers of steps, with full lanes to the end.

#include "core/executor.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// A batch of jobs under way. `State` holds only `Float` and `Int`; `Passing` is what one phase leaves for the next.
template <class State, class Passing> struct JobBatch {
  State state;
  Passing passing;
  Int job;      ///< Its number. An idle lane has a valid one, and a state that was valid once.
  Mask is_busy; ///< The last phase clears it for the jobs that are done.
};

/// The jobs that one thread has under way, in its first slots. Slots are the lanes of a few batches.
template <class State, class Passing> class JobSlots {
public:
  JobSlots(View<Record<State>> states, int begin, int end)
      : states_(states), next_(min(begin + n_slots, end)), end_(end), n_busy_(next_ - begin) {
    for (int i = 0; i < n_batches; ++i) {
      Batch& batch = batches_[i];
      batch.job = min(Lane::iota() + (begin + i * Lane::width), end - 1);
      batch.state = gather_record<State>(states, batch.job);
    }
  }

  [[nodiscard]] bool is_empty() const { return n_busy_ == 0; }

  template <class Common, class... Phases> void step(const Common& common, const Phases&... phases) {
    for_batches([&](Batch& batch, Int slot) { batch.is_busy = slot < n_busy_; });
    (for_batches([&](Batch& batch, Int /*slot*/) { phases(common, batch); }), ...);
    std::array<int, n_slots> done;
    int n_done = 0;
    for_batches([&](Batch& batch, Int slot) {
      Lane::each_lane(slot < n_busy_ && !batch.is_busy, [&](int own) { done[wrapped(n_done++)] = own; }, slot);
    });
    while (n_done > 0) replace(done[wrapped(--n_done)]); // From the top, so that the last slot's job is not done.
  }

private:
  using Batch = JobBatch<State, Passing>;
  static constexpr int n_batches = BackEnd::batches_under_way, n_slots = n_batches * Lane::width;

  /// With one slot this is a constant, and so a GPU keeps the state in registers.
  static int wrapped(int slot) { return slot & (n_slots - 1); }

  template <class Body> void for_batches(const Body& body) {
    for (int i = 0; i < n_batches && i * Lane::width < n_busy_; ++i) body(batches_[i], Lane::iota() + i * Lane::width);
  }

  /// One word of a member of the batches, in one slot.
  template <class Member> std::byte* address(Member Batch::* member, int slot, int word) {
    const auto own = static_cast<unsigned>(wrapped(slot));
    return reinterpret_cast<std::byte*>(&(batches_[own / Lane::width].*member)) +
           sizeof(int) * (word * Lane::width + own % Lane::width);
  }

  static void copy_word(void* to, const void* from) { __builtin_memcpy(to, from, sizeof(int)); }

  /// The next job takes the place of one that is done; when there is none, the job in the last slot does.
  void replace(int slot) {
    const auto each_word = [](const auto& body) { unroll<n_words<State>>(body); };
    int job = 0;
    copy_word(&job, address(&Batch::job, slot, 0));
    each_word([&, &record = states_[job]](auto i) { copy_word(&record[i], address(&Batch::state, slot, i)); });
    if (n_slots > 1 && next_ < end_) {
      job = next_++;
      each_word([&, &record = states_[job]](auto i) { copy_word(address(&Batch::state, slot, i), &record[i]); });
      copy_word(address(&Batch::job, slot, 0), &job);
    } else if (const int last = --n_busy_; n_slots > 1 && last != slot) {
      each_word([&](auto i) { copy_word(address(&Batch::state, slot, i), address(&Batch::state, last, i)); });
      copy_word(address(&Batch::job, slot, 0), address(&Batch::job, last, 0));
    }
  }

  std::array<Batch, n_batches> batches_;
  View<Record<State>> states_;
  int next_, end_, n_busy_;
};

/// Takes each job's state through steps until it is done, and leaves it where it was. A step calls each
/// `phase(common, JobBatch&)` in turn. On a CPU a lane that is done takes the next job at once. Each phase runs on
/// several batches before the next does, so that one's waits for memory and for long chains of arithmetic overlap the
/// others'.
template <class State, class Passing, class Common, class... Phases>
void run_jobs(Executor& executor, const Buffer<Record<State>>& states, const Common& common, const Phases&... phases) {
  const int most = states.count().most(), per_queue = executor.jobs_per_queue(most);
  executor.for_each(
      (most + per_queue - 1) / per_queue, [=, n = states.count().for_kernel(), states = states.view()](int queue) {
        if (queue * per_queue >= n.value()) return;
        JobSlots<State, Passing> slots(states, queue * per_queue, min((queue + 1) * per_queue, n.value()));
        while (!slots.is_empty()) slots.step(common, phases...);
      });
}

/// The states of `n` jobs, from `start(Int job)`.
template <class Start> auto make_jobs(Executor& executor, const Count& n, const Start& start) {
  auto states = executor.allocate<Record<decltype(start(Int{}))>>(n);
  executor.for_lanes(
      n, [start, to = states.view()](Lanes at) { scatter_record(to, at.index(), start(at.safe_index()), at.active()); },
      Work::medium);
  return states;
}

/// Calls `body(Lanes, const State&)` for the states of jobs.
template <class State, class Body>
void for_jobs(Executor& executor, const Buffer<Record<State>>& states, const Body& body) {
  executor.for_lanes(
      states.count(), [body, from = states.view()](Lanes at) { body(at, gather_record<State>(from, at.safe_index())); },
      Work::medium);
}

} // namespace driftlane::DRIFTLANE_BACK_END
