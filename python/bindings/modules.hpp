#pragma once

#include "members.hpp"

namespace driftlane::python {

void bind_tpc(nb::module_ scope);
void bind_pixel(nb::module_ scope);
void bind_sim(nb::module_ scope);
/// They come after the conditions, whose names their signatures have.
void bind_stages(const nb::module_& scope);
void bind_files(nb::module_ scope);

/// A list of events, each a list of (FED, bytes).
using EventsOut = Typed<nb::detail::const_name("list[list[tuple[int, bytes]]]")>;
[[nodiscard]] EventsOut events_to_python(std::span<const pixel::RawEvent> events);

} // namespace driftlane::python
