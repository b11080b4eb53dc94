#pragma once

#include "app/plan.hpp"

namespace driftlane::app {

/// Input that has been surveyed, and can now be read one part at a time.
struct Parts {
  std::function<std::optional<Part>()> next; ///< It gives at least one.
  std::set<std::uint32_t> frames;            ///< Those with data. Empty if the input has no time frames.
  std::optional<std::size_t> n_events;       ///< Of pixels.
  std::string description;                   ///< For the summary.
  bool bring_kept_tables = false;            ///< Else those are copied beforehand.
};

/// A batch of pixel events ends with the one that takes it past `batch_size` words or digis.
[[nodiscard]] Parts parts_of(const Input& input, const Plan& plan, const Configuration& configuration,
                             std::size_t batch_size);

/// Page files or time-frame files, but no mixture.
[[nodiscard]] Parts page_parts(std::span<const Path> files, const Configuration& configuration,
                               std::optional<std::uint32_t> only_frame = std::nullopt);

/// Writes the tables that the plan keeps, unless the parts bring them.
void copy_kept_tables(const Input& input, const Plan& plan, const Parts& parts, io::TableWriter& output);

} // namespace driftlane::app
