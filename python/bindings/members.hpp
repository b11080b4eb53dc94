#pragma once

// The members of the conditions that are no settings.

#include "convert.hpp"

#include <driftlane/driftlane.hpp>

namespace driftlane::python {

template <>
inline constexpr auto members<tpc::Conditions> = std::tuple{
    MemberInfo{"pad_gains", &tpc::Conditions::pad_gains, "No rows, or a gain for each pad"},
    MemberInfo{"field_map", &tpc::Conditions::field_map, "For the tracks' fit; no rows for a uniform field"},
    MemberInfo{"distortion_map", &tpc::Conditions::distortion_map, "What to add to a cluster's place"},
    MemberInfo{"dead_pads", &tpc::Conditions::dead_pads, "Sector, row and optionally pad of those that give nothing"},
    MemberInfo{"detector", &tpc::Conditions::detector, "Points need it; without it, clusters are of ALICE's Run 3"}};

template <>
inline constexpr auto members<tpc::Recording> = std::tuple{MemberInfo{"since", &tpc::Recording::since, "Time bins"},
                                                           MemberInfo{"until", &tpc::Recording::until, "Likewise"}};

template <>
inline constexpr auto members<tpc::Detector> = std::tuple{
    MemberInfo{"rows", &tpc::Detector::rows, "Their radius, and optionally pad_length, pad_width and n_pads"},
    MemberInfo{"material", &tpc::Detector::material, "The radius and thickness of cylinders inside the first row"}};

template <>
inline constexpr auto members<pixel::Topology> =
    std::tuple{MemberInfo{"layers", &pixel::Topology::layers, "Each layer's modules and charge cut"},
               MemberInfo{"errors", &pixel::Topology::errors, "By size, for conditions that bring none of their own"}};

template <>
inline constexpr auto members<pixel::Cabling> = std::tuple{MemberInfo{"highest_slot", &pixel::Cabling::highest_slot}};

template <>
inline constexpr auto members<pixel::Gains> = [] {
  using T = pixel::Gains;
  return std::tuple{MemberInfo{"codes", &T::codes},
                    MemberInfo{"gain_min", &T::gain_min},
                    MemberInfo{"gain_step", &T::gain_step},
                    MemberInfo{"pedestal_min", &T::pedestal_min},
                    MemberInfo{"pedestal_step", &T::pedestal_step},
                    MemberInfo{"rows_per_block", &T::rows_per_block},
                    MemberInfo{"dead_code", &T::dead_code},
                    MemberInfo{"noisy_code", &T::noisy_code},
                    MemberInfo{"electrons_per_vcal", &T::electrons_per_vcal},
                    MemberInfo{"offset", &T::offset},
                    MemberInfo{"layer1_electrons_per_vcal", &T::layer1_electrons_per_vcal},
                    MemberInfo{"layer1_offset", &T::layer1_offset}};
}();

template <>
inline constexpr auto members<pixel::BeamSpot> =
    std::tuple{MemberInfo{"x", &pixel::BeamSpot::x, "cm"}, MemberInfo{"y", &pixel::BeamSpot::y, "cm"},
               MemberInfo{"z", &pixel::BeamSpot::z, "cm"}};

template <>
inline constexpr auto members<pixel::Conditions> = [] {
  using T = pixel::Conditions;
  return std::tuple{
      MemberInfo{"feds", &T::feds, "The FEDs to unpack, in this order"},
      MemberInfo{"cabling", &T::cabling, "A row for each slot"},
      MemberInfo{"gains", &T::gains, "A row for each module; if there are none, uniform_gain holds"},
      MemberInfo{"uniform_gain", &T::uniform_gain, "One calibration for all pixels"},
      MemberInfo{"topology", &T::topology, "What is fixed when the detector is built"},
      MemberInfo{"modules", &T::modules, "A row for each module"},
      MemberInfo{"error_bins", &T::error_bins, "CMSSW's errors, 16 rows for each module"},
      MemberInfo{"charge_bins", &T::charge_bins, "Factors on those, 5 rows for each module"},
      MemberInfo{"ladders", &T::ladders, "The barrel's average geometry"},
      MemberInfo{"endcaps", &T::endcaps, "Where the first disks begin"},
      MemberInfo{"barrel_thickness", &T::barrel_thickness, "cm"},
      MemberInfo{"endcap_thickness", &T::endcap_thickness, "cm"},
      MemberInfo{"pitch_x", &T::pitch_x, "cm"},
      MemberInfo{"pitch_y", &T::pitch_y, "cm"},
      MemberInfo{"beam_spot", &T::beam_spot, "The origin of the hits' coordinates"},
      MemberInfo{"bz_tesla", &T::bz_tesla, "The field along +z, which tracks need; None if it is not stated"},
      MemberInfo{"material", &T::material, "What scatters a track"},
      MemberInfo{"dead_modules", &T::dead_modules, "Those that give no hits"},
      MemberInfo{"layer_pairs", &T::layer_pairs,
                 "Where a track's two outermost hits may lie; by default, from the geometry"}};
}();

} // namespace driftlane::python
