#pragma once

#include "io/files.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace driftlane::app {

struct TomlEntry {
  std::string key;   ///< With its tables, joined by dots.
  std::string value; ///< As it would be given to --set.
  std::size_t line;
};

/// Every value in a text. Throws `InputError` unless it is TOML.
[[nodiscard]] std::vector<TomlEntry> parse_toml(std::string_view text);
/// The same for a file.
[[nodiscard]] std::vector<TomlEntry> read_toml(const io::Path& path);

} // namespace driftlane::app
