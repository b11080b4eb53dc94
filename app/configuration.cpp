#include "app/configuration.hpp"

#include "app/steps.hpp"
#include "app/toml_file.hpp"
#include "io/text.hpp"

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
  std::string value;                             ///< As TOML; empty if it is unstated.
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
    return is_stated(value) ? fmt::to_string(value) : "";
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
    return io::choice_named<T>(info.choices, text);
  } else if constexpr (std::same_as<T, bool>) {
    return io::choice_named<bool>(std::array<std::string_view, 2>{"false", "true"}, text);
  } else if (const auto number = parse_number(text)) {
    // A real is rounded first, so that a limit such as 0.01 is allowed as it is printed.
    const double value = std::integral<T> ? std::trunc(*number) : static_cast<float>(*number);
    const bool is_exact_enough = std::floating_point<T> || value == *number;
    if (is_exact_enough && value >= info.low && value <= info.high) return static_cast<T>(*number);
  }
  return std::nullopt;
}

/// Those of stages that only programs call are not.
bool is_of_tool(std::string_view section) {
  bool is_of_stage = false;
  for_each_stage([&]<class S>(std::type_identity<S>) { is_of_stage |= S::Settings::section == section; });
  return !is_of_stage || std::ranges::count(all_steps(), section, &Step::section) > 0;
}

bool follows_input(const Setting& setting) {
  return setting.section == tpc::Conditions::section || setting.section == tpc::Detector::section ||
         setting.key() == "cluster.threshold" || setting.key() == "pixel.rules";
}

/// The settings of a tuple of sections, which they refer to.
template <class Sections> std::vector<Setting> list_settings(Sections& sections) {
  std::vector<Setting> settings;
  const auto add_section = [&](auto& section) {
    if (!is_of_tool(section.section)) return;
    for_each_setting(section, [&](const auto& info, auto& value) {
      const auto parse = [info, &value](const std::string& text) {
        const auto parsed = parse_value(info, text);
        value = parsed.value_or(value);
        return parsed.has_value();
      };
      // Two structs may share a section.
      const auto last = std::ranges::find(settings.rbegin(), settings.rend(), section.section, &Setting::section);
      settings.insert(last == settings.rend() ? settings.end() : last.base(),
                      {section.section, info.name, info.meaning, allowed_values(info), as_toml(info, value), parse});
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

Configuration Configuration::from_record(const std::string& toml) {
  Configuration record;
  const std::vector<Setting> settings = list_settings(record.sections_);
  try {
    for (const TomlEntry& entry : parse_toml(toml)) {
      const auto setting = std::ranges::find(settings, entry.key, &Setting::key);
      if (setting != settings.end() && setting->parse(entry.value)) record.given_.insert(entry.key);
    }
  } catch (const InputError&) { // NOLINT(bugprone-empty-catch): another program's text records nothing.
  }
  return record;
}

void Configuration::apply(const SettingOptions& options) {
  const auto apply_preset = [&]<class T>(T& section) {
    if constexpr (requires { T::preset(CutSet{}); }) {
      const auto cuts = io::choice_named<CutSet>(cut_set_names, options.preset.value_or(""));
      if (!cuts) return;
      section = T::preset(*cuts);
      for_each_setting(section, [&](const auto& info, auto /*value*/) {
        given_.insert(fmt::format("{}.{}", T::section, info.name));
      });
    }
  };
  std::apply([&](auto&... section) { (apply_preset(section), ...); }, sections_);
  if (options.preset == realistic_preset) get<sim::TpcSettings>() = sim::TpcSettings::realistic();
  if (options.preset == pb_pb_preset) get<sim::TpcSettings>() = sim::TpcSettings::pb_pb();

  auto& stated_detector = get<tpc::Conditions>().detector;
  get<tpc::Detector>() = stated_detector.value_or(tpc::Detector{});
  const std::string detector_before = toml({tpc::Detector::section});
  const std::vector<Setting> settings = list_settings(sections_);
  const auto set = [&](const std::string& key, const std::string& text, std::string_view source) {
    assign(settings, key, text, source);
    given_.insert(key);
  };
  if (options.config) {
    for (const TomlEntry& entry : read_toml(*options.config))
      set(entry.key, entry.value, fmt::format("{}:{}", options.config->string(), entry.line));
  }
  for (const std::string_view assignment : options.assignments) {
    const std::size_t sign = assignment.find('=');
    if (sign == std::string_view::npos) throw UsageError(fmt::format("--set takes KEY=VALUE, not '{}'", assignment));
    set(trimmed(assignment.substr(0, sign)), trimmed(assignment.substr(sign + 1)), "--set");
  }
  if (toml({tpc::Detector::section}) != detector_before) stated_detector = get<tpc::Detector>();
}

void Configuration::fall_back_on(const Configuration& record, std::string_view section) {
  const std::vector<Setting> settings = list_settings(sections_);
  for (const TomlEntry& entry : parse_toml(record.toml({section}, true))) {
    if (!is_given(entry.key)) assign(settings, entry.key, entry.value, "the record");
  }
}

bool Configuration::has_given(std::string_view section) const {
  return std::ranges::any_of(given_,
                             [start = fmt::format("{}.", section)](const auto& key) { return key.starts_with(start); });
}

std::optional<std::string> Configuration::change_from(const Configuration& before,
                                                      std::string_view section_or_key) const {
  if (!has_given(section_or_key) && !is_given(section_or_key)) return std::nullopt;
  auto own = sections_, other = before.sections_;
  const std::vector<Setting> now = list_settings(own), then = list_settings(other);
  for (std::size_t i = 0; i < now.size(); ++i) {
    const std::string key = now[i].key();
    if ((now[i].section != section_or_key && key != section_or_key) || !is_given(key) || now[i].value == then[i].value)
      continue;
    if (key == "pixel.bz_tesla") continue; // It is compared as a condition, since hits do not depend on it.
    return before.is_given(key) ? fmt::format("{} = {}, not {}", key, then[i].value, now[i].value)
                                : fmt::format("no record of {} = {}", key, now[i].value);
  }
  return std::nullopt;
}

std::string Configuration::commented_toml() const {
  auto sections = sections_;
  std::string text = "# For --config. A value here overrides --preset; one that is commented out follows the input.\n";
  std::string_view section;
  for (const Setting& setting : list_settings(sections)) {
    if (std::exchange(section, setting.section) != setting.section) text += fmt::format("\n[{}]\n", section);
    text += fmt::format("# {} ({})\n{}{} = {}\n", setting.meaning, setting.allowed,
                        setting.value.empty() || (follows_input(setting) && !is_given(setting.key())) ? "# " : "",
                        setting.name, setting.value.empty() ? "(no fixed default)" : setting.value);
  }
  return text;
}

std::string Configuration::toml(const std::vector<std::string_view>& wanted, bool only_given) const {
  auto sections = sections_;
  std::string text;
  for (const Setting& setting : list_settings(sections)) {
    if (std::ranges::count(wanted, setting.section) > 0 && !setting.value.empty() &&
        (!only_given || is_given(setting.key())))
      text += fmt::format("{} = {}\n", setting.key(), setting.value);
  }
  return text;
}

void print_settings(const SettingOptions& options, const Extensions& /*extensions*/) {
  Configuration configuration;
  configuration.apply(options);
  fmt::print("{}", configuration.commented_toml());
}

} // namespace driftlane::app
