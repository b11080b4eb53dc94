#pragma once

#include "app/commands.hpp"

#include <driftlane/tpc/pages.hpp>

#include <cstdint>
#include <span>

namespace driftlane::app {

enum class InputKind : std::uint8_t { pages, time_frames, tables, pixel_folder };

/// Told from the content. Pages have no signature, so they are whatever is none of the others.
[[nodiscard]] InputKind kind_of(const Path& input);

/// Runs `action`, and puts the file's name in front of the library's complaints about its content.
template <class Action> auto blaming(std::span<const Path> inputs, Action action) {
  try {
    return action();
  } catch (const tpc::PageChainError& error) {
    throw io::FileError(inputs[error.buffer()], error.what());
  } catch (const InputError& error) {
    throw io::FileError(inputs.front().string() + (inputs.size() > 1 ? " and the files with it" : ""), error.what());
  }
}

} // namespace driftlane::app
