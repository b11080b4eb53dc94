#pragma once

#include <driftlane/table.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

namespace driftlane {

/// The covariance of (y, z, snp, tgl, q_pt): its lower triangle, row by row.
using TrackCovariance = std::array<float, 15>;

namespace detail {

template <class T> constexpr auto parameter_columns() {
  return std::tuple{ColumnInfo{"x", &T::x},       ColumnInfo{"alpha", &T::alpha}, ColumnInfo{"y", &T::y},
                    ColumnInfo{"z", &T::z},       ColumnInfo{"snp", &T::snp},     ColumnInfo{"tgl", &T::tgl},
                    ColumnInfo{"q_pt", &T::q_pt}, ColumnInfo{"cov", &T::cov}};
}

} // namespace detail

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
  static constexpr auto columns() { return detail::parameter_columns<TrackParameters>(); }
};

/// A view of an array of structs that hold tracks, such as AliExternalTrackParam or TrackParCov. The pointers are to
/// the members of the first one.
template <std::floating_point Real> struct StridedTracks {
  std::size_t size;
  std::size_t stride; ///< Bytes from one track to the next.
  const Real* x;
  const Real* alpha;
  const Real* parameters; ///< y, z, snp, tgl and q_pt.
  const Real* cov;        ///< As `TrackCovariance`.

  /// Reads the tracks into columns, which do not refer to the structs.
  operator TrackParameters() const {
    const auto value = [this](const Real* first, std::size_t row) {
      Real number = 0;
      std::memcpy(&number, reinterpret_cast<const std::byte*>(first) + row * stride, sizeof number);
      return static_cast<float>(number);
    };
    const auto column = [&](const Real* first, std::size_t offset = 0) {
      std::vector<float> values(size);
      for (std::size_t row = 0; row < size; ++row) values[row] = value(first + offset, row);
      return values;
    };
    std::vector<TrackCovariance> covariances(size);
    for (std::size_t row = 0; row < size; ++row) {
      for (std::size_t i = 0; i < covariances[row].size(); ++i) covariances[row][i] = value(cov + i, row);
    }
    return {column(x),
            column(alpha),
            column(parameters),
            column(parameters, 1),
            column(parameters, 2),
            column(parameters, 3),
            column(parameters, 4),
            std::move(covariances)};
  }
};

/// Tracks that know their collision, as in an ESD or AO2D. They may come in any order.
///
/// Name the columns, as in `Tracks{.x = ..., .collision = ...}`, or write `Tracks{parameters, collision}` with
/// `StridedTracks` or any table of `TrackParameters`. Those are no base class, whose members designators cannot name.
struct Tracks {
  static constexpr std::int32_t no_collision = -1;

  // NOLINTBEGIN(readability-redundant-member-init,performance-move-const-arg): any member may be left out.
  TrackParameters given{};                ///< Only for construction: the columns take it over, and leave it empty.
  Column<std::int32_t> given_collision{}; ///< Likewise.

  Column<float> x = std::move(given.x);
  Column<float> alpha = std::move(given.alpha);
  Column<float> y = std::move(given.y);
  Column<float> z = std::move(given.z);
  Column<float> snp = std::move(given.snp);
  Column<float> tgl = std::move(given.tgl);
  Column<float> q_pt = std::move(given.q_pt);
  Column<TrackCovariance> cov = std::move(given.cov);
  Column<std::int32_t> collision = std::move(given_collision);
  // In continuous readout a track may fit several collisions: those next to its own in their table, as far as their
  // `time_ns` lie in this range about its own one's. Its z holds for its own, and moves with the time for the others.
  Column<float> earliest_ns{}, latest_ns{};
  Column<float> drift_cm_per_ns{};    ///< Negative on side C; 0 unless only the TPC has seen the track.
  Column<std::int32_t> mc_particle{}; ///< A row of the particles, or -1.
  // NOLINTEND(readability-redundant-member-init,performance-move-const-arg)

  operator TrackParameters() const { return {x, alpha, y, z, snp, tgl, q_pt, cov}; }

  [[nodiscard]] std::size_t size() const { return x.size(); }
  static constexpr std::string_view name = TrackParameters::name;
  static constexpr auto columns() {
    using T = Tracks;
    return std::tuple_cat(detail::parameter_columns<T>(),
                          std::tuple{ColumnInfo{"collision", &T::collision}.rows_of("collisions"),
                                     ColumnInfo{"earliest_ns", &T::earliest_ns}.optional(),
                                     ColumnInfo{"latest_ns", &T::latest_ns}.optional(),
                                     ColumnInfo{"drift_cm_per_ns", &T::drift_cm_per_ns}.optional(),
                                     ColumnInfo{"mc_particle", &T::mc_particle}.labels().optional()});
  }
};

/// What decays need of the simulated particles that labels name.
struct Ancestry {
  static constexpr std::int32_t no_mother = -1;

  Column<std::int32_t> pdg;
  Column<std::int32_t> mother;

  [[nodiscard]] std::size_t size() const { return pdg.size(); }
  static constexpr std::string_view name = "particles";
  static constexpr auto columns() {
    return std::tuple{ColumnInfo{"pdg", &Ancestry::pdg}, ColumnInfo{"mother", &Ancestry::mother}.rows_of("particles")};
  }
};

/// The covariance of a point: xx, yx, yy, zx, zy, zz, in cm^2.
using PointCovariance = std::array<float, 6>;

/// Tesla. No tracker's magnet reaches it, so a field beyond it is taken to be in kilogauss, and refused.
inline constexpr float strongest_field = 4.5F;

/// Primary vertices.
struct Collisions {
  Column<float> x;             ///< cm
  Column<float> y;             ///< cm
  Column<float> z;             ///< cm
  Column<float> time;          ///< Time bins; needed with `tpc::Tracks`.
  Column<float> bz_tesla;      ///< The physical field along +z; needed with `Tracks`.
  Column<std::uint32_t> event; ///< Needed with tracks that have one.
  // A fitted vertex has these too, and in continuous readout the last two.
  Column<PointCovariance> cov;
  Column<std::uint32_t> n_tracks; ///< Those that point to it.
  Column<float> chi2;             ///< Theirs, for two measurements each.
  Column<float> sigma_time;       ///< Time bins.
  Column<std::uint8_t> is_cut;    ///< 1 if some of its charge may have arrived outside the tracks' recording.
  Column<std::uint64_t> time_ns;  ///< From any origin; needed with `Tracks` that have times.

  [[nodiscard]] std::size_t size() const { return x.size(); }
  static constexpr std::string_view name = "collisions";
  static constexpr auto columns() {
    using T = Collisions;
    return std::tuple{ColumnInfo{"x", &T::x},
                      ColumnInfo{"y", &T::y},
                      ColumnInfo{"z", &T::z},
                      ColumnInfo{"time", &T::time}.optional(),
                      ColumnInfo{"bz_tesla", &T::bz_tesla}.optional(),
                      ColumnInfo{"event", &T::event}.optional(),
                      ColumnInfo{"cov", &T::cov}.optional(),
                      ColumnInfo{"n_tracks", &T::n_tracks}.optional(),
                      ColumnInfo{"chi2", &T::chi2}.optional(),
                      ColumnInfo{"sigma_time", &T::sigma_time}.optional(),
                      ColumnInfo{"is_cut", &T::is_cut}.optional(),
                      ColumnInfo{"time_ns", &T::time_ns}.optional()};
  }
};

} // namespace driftlane
