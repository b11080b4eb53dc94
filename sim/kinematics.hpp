#pragma once

#include <cmath>

namespace driftlane::sim {

/// A position in cm or a momentum in GeV/c; z is along the beam and the field.
struct Vector {
  double x = 0;
  double y = 0;
  double z = 0;
};

constexpr Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
constexpr Vector operator-(Vector a, Vector b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
constexpr Vector operator*(double factor, Vector a) { return {factor * a.x, factor * a.y, factor * a.z}; }
constexpr double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
constexpr Vector cross(Vector a, Vector b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
constexpr double square(double x) { return x * x; }

inline double norm(Vector a) { return std::sqrt(dot(a, a)); }
inline double transverse(Vector a) { return std::sqrt(a.x * a.x + a.y * a.y); }
inline Vector unit(Vector a) { return 1 / norm(a) * a; }
inline Vector from_cylindrical(double r, double azimuth, double z) {
  return {r * std::cos(azimuth), r * std::sin(azimuth), z};
}

/// A point of a particle's path.
struct State {
  Vector position;
  Vector momentum;
};

/// The rate at which the momentum's azimuth changes along the path, in rad/cm.
inline double turn_rate(int charge, double momentum, double bz_tesla) {
  constexpr double gev_per_tesla_cm = 0.00299792458;
  return -charge * gev_per_tesla_cm * bz_tesla / momentum;
}

/// The state `path` cm further along a helix, or along a straight line if `rate` is 0.
inline State advance(const State& state, double rate, double path) {
  const double half_turn = rate * path / 2;
  const double sine = std::sin(half_turn), cosine = std::cos(half_turn);
  const auto turned = [&](Vector p) { return Vector{cosine * p.x - sine * p.y, sine * p.x + cosine * p.y, p.z}; };
  const Vector middle = turned(state.momentum);
  const double chord_over_arc = half_turn == 0 ? 1 : sine / half_turn;
  const Vector chord{chord_over_arc * middle.x, chord_over_arc * middle.y, middle.z};
  return {state.position + path / norm(state.momentum) * chord, turned(middle)};
}

} // namespace driftlane::sim
