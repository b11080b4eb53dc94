#pragma once

#include "app/commands.hpp"

#include <driftlane/tpc/pages.hpp>
#include <driftlane/tracks.hpp>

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

/// Runs `action` on one frame of several, and says so in the library's complaints, whose rows count from its start.
template <class Action> auto in_frame(std::uint32_t number, Action action) {
  try {
    return action();
  } catch (const tpc::PageChainError&) {
    throw;
  } catch (const InputError& error) {
    if (number == 0) throw;
    throw InputError("in frame " + std::to_string(number) + ", counting from its first row: " + error.what());
  }
}

/// Throws unless the vertices and the one other column that V0s need are finite. They start at `first_row` of `file`.
void check_finite(const Collisions& collisions, const Column<float>& needed, const Path& file,
                  std::size_t first_row = 0);

} // namespace driftlane::app
