#pragma once

#include "core/context.hpp"

#include <driftlane/stage.hpp>

namespace driftlane::DRIFTLANE_BACK_END {

using detail::EngineOf;

/// A stage's engine on this back end. Its source defines it, with `DRIFTLANE_ENGINE`.
template <class Stage> struct EngineMaker {
  static std::unique_ptr<detail::Engine> make(const lib::DeviceContext& device, const Stage::Settings& settings);
};

} // namespace driftlane::DRIFTLANE_BACK_END

/// Ends a stage's source, outside any namespace: `Implementation` is the `EngineOf` that stage.
#define DRIFTLANE_ENGINE(Stage, Implementation)                                                                        \
  namespace driftlane::DRIFTLANE_BACK_END {                                                                            \
  template <>                                                                                                          \
  std::unique_ptr<detail::Engine> EngineMaker<Stage>::make(const lib::DeviceContext& device,                           \
                                                           const Stage::Settings& settings) {                          \
    return std::make_unique<Implementation>(device, settings);                                                         \
  }                                                                                                                    \
  }
