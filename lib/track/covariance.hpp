#pragma once

#include "core/math.hpp"

namespace driftlane::DRIFTLANE_BACK_END::track {

/// A track's five parameters: an offset across it in xy, z, its azimuth (or the sine of that), tgl and q/pT.
struct Parameter {
  static constexpr int y = 0, z = 1, phi = 2, tgl = 3, q_pt = 4;
  static constexpr int count = 5;
};

/// Over a short step, the errors in the bending plane (y, phi, q/pT) hardly mix with those in z and tgl. A filter that
/// only has to find hits keeps the two `apart`, and so carries 9 covariances in place of 15.
enum class Planes : std::uint8_t { coupled, apart };

constexpr bool are_coupled(Planes planes, int i, int j) { return planes == Planes::coupled || i % 2 == j % 2; }

struct Covariance {
  std::array<Float, 15> lower; ///< The lower triangle, row by row.

  static constexpr int index(int i, int j) { return i >= j ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i; }
  [[nodiscard]] Float operator()(int i, int j) const { return lower[index(i, j)]; }
  Float& operator()(int i, int j) { return lower[index(i, j)]; }

  /// Calls `body(i, j)` for the lower triangle, as constants.
  template <Planes P = Planes::coupled, class Body> static void for_elements(const Body& body) {
    unroll<Parameter::count>([&](auto i) {
      unroll<i + 1>([&](auto j) {
        if constexpr (are_coupled(P, i, j)) body(i, j);
      });
    });
  }

  [[nodiscard]] Covariance with_planes_apart() const {
    Covariance result;
    for_elements(
        [&](auto i, auto j) { result(i, j) = are_coupled(Planes::apart, i, j) ? (*this)(i, j) : Float(0.0F); });
    return result;
  }

  static Covariance diagonal(const std::array<Float, Parameter::count>& variances) {
    Covariance result;
    for_elements([&](auto i, auto j) { result(i, j) = i == j ? variances[i] : Float(0.0F); });
    return result;
  }

  /// The covariance of the parameters, each multiplied by its factor.
  [[nodiscard]] Covariance scaled(const std::array<Float, Parameter::count>& factors) const {
    Covariance result;
    for_elements([&](auto i, auto j) { result(i, j) = (*this)(i, j) * (factors[i] * factors[j]); });
    return result;
  }
};

/// Entries of a Jacobian that cost no arithmetic.
inline constexpr struct Zero {
} zero;
inline constexpr struct One {
} one;

inline Zero plus_product(Zero /*sum*/, Zero /*entry*/, Float /*x*/) { return zero; }
inline Float plus_product(Zero /*sum*/, One /*entry*/, Float x) { return x; }
inline Float plus_product(Zero /*sum*/, Float entry, Float x) { return entry * x; }
inline Float plus_product(Float sum, Zero /*entry*/, Float /*x*/) { return sum; }
inline Float plus_product(Float sum, One /*entry*/, Float x) { return sum + x; }
inline Float plus_product(Float sum, Float entry, Float x) { return fma(entry, x, sum); }

/// A row of a Jacobian; each entry is a `Float`, `zero` or `one`.
template <class A, class B, class C, class D, class E> struct Derivatives {
  A by_y;
  B by_z;
  C by_phi;
  D by_tgl;
  E by_q_pt;

  /// The product with the column `x(i)`.
  template <class Vector> [[nodiscard]] Float times(const Vector& x) const {
    const auto position = plus_product(plus_product(zero, by_z, x(1)), by_y, x(0));
    return plus_product(plus_product(plus_product(position, by_phi, x(2)), by_tgl, x(3)), by_q_pt, x(4));
  }
};
template <class A, class B, class C, class D, class E> Derivatives(A, B, C, D, E) -> Derivatives<A, B, C, D, E>;

/// J C J^T, for the rows of J that give the new y, z and phi. No transport changes tgl or q/pT.
template <Planes P = Planes::coupled, class Y, class Z, class Phi>
Covariance transformed(const Covariance& cov, const Y& y, const Z& z, const Phi& phi) {
  const std::tuple rows{y, z, phi, Derivatives{zero, zero, zero, one, zero}, Derivatives{zero, zero, zero, zero, one}};
  std::array<std::array<Float, Parameter::count>, Parameter::count> half;
  unroll<Parameter::count>([&](auto i) {
    unroll<Parameter::count>([&](auto j) { half[i][j] = std::get<i>(rows).times([&](int k) { return cov(k, j); }); });
  });
  Covariance result = cov;
  Covariance::for_elements<P>(
      [&](auto i, auto j) { result(i, j) = std::get<j>(rows).times([&](int k) { return half[i][k]; }); });
  return result;
}

} // namespace driftlane::DRIFTLANE_BACK_END::track
