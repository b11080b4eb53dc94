#pragma once

// The members of the library's structs that neither `columns()` nor `settings()` declares.

#include "convert.hpp"

#include <driftlane/driftlane.hpp>

namespace driftlane::python {

template <>
inline constexpr auto members<tpc::Conditions> = std::tuple{
    Member{"pad_gains", &tpc::Conditions::pad_gains, "No rows, or a gain for each pad"},
    Member{"field_map", &tpc::Conditions::field_map, "For the tracks' fit; no rows for a uniform field"},
    Member{"distortion_map", &tpc::Conditions::distortion_map, "What to add to a cluster's place"},
    Member{"dead_pads", &tpc::Conditions::dead_pads, "Sector, row and optionally pad of those that give nothing"},
    Member{"detector", &tpc::Conditions::detector, "Points need it; without it, clusters are of ALICE's Run 3"}};

template <>
inline constexpr auto members<tpc::Detector> = std::tuple{
    Member{"rows", &tpc::Detector::rows, "Their radius, and optionally pad_length, pad_width and n_pads"},
    Member{"material", &tpc::Detector::material, "The radius and thickness of cylinders inside the first row"}};

template <>
inline constexpr auto members<tpc::DecodedDigits> =
    std::tuple{Member{"faults", &tpc::DecodedDigits::faults}, Member{"triggers", &tpc::DecodedDigits::triggers}};

template <>
inline constexpr auto members<tpc::FoundClusters> =
    std::tuple{Member{"faults", &tpc::FoundClusters::faults}, Member{"triggers", &tpc::FoundClusters::triggers},
               Member{"labels", &tpc::FoundClusters::labels},
               Member{"n_late_digits", &tpc::FoundClusters::n_late_digits}};

template <>
inline constexpr auto members<tpc::FoundTracks> =
    std::tuple{Member{"outer", &tpc::FoundTracks::outer}, Member{"clusters", &tpc::FoundTracks::clusters},
               Member{"cluster_classes", &tpc::FoundTracks::cluster_classes},
               Member{"skipped_clusters", &tpc::FoundTracks::skipped_clusters},
               Member{"residuals", &tpc::FoundTracks::residuals}};

template <>
inline constexpr auto members<tpc::FoundAttachments> =
    std::tuple{Member{"skipped_clusters", &tpc::FoundAttachments::skipped_clusters},
               Member{"lane_occupancy", &tpc::FoundAttachments::lane_occupancy}};

template <class T>
inline constexpr auto left_out_tracks =
    std::tuple{Member{"skipped_tracks", &T::skipped_tracks}, Member{"n_unassigned_tracks", &T::n_unassigned_tracks}};
template <> inline constexpr auto members<FoundV0s> = left_out_tracks<FoundV0s>;
template <> inline constexpr auto members<FoundCascades> = left_out_tracks<FoundCascades>;

template <>
inline constexpr auto members<pixel::Topology> =
    std::tuple{Member{"layers", &pixel::Topology::layers, "Each layer's modules and charge cut"},
               Member{"errors", &pixel::Topology::errors, "By size, for conditions that bring none of their own"}};

template <>
inline constexpr auto members<pixel::Cabling> = std::tuple{Member{"highest_slot", &pixel::Cabling::highest_slot}};

template <>
inline constexpr auto members<pixel::Gains> = [] {
  using T = pixel::Gains;
  return std::tuple{Member{"codes", &T::codes},
                    Member{"gain_min", &T::gain_min},
                    Member{"gain_step", &T::gain_step},
                    Member{"pedestal_min", &T::pedestal_min},
                    Member{"pedestal_step", &T::pedestal_step},
                    Member{"rows_per_block", &T::rows_per_block},
                    Member{"dead_code", &T::dead_code},
                    Member{"noisy_code", &T::noisy_code},
                    Member{"electrons_per_vcal", &T::electrons_per_vcal},
                    Member{"offset", &T::offset},
                    Member{"layer1_electrons_per_vcal", &T::layer1_electrons_per_vcal},
                    Member{"layer1_offset", &T::layer1_offset}};
}();

template <>
inline constexpr auto members<pixel::BeamSpot> =
    std::tuple{Member{"x", &pixel::BeamSpot::x, "cm"}, Member{"y", &pixel::BeamSpot::y, "cm"},
               Member{"z", &pixel::BeamSpot::z, "cm"}};

template <>
inline constexpr auto members<pixel::Conditions> = [] {
  using T = pixel::Conditions;
  return std::tuple{Member{"feds", &T::feds, "The FEDs to unpack, in this order"},
                    Member{"cabling", &T::cabling, "A row for each slot"},
                    Member{"gains", &T::gains, "A row for each module; if there are none, uniform_gain holds"},
                    Member{"uniform_gain", &T::uniform_gain, "One calibration for all pixels"},
                    Member{"topology", &T::topology, "What is fixed when the detector is built"},
                    Member{"modules", &T::modules, "A row for each module"},
                    Member{"error_bins", &T::error_bins, "CMSSW's errors, 16 rows for each module"},
                    Member{"charge_bins", &T::charge_bins, "Factors on those, 5 rows for each module"},
                    Member{"ladders", &T::ladders, "The barrel's average geometry"},
                    Member{"endcaps", &T::endcaps, "Where the first disks begin"},
                    Member{"barrel_thickness", &T::barrel_thickness, "cm"},
                    Member{"endcap_thickness", &T::endcap_thickness, "cm"},
                    Member{"pitch_x", &T::pitch_x, "cm"},
                    Member{"pitch_y", &T::pitch_y, "cm"},
                    Member{"beam_spot", &T::beam_spot, "The origin of the hits' coordinates"}};
}();

template <>
inline constexpr auto members<pixel::Damage> =
    std::tuple{Member{"errors", &pixel::Damage::errors, "A row for each error word"},
               Member{"fragment_errors", &pixel::Damage::fragment_errors, "Faults in headers and trailers"},
               Member{"skipped_digis", &pixel::Damage::skipped_digis, "Rows of the input that name no pixel"}};

template <>
inline constexpr auto members<pixel::HitIndex> = [] {
  using T = pixel::HitIndex;
  return std::tuple{Member{"events", &T::events, "Each event's first row in the hits, and then their end"},
                    Member{"modules", &T::modules, "For each event: each module's first hit, then the total"},
                    Member{"layers", &T::layers, "The same for the layers"},
                    Member{"by_phi", &T::by_phi, "Each event's hits by layer, then by azimuth"},
                    Member{"phi_bins", &T::phi_bins, "Where each layer's each bin begins in by_phi"},
                    Member{"bins_per_layer", &T::bins_per_layer, "128 or 256"}};
}();

template <> inline constexpr auto members<pixel::Digis> = std::tuple{Member{"n_events", &pixel::Digis::n_events}};

template <>
inline constexpr auto members<pixel::FoundDigis> =
    std::tuple_cat(members<pixel::Digis>, std::tuple{Member{"damage", &pixel::FoundDigis::damage}});

template <>
inline constexpr auto members<pixel::FoundHits> =
    std::tuple{Member{"damage", &pixel::FoundHits::damage}, Member{"index", &pixel::FoundHits::index},
               Member{"ladders", &pixel::FoundHits::ladders}, Member{"endcaps", &pixel::FoundHits::endcaps}};

} // namespace driftlane::python
