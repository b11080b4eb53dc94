#pragma once

#include "app/parts.hpp"

namespace driftlane::app {

/// What a time frame has to do with its neighbours. Where frames follow each other, `tpc::Splicer` moves the last
/// clusters of each to the next, and collisions that were given go with them.
class Stream {
public:
  Stream(const Input& input, const Plan& plan, const Parts& parts, const Device& device);

  /// Of the tables that the plan keeps, those that it does not write itself, in other frames.
  [[nodiscard]] std::vector<io::Choice> unchanged_tables() const;

  /// For each part in order, as it is read.
  void admit(Part& part);
  /// For each part before it is tracked, on any thread. It waits until the part before has passed, and gives the
  /// seconds that splicing took.
  double pass(Part& part, const tpc::Conditions& conditions);
  void finish(io::TableWriter& output) const;

private:
  /// A time in the stream: the first of some frames that follow each other, and the time bins since its start.
  using Moment = std::pair<std::uint32_t, double>;
  struct Span {
    Moment start; ///< Of its first bin.
    float n_bins;
  };

  [[nodiscard]] Moment moment(std::uint32_t frame, double time) const;
  void read_collisions();
  void splice(tpc::Splicer& splicer, Part& part, const tpc::Conditions& conditions);
  void give_collisions(const io::AnyTable& all, Part& part);

  const Input& input_;
  const Plan& plan_;
  const Parts& parts_;
  std::map<std::uint32_t, Span> spans_; // Of the frames.
  std::shared_future<void> last_turn_;

  std::optional<tpc::Splicer> splicer_;
  io::AnyTable held_columns_; // The user's own, of the clusters that the splicer holds.
  float next_since_ = -tpc::Recording::endless;
  std::uint32_t orbits_before_ = 0;

  std::optional<io::AnyTable> collisions_; // All that were given, by time.
  std::vector<Moment> moments_;            // Theirs.
  std::vector<std::uint32_t> frames_;      // With `times_`, where they are now.
  std::vector<float> times_;
  bool are_reordered_ = false;
  io::RowRange latest_collisions_;
};

} // namespace driftlane::app
