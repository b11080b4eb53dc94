#include "app/configuration.hpp"

#include "app/toml_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <numeric>

namespace driftlane::app {
namespace {

/// One setting without its type: all its values are text.
struct Setting {
  std::string_view section;
  std::string_view name;
  std::string_view meaning;
  std::string allowed;
  std::string value;                             ///< As TOML.
  std::function<bool(const std::string&)> parse; ///< Stores a value, if it is allowed.

  [[nodiscard]] std::string key() const { return fmt::format("{}.{}", section, name); }
};

template <class Info> std::string allowed_values(const Info& info) {
  using T = Info::value_type;
  if constexpr (std::is_enum_v<T>) {
    return fmt::format("one of: {}", fmt::join(info.choices, ", "));
  } else if constexpr (std::same_as<T, bool>) {
    return "true or false";
  } else {
    return fmt::format("a {}number from {} to {}", std::integral<T> ? "whole " : "", info.low, info.high);
  }
}

template <class Info, class T> std::string as_toml(const Info& info, T value) {
  if constexpr (std::is_enum_v<T>) {
    return fmt::format("\"{}\"", info.choices[static_cast<std::size_t>(value)]);
  } else {
    return fmt::to_string(value);
  }
}

std::optional<double> parse_number(const std::string& text) {
  const char* const end = text.data() + text.size();
  double number = 0;
  const auto [stop, error] = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, number);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return number;
}

template <class Info, class T = Info::value_type>
std::optional<T> parse_value(const Info& info, const std::string& text) {
  if constexpr (std::is_enum_v<T>) {
    const auto choice = std::ranges::find(info.choices, text);
    if (choice != info.choices.end()) return static_cast<T>(choice - info.choices.begin());
  } else if constexpr (std::same_as<T, bool>) {
    if (text == "true" || text == "false") return text == "true";
  } else if (const auto number = parse_number(text)) {
    // A real is rounded first, so that a limit such as 0.01 is allowed as it is printed.
    const double value = std::integral<T> ? std::trunc(*number) : static_cast<float>(*number);
    const bool is_exact_enough = std::floating_point<T> || value == *number;
    if (is_exact_enough && value >= info.low && value <= info.high) return static_cast<T>(*number);
  }
  return std::nullopt;
}

/// The settings of a tuple of sections, which they refer to.
template <class Sections> std::vector<Setting> list_settings(Sections& sections) {
  std::vector<Setting> settings;
  const auto add_section = [&](auto& section) {
    for_each_setting(section, [&](const auto& info, auto& value) {
      const auto parse = [info, &value](const std::string& text) {
        const auto parsed = parse_value(info, text);
        value = parsed.value_or(value);
        return parsed.has_value();
      };
      settings.push_back({section.section, info.name, info.meaning, allowed_values(info), as_toml(info, value), parse});
    });
  };
  std::apply([&](auto&... section) { (add_section(section), ...); }, sections);
  return settings;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

/// Near is a few slips of the keyboard, or the right name in no section or a wrong one.
std::string advice_for(std::string_view key, const std::vector<Setting>& settings) {
  constexpr std::size_t most_slips = 3;
  const std::string_view name = key.substr(key.rfind('.') + 1);
  const auto distance = [&](const Setting& setting) {
    return std::min(edit_distance(key, setting.key()), most_slips + edit_distance(name, setting.name));
  };
  const Setting& nearest = *std::ranges::min_element(settings, {}, distance);
  if (distance(nearest) > most_slips) return "'driftlane settings' lists them all";
  return fmt::format("did you mean {}?", nearest.key());
}

/// `source` says where the assignment was written.
void assign(const std::vector<Setting>& settings, const std::string& key, const std::string& text,
            std::string_view source) {
  const auto setting = std::ranges::find(settings, key, &Setting::key);
  if (setting == settings.end()) {
    throw SettingError(fmt::format("{}: unknown setting {}; {}", source, key, advice_for(key, settings)));
  }
  if (!setting->parse(text)) {
    throw SettingError(fmt::format("{}: {} is '{}', but must be {}", source, key, text, setting->allowed));
  }
}

std::string trimmed(std::string_view text) {
  constexpr std::string_view padding = " \"'";
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(padding) + 1));
}

} // namespace

void Configuration::apply(const SettingOptions& options) {
  if (options.preset == realistic_preset) {
    get<sim::TpcSettings>() = sim::TpcSettings::realistic();
  } else if (options.preset) {
    const auto cuts = static_cast<CutSet>(std::ranges::find(cut_set_names, *options.preset) - cut_set_names.begin());
    get<V0Settings>() = V0Settings::preset(cuts);
    get<CascadeSettings>() = CascadeSettings::preset(cuts);
  }
  auto& stated_detector = get<tpc::Conditions>().detector;
  get<tpc::Detector>() = stated_detector.value_or(tpc::Detector{});
  const std::string detector_before = toml<tpc::Detector>();
  const std::vector<Setting> settings = list_settings(sections_);
  if (options.config) {
    for (const TomlEntry& entry : read_toml(*options.config)) {
      assign(settings, entry.key, entry.value, fmt::format("{}:{}", options.config->string(), entry.line));
    }
  }
  for (const std::string_view assignment : options.assignments) {
    const std::size_t sign = assignment.find('=');
    if (sign == std::string_view::npos) throw UsageError(fmt::format("--set takes KEY=VALUE, not '{}'", assignment));
    assign(settings, trimmed(assignment.substr(0, sign)), trimmed(assignment.substr(sign + 1)), "--set");
  }
  if (toml<tpc::Detector>() != detector_before) stated_detector = get<tpc::Detector>();
}

std::string Configuration::commented_toml() const {
  auto sections = sections_;
  std::string text =
      "# For --config, keep only what you change: it overrides --preset, and the input's field and detector.\n";
  std::string_view section;
  for (const Setting& setting : list_settings(sections)) {
    if (std::exchange(section, setting.section) != setting.section) text += fmt::format("\n[{}]\n", section);
    text += fmt::format("# {} ({})\n{} = {}\n", setting.meaning, setting.allowed, setting.name, setting.value);
  }
  return text;
}

std::string Configuration::toml_of(std::initializer_list<std::string_view> wanted) const {
  auto sections = sections_;
  std::string text;
  for (const Setting& setting : list_settings(sections)) {
    if (std::ranges::count(wanted, setting.section) > 0) text += fmt::format("{} = {}\n", setting.key(), setting.value);
  }
  return text;
}

void print_settings(const SettingOptions& options) {
  Configuration configuration;
  configuration.apply(options);
  fmt::print("{}", configuration.commented_toml());
}

} // namespace driftlane::app
