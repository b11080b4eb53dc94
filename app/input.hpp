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

/// Runs `action` on one part of several, and says `where` that is in the library's complaints, unless it is the first.
template <class Action> auto in_part(bool is_first, const std::string& where, Action action) {
  try {
    return action();
  } catch (const tpc::PageChainError&) {
    throw;
  } catch (const InputError& error) {
    if (is_first) throw;
    throw InputError("in " + where + ", counting from its first row: " + error.what());
  }
}

template <class Action> auto in_frame(std::uint32_t number, Action action) {
  return in_part(number == 0, "frame " + std::to_string(number), action);
}

template <class Action> auto in_batch(std::size_t first_event, Action action) {
  return in_part(first_event == 0, "the batch from event " + std::to_string(first_event), action);
}

/// Throws unless the vertices and the one other column that V0s need are finite. They start at `first_row` of `file`.
void check_finite(const Collisions& collisions, const Column<float>& needed, const Path& file,
                  std::size_t first_row = 0);

} // namespace driftlane::app
