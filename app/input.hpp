#pragma once

#include "app/commands.hpp"
#include "app/report.hpp"
#include "io/tables.hpp"

#include <driftlane/tpc/pages.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace driftlane::app {

enum class InputKind : std::uint8_t { pages, tables, pixel_folder };

/// Told from the content. Pages have no signature, so they are whatever is neither of the others.
[[nodiscard]] InputKind kind_of(const Path& input);

/// The page files of one time frame, in memory.
class PageFiles {
public:
  explicit PageFiles(std::span<const Path> paths);

  [[nodiscard]] tpc::Pages pages() const { return {.buffers = {contents_.begin(), contents_.end()}}; }

private:
  std::vector<std::vector<std::byte>> contents_;
};

template <Table T> T read_showing_progress(const io::TableReader& input) {
  return with_progress("reading " + std::string(T::name), [&] { return input.read<T>(); });
}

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
