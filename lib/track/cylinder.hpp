#pragma once

namespace driftlane::lib {

/// A thin layer of matter round the axis.
struct Cylinder {
  float radius;    ///< cm
  float thickness; ///< In radiation lengths.
  float loss;      ///< At minimum ionisation, GeV.
};

} // namespace driftlane::lib
