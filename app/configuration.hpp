#pragma once

#include "app/commands.hpp"
#include "app/page_settings.hpp"
#include "app/pixel_settings.hpp"
#include "sim/pixel.hpp"
#include "sim/tpc.hpp"

#include <driftlane/driftlane.hpp>

#include <set>
#include <string>
#include <tuple>

namespace driftlane::app {

/// Every section of settings. Their names, ranges and meanings come from their declarations.
class Configuration {
public:
  /// From the TOML that a file records. What this version does not know or allow is passed over.
  [[nodiscard]] static Configuration from_record(const std::string& toml);

  template <Settings T> [[nodiscard]] T& get() { return std::get<T>(sections_); }
  template <Settings T> [[nodiscard]] const T& get() const {
    if constexpr (std::same_as<T, NoSettings>) { // Any number of stages may have these.
      static constexpr NoSettings none;
      return none;
    } else {
      return std::get<T>(sections_);
    }
  }

  /// Applies the preset, the TOML file, then the assignments. The detector's settings go to that of the conditions.
  void apply(const SettingOptions& options);
  /// Takes from `record` those settings of a section that were not given.
  void fall_back_on(const Configuration& record, std::string_view section);

  /// Whether the user or the record has set this key.
  [[nodiscard]] bool is_given(std::string_view key) const { return given_.contains(key); }
  [[nodiscard]] bool has_given(std::string_view section) const;
  /// The first given setting of a section, or the one key, whose value is not `before`'s, as "v0.r_max = 200, not 90".
  [[nodiscard]] std::optional<std::string> change_from(const Configuration& before,
                                                       std::string_view section_or_key) const;

  /// All sections as commented TOML, which `apply` reads back to the same bits. Settings that by default follow the
  /// input are commented out, unless they were given.
  [[nodiscard]] std::string commented_toml() const;
  /// The values of some sections as plain TOML.
  [[nodiscard]] std::string toml(const std::vector<std::string_view>& wanted, bool only_given = false) const;

private:
  template <class... S>
  static auto sections_of(std::tuple<S...>)
      -> std::tuple<tpc::Conditions, tpc::Detector, PageSettings, typename S::Settings..., PixelConditionSettings,
                    tpc::EncoderSettings, sim::TpcSettings, sim::PixelSettings>;

  decltype(sections_of(std::declval<Stages>())) sections_;
  std::set<std::string, std::less<>> given_;
};

} // namespace driftlane::app
