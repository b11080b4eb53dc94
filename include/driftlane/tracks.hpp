#pragma once

#include <driftlane/table.hpp>

#include <array>
#include <cstdint>

namespace driftlane {

/// The covariance of (y, z, snp, tgl, q_pt): its lower triangle, row by row.
using TrackCovariance = std::array<float, 15>;

/// Tracks in ALICE's convention: five parameters at the abscissa `x` of a frame turned by `alpha` about the beam.
struct TrackParameters {
  Column<float> x;     ///< cm
  Column<float> alpha; ///< rad
  Column<float> y;     ///< cm
  Column<float> z;     ///< cm
  Column<float> snp;   ///< Sine of the momentum's azimuth in the track's frame.
  Column<float> tgl;   ///< pz / pT
  Column<float> q_pt;  ///< Charge / pT, in c/GeV.
  Column<TrackCovariance> cov;

  [[nodiscard]] std::size_t size() const { return x.size(); }
  static constexpr std::string_view name = "tracks";
  static constexpr auto columns() {
    using T = TrackParameters;
    return std::tuple{ColumnInfo{"x", &T::x},       ColumnInfo{"alpha", &T::alpha}, ColumnInfo{"y", &T::y},
                      ColumnInfo{"z", &T::z},       ColumnInfo{"snp", &T::snp},     ColumnInfo{"tgl", &T::tgl},
                      ColumnInfo{"q_pt", &T::q_pt}, ColumnInfo{"cov", &T::cov}};
  }
};

/// Tracks that each belong to one collision, as in an ESD or AO2D. They may come in any order.
struct Tracks : TrackParameters {
  Column<std::uint32_t> collision;

  static constexpr auto columns() {
    return std::tuple_cat(TrackParameters::columns(),
                          std::tuple{ColumnInfo{"collision", &Tracks::collision}.rows_of("collisions")});
  }
};

/// Primary vertices.
struct Collisions {
  Column<float> x;        ///< cm
  Column<float> y;        ///< cm
  Column<float> z;        ///< cm
  Column<float> time;     ///< Time bins; needed with `tpc::Tracks`.
  Column<float> bz_tesla; ///< The physical field along +z; needed with `Tracks`.

  [[nodiscard]] std::size_t size() const { return x.size(); }
  static constexpr std::string_view name = "collisions";
  static constexpr auto columns() {
    using T = Collisions;
    return std::tuple{ColumnInfo{"x", &T::x}, ColumnInfo{"y", &T::y}, ColumnInfo{"z", &T::z},
                      ColumnInfo{"time", &T::time}.optional(), ColumnInfo{"bz_tesla", &T::bz_tesla}.optional()};
  }
};

} // namespace driftlane
