#pragma once

#include <driftlane/device.hpp>
#include <driftlane/settings.hpp>
#include <driftlane/stage.hpp>
#include <driftlane/tpc/conditions.hpp>
#include <driftlane/tpc/tracks.hpp>
#include <driftlane/tracks.hpp>

#include <array>
#include <cstdint>

namespace driftlane {

/// Two-prong decay vertices, ordered by collision, `neg` and `pos`. Lengths in cm, momenta and masses in GeV.
struct V0s {
  Column<std::uint32_t> collision;
  Column<std::uint32_t> neg; ///< The negative daughter's row in the tracks.
  Column<std::uint32_t> pos; ///< The positive daughter's.
  Column<float> x, y, z;
  Column<float> dca;    ///< The daughters' distance, weighted by their errors.
  Column<float> cos_pa; ///< Cosine between the summed momentum and the line from the collision.
  Column<float> chi2;
  Column<float> neg_px, neg_py, neg_pz;
  Column<float> pos_px, pos_py, pos_pz;
  Column<float> mass_k0s, mass_lambda, mass_antilambda;

  [[nodiscard]] std::size_t size() const { return neg.size(); }
  static constexpr std::string_view name = "v0s";
  static constexpr auto columns() {
    using T = V0s;
    return std::tuple{ColumnInfo{"collision", &T::collision}.rows_of("collisions"),
                      ColumnInfo{"neg", &T::neg}.rows_of("tracks"),
                      ColumnInfo{"pos", &T::pos}.rows_of("tracks"),
                      ColumnInfo{"x", &T::x},
                      ColumnInfo{"y", &T::y},
                      ColumnInfo{"z", &T::z},
                      ColumnInfo{"dca", &T::dca},
                      ColumnInfo{"cos_pa", &T::cos_pa},
                      ColumnInfo{"chi2", &T::chi2},
                      ColumnInfo{"neg_px", &T::neg_px},
                      ColumnInfo{"neg_py", &T::neg_py},
                      ColumnInfo{"neg_pz", &T::neg_pz},
                      ColumnInfo{"pos_px", &T::pos_px},
                      ColumnInfo{"pos_py", &T::pos_py},
                      ColumnInfo{"pos_pz", &T::pos_pz},
                      ColumnInfo{"mass_k0s", &T::mass_k0s},
                      ColumnInfo{"mass_lambda", &T::mass_lambda},
                      ColumnInfo{"mass_antilambda", &T::mass_antilambda}};
  }
};

struct FoundV0s : V0s {
  /// Rows of the tracks that could not be used: a value that is not finite, |snp| >= 1, q_pt = 0 or
  /// a variance of y or z that is 0.
  Column<std::uint32_t> skipped_tracks;
};

enum class V0Method : std::uint8_t { aliroot };

struct V0Settings {
  V0Method method = V0Method::aliroot;
  float d_min = 0.05F;
  float dca_max = 1.5F;
  float cos_pa_min = 0.9F;
  float r_min = 0.2F;
  float r_max = 200;
  float chi2_max = 33;

  static constexpr std::string_view section = "v0";
  static constexpr std::array<std::string_view, 1> method_names{"aliroot"};
  static constexpr auto settings() {
    using T = V0Settings;
    return std::tuple{
        SettingInfo{"method", &T::method, method_names,
                    "How a pair is fitted; aliroot is AliV0vertexer's improved mode"},
        SettingInfo{"d_min", &T::d_min, 0, 1000, "Smallest impact parameter of a daughter in xy, cm"},
        SettingInfo{"dca_max", &T::dca_max, 0, 1000, "Largest weighted distance between the daughters, cm"},
        SettingInfo{"cos_pa_min", &T::cos_pa_min, -1, 1,
                    "Smallest cosine of the pointing angle; it loosens below 1.5 GeV/c"},
        SettingInfo{"r_min", &T::r_min, 0, 1000, "Smallest radius of the vertex, cm"},
        SettingInfo{"r_max", &T::r_max, 0, 1000, "Largest radius of the vertex and impact parameter of a daughter, cm"},
        SettingInfo{"chi2_max", &T::chi2_max, 0, 1e9F, "Largest chi2 of the vertex"}};
  }
};

/// Tries every negative track with every positive one of the same collision.
class DRIFTLANE_API V0Finder {
public:
  explicit V0Finder(const Device& device, const V0Settings& settings = {});

  /// The field is each collision's `bz_tesla`.
  FoundV0s operator()(const Tracks& tracks, const Collisions& collisions);

  /// Each track is tried with the collisions that its time allows, shifted in z and transported to
  /// that vertex first. So one pair may give a V0 under several collisions.
  FoundV0s operator()(const tpc::Tracks& tracks, const Collisions& collisions, const tpc::Conditions& conditions);

private:
  detail::EnginePointer engine_;
};

} // namespace driftlane
