#pragma once

#include "app/commands.hpp"
#include "app/page_settings.hpp"
#include "sim/pixel.hpp"
#include "sim/tpc.hpp"

#include <driftlane/driftlane.hpp>

#include <string>
#include <tuple>

namespace driftlane::app {

/// Every section of settings. Their names, ranges and meanings come from their declarations.
class Configuration {
public:
  template <Settings T> [[nodiscard]] T& get() { return std::get<T>(sections_); }
  template <Settings T> [[nodiscard]] const T& get() const { return std::get<T>(sections_); }

  /// Applies the preset, the TOML file, then the assignments. The detector's settings go to that of the conditions.
  void apply(const SettingOptions& options);

  /// All sections as commented TOML, which `apply` reads back to the same bits.
  [[nodiscard]] std::string commented_toml() const;

  /// The values of some sections as plain TOML.
  template <Settings... T> [[nodiscard]] std::string toml() const { return toml_of({T::section...}); }

private:
  [[nodiscard]] std::string toml_of(std::initializer_list<std::string_view> wanted) const;

  std::tuple<tpc::Conditions, tpc::Detector, PageSettings, tpc::ClusterSettings, tpc::TrackerSettings,
             tpc::CollisionSettings, V0Settings, CascadeSettings, pixel::HitSettings, tpc::EncoderSettings,
             sim::TpcSettings, sim::PixelSettings>
      sections_;
};

} // namespace driftlane::app
