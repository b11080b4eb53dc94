#pragma once

#include "app/configuration.hpp"
#include "app/damage.hpp"
#include "app/reco.hpp"
#include "app/tpc_source.hpp"

namespace driftlane::app {

/// The root attribute of a file whose digits came from pages.
inline constexpr const char* digits_are_decoded = "digits_are_decoded";

/// Takes TPC data from one level to a later one, frame by frame.
class TpcChain {
public:
  /// Writes the conditions and the collisions at once, so that a mistake in them shows before the work.
  TpcChain(Run& run, const Configuration& configuration, Level start, Level end,
           std::optional<io::TableReader> collisions);

  /// Writes the tables of every frame, then prints the summary.
  void process(const TpcSource& source);

private:
  [[nodiscard]] bool makes(Level level) const { return start_ < level && level <= end_; }

  void read_collisions(TpcFrame& frame) const;

  void compute(TpcFrame& frame);
  void unpack_pages(TpcFrame& frame);
  void cluster_digits(TpcFrame& frame);
  template <class Compute> auto make(const TpcFrame& frame, Compute stage);

  void write(TpcFrame& frame);

  Run& run_;
  Level start_;
  Level end_;
  tpc::Conditions conditions_;
  bool damage_is_fatal_;
  std::optional<io::TableReader> collision_file_;
  io::FrameRows collision_frames_;

  // They keep their scratch memory from frame to frame.
  tpc::Decoder decode_;
  tpc::ClusterFinder find_clusters_;
  tpc::Tracker find_tracks_;
  V0Finder find_v0s_;

  DamagedPages damaged_pages_;
  SkippedRows skipped_clusters_;
  SkippedRows skipped_tracks_;
  std::size_t n_late_digits_ = 0;
  std::size_t n_frames_without_collisions_ = 0;
};

} // namespace driftlane::app
