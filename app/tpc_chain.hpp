#pragma once

#include "app/configuration.hpp"
#include "app/damage.hpp"
#include "app/reco.hpp"
#include "app/tpc_source.hpp"
#include "app/tpc_worker.hpp"

namespace driftlane::app {

/// The root attribute of a file whose digits came from pages.
inline constexpr const char* digits_are_decoded = "digits_are_decoded";

/// Takes TPC data from one level to a later one, frame by frame.
class TpcChain {
public:
  /// Writes the conditions and the collisions at once, so that a mistake in them shows before the work.
  TpcChain(Run& run, const Configuration& configuration, Levels levels, std::optional<io::TableReader> collisions);

  /// Writes the tables of every frame, then prints the summary.
  void process(const TpcSource& source);

private:
  [[nodiscard]] bool needs_collisions() const { return levels_.end >= Level::v0s; }
  [[nodiscard]] bool finds_collisions() const { return needs_collisions() && !collision_file_; }

  void read_collisions(TpcFrame& frame) const;
  void write(TpcFrame& frame);

  Run& run_;
  Levels levels_;
  tpc::Conditions conditions_;
  std::optional<io::TableReader> collision_file_;
  io::FrameRows collision_frames_;
  std::vector<TpcWorker> workers_;

  DamagedPages damaged_pages_;
  SkippedRows skipped_clusters_;
  SkippedRows skipped_tracks_;
  std::size_t n_late_digits_ = 0;
  std::size_t n_frames_without_collisions_ = 0;
};

} // namespace driftlane::app
