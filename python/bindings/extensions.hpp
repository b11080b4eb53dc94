#pragma once

#include "app/extensions.hpp"
#include "convert.hpp"

namespace driftlane::python {

/// Passes each request on to `driftlane._extensions`. It may be used with the GIL or without.
[[nodiscard]] const app::Extensions& extensions();

[[nodiscard]] io::Attributes attributes_from(nb::handle source);
[[nodiscard]] nb::dict attributes_to_python(const io::Attributes& attributes);

} // namespace driftlane::python
