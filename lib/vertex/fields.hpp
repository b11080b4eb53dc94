#pragma once

#include "core/primitives.hpp"

#include <driftlane/tracks.hpp>

#include <cmath>
#include <sstream>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// The field for each row of `table`. Throws for one that cannot be in tesla.
inline View<const float> read_fields(Executor& executor, const Column<float>& bz_tesla, std::string_view table) {
  const auto fields = executor.input(bz_tesla);
  const auto row = find_first(executor, static_cast<int>(bz_tesla.size()),
                              [=](Lanes at) { return !(abs(at.load(fields)) < strongest_field); });
  if (!row) return fields;
  std::ostringstream text;
  text << "the field of " << table << " row " << *row;
  if (const float value = bz_tesla[*row]; std::isfinite(value)) {
    text << " is " << value << ", which is a mistake of units: " << value << " kilogauss are " << value / 10
         << " tesla";
  } else {
    text << " must be finite";
  }
  throw InputError(text.str());
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
