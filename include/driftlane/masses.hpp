#pragma once

/// In GeV.
namespace driftlane::mass {

inline constexpr float electron = 0.000510999F;
inline constexpr float muon = 0.10565838F;
inline constexpr float pion = 0.13957039F;
inline constexpr float kaon = 0.493677F;
inline constexpr float k0s = 0.497611F;
inline constexpr float proton = 0.93827209F;
inline constexpr float lambda = 1.11568F; ///< As AliCascadeVertexer has it.
inline constexpr float xi = 1.32171F;
inline constexpr float omega = 1.67245F;
inline constexpr float deuteron = 1.8756129F;
inline constexpr float triton = 2.8089211F;
inline constexpr float helium3 = 2.8083916F;

} // namespace driftlane::mass
