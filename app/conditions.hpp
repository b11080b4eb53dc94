#pragma once

#include "app/input.hpp"
#include "app/steps.hpp"
#include "io/conditions.hpp"

namespace driftlane::app {

/// The root attributes that count a file's pixel events, and say that its digits came from pages.
inline constexpr const char *n_events_attribute = "n_events", *digits_are_decoded = "digits_are_decoded";

/// A run's settings and conditions, gathered from all their sources, beside those that its input was made with.
struct RunConditions : Setup {
  explicit RunConditions(const Input& input);

  /// Throws unless a field is stated, and those that are agree.
  void require_field(const Input& input) const;

  [[nodiscard]] bool states_drift() const;

  /// For the output. Unless they `are_used`, the TPC's defaults are left out: nothing was made with them.
  [[nodiscard]] io::StoredConditions to_store(bool are_used) const;

  /// For the summary. `is_continuous` readout has a drift velocity.
  [[nodiscard]] std::string describe(bool is_continuous) const;

  bool are_of_pixels;
  Configuration record;             ///< What the input says of how it was made.
  std::vector<std::string> changed; ///< The conditions that are not those of the input's tables, as files name them.
  std::set<std::string> stated;     ///< Those of the TPC's settings that come from the user or a file.
};

/// What a file's attribute `settings` says, as far as this version knows those settings.
[[nodiscard]] Configuration record_of(const io::TableReader& file);
/// Whether `reco` wrote it, and so may replace it.
[[nodiscard]] bool is_output_of_reco(const io::TableReader& file);

} // namespace driftlane::app
