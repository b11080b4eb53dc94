#pragma once

#include "sim/kinematics.hpp"
#include "sim/random.hpp"

#include <vector>

namespace driftlane::sim {

/// PDG codes; an antiparticle has the negated one.
namespace pdg {

inline constexpr int electron = 11;
inline constexpr int muon = 13;
inline constexpr int photon = 22;
inline constexpr int pion = 211;
inline constexpr int k0s = 310;
inline constexpr int kaon = 321;
inline constexpr int proton = 2212;
inline constexpr int lambda = 3122;
inline constexpr int xi = 3312;
inline constexpr int omega = 3334;

} // namespace pdg

struct Particle {
  int pdg = 0;
  State state;

  [[nodiscard]] int charge() const;
  [[nodiscard]] double mass() const; ///< GeV
  /// The mean path before it decays, in cm; infinite if it is stable.
  [[nodiscard]] double decay_length() const;
};

/// The particles of one collision at `vertex`, flat in pseudorapidity up to `max_eta`. `multiplicity` is the mean
/// number of charged ones per unit of it; `strangeness` scales the yields of K0S and the hyperons.
std::vector<Particle> collide(Vector vertex, double multiplicity, double max_eta, double strangeness, Random& random);

/// The daughters that can lead to tracks; neutrinos, neutrons and neutral pions are left out.
std::vector<Particle> decay(const Particle& mother, Random& random);

/// The electron and the positron, both along the photon.
std::vector<Particle> convert(const Particle& photon, Random& random);

} // namespace driftlane::sim
