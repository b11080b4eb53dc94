#pragma once

#include "app/conditions.hpp"

namespace driftlane::app {

/// Holds the drift velocity that the tracks tell against that of the conditions.
class DriftCheck {
public:
  DriftCheck(const Input& input, const RunConditions& conditions) : input_(input), conditions_(conditions) {}

  /// Throws as soon as a velocity that nobody stated is clearly wrong.
  void add(const Part& part);
  /// Prints the velocity, and warns if a stated one is clearly wrong.
  void report() const;

private:
  /// A weighted mean of frames.
  struct Measurement {
    double weight = 0, measured = 0, used = 0; ///< The velocities are sums, times the weights.
    double least_error = 1;                    ///< Frames share much of their error, so the best one sets it.

    void add(const tpc::DriftVelocity& velocity, float with);
    [[nodiscard]] bool is_clearly_off() const;
    [[nodiscard]] std::string text() const;
  };

  const Input& input_;
  const RunConditions& conditions_;
  Measurement all_;
  std::optional<std::pair<std::uint32_t, Measurement>> first_off_; // A frame that is wrong on its own.
};

} // namespace driftlane::app
