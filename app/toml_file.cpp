#include "app/toml_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <sstream>
#include <utility>

namespace driftlane::app {
namespace {

std::string text_of(const toml::node& node) {
  if (const auto text = node.value_exact<std::string>()) return *text;
  if (const auto whole = node.value_exact<std::int64_t>()) return fmt::to_string(*whole);
  if (const auto real = node.value_exact<double>()) return fmt::to_string(*real);
  std::ostringstream text;
  text << toml::node_view(node);
  return text.str();
}

toml::table parse(std::string_view text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("line {} is not TOML: {}", error.source().begin.line, error.description()));
  }
}

} // namespace

std::vector<TomlEntry> read_toml(const io::Path& path) {
  const std::vector<std::byte> bytes = io::read_bytes(path);
  return io::blaming(path, [&] { return parse_toml({reinterpret_cast<const char*>(bytes.data()), bytes.size()}); });
}

std::vector<TomlEntry> parse_toml(std::string_view text) {
  const toml::table root = parse(text);
  std::vector<TomlEntry> entries;
  std::vector<std::pair<std::string, const toml::table*>> unvisited{{"", &root}};
  while (!unvisited.empty()) {
    const auto [prefix, table] = unvisited.back();
    unvisited.pop_back();
    for (const auto& [name, node] : *table) {
      const std::string key = prefix + std::string(name.str());
      if (node.is_table()) {
        unvisited.emplace_back(key + ".", node.as_table());
      } else {
        entries.push_back({key, text_of(node), node.source().begin.line});
      }
    }
  }
  return entries;
}

} // namespace driftlane::app
