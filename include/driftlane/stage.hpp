#pragma once

#include <driftlane/export.hpp>

#include <memory>

namespace driftlane::detail {

/// A stage's implementation on one back end. Not part of the stable API.
class DRIFTLANE_API Engine {
public:
  virtual ~Engine() = default;
};

/// Stages can be moved but not copied. One serves one call at a time; different ones may run at once.
using EnginePointer = std::unique_ptr<Engine>;

} // namespace driftlane::detail
