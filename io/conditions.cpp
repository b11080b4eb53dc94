#include "io/conditions.hpp"

#include "io/text.hpp"

#include <driftlane/driftlane.hpp>

#include <fmt/ranges.h>

#include <cmath>

namespace driftlane::io {
namespace {

/// Tells whether the file states any of them.
template <Settings T> bool read_settings(const TableReader& file, T& settings) {
  bool states_any = false;
  for_each_setting(settings, [&]<class Value>(const auto& info, Value& value) {
    const std::string name(info.name);
    const auto refuse = [&](const auto& stated, std::string_view allowed) {
      return FileError(file.path(), fmt::format("the attribute {} is {}, but must be {}", name, stated, allowed));
    };
    if constexpr (std::is_enum_v<Value>) {
      const auto stated = file.text(name);
      if (!stated) return;
      const auto choice = choice_named<Value>(info.choices, *stated);
      if (!choice) throw refuse(*stated, fmt::to_string(fmt::join(info.choices, " or ")));
      value = *choice;
    } else {
      const auto stated = file.number(name);
      if (!stated) return;
      if (std::integral<Value> && !(*stated >= info.low && *stated <= info.high && *stated == std::trunc(*stated)))
        throw refuse(*stated, fmt::format("a whole number from {} to {}", info.low, info.high));
      value = static_cast<Value>(*stated);
    }
    states_any = true;
  });
  return states_any;
}

template <Table T> bool read_if_there(const TableReader& file, T& table) {
  if (file.has<T>()) table = file.read<T>();
  return file.has<T>();
}

/// A file states a detector by giving its rows.
std::optional<tpc::Detector> read_detector(const TableReader& file) {
  tpc::Detector detector{.rows = {file.numbers("row_radii_cm")}};
  if (!read_if_there(file, detector.rows) && detector.rows.size() == 0) return std::nullopt;
  if (!file.text("row_shape") || !file.number("sectors_per_side") || !file.number("drift_length_cm")) {
    throw FileError(
        file.path(),
        "states a detector's rows, and so needs the attributes row_shape, sectors_per_side and drift_length_cm too");
  }
  read_settings(file, detector);
  read_if_there(file, detector.material);
  return detector;
}

template <Settings T> void store_settings(StoredConditions& stored, const T& settings) {
  for_each_setting(settings, [&]<class Value>(const auto& info, Value value) {
    const std::string name(info.name);
    if constexpr (std::is_enum_v<Value>) {
      stored.attributes[name] = std::string(info.choices[static_cast<std::size_t>(value)]);
    } else if (is_stated(value)) {
      stored.attributes[name] = std::conditional_t<std::integral<Value>, std::int64_t, Value>{value};
    }
  });
}

template <Table... T> void store_tables(StoredConditions& stored, const T&... table) {
  ((table.size() > 0 ? stored.tables.push_back(erased(table)) : void()), ...);
}

/// The stages check the conditions, and here a mistake can still be blamed on their file.
void check_as_stages_do(tpc::Conditions conditions) {
  if (!conditions.detector) { // It may yet be named, and until then no dead pad can be checked.
    conditions.detector.emplace();
    conditions.dead_pads = {};
  }
  tpc::ClusterFinder{Device::cpu()}(tpc::Digits{}, conditions);
  if (!is_stated(conditions.bz_tesla) && conditions.field_map.size() == 0) conditions.bz_tesla = 0;
  tpc::Tracker{Device::cpu()}(tpc::Points{}, conditions);
}

/// Adds what `these` have and `those` have not, or have otherwise.
void add_differences(const StoredConditions& these, const StoredConditions& those, std::vector<std::string>& names) {
  for (const auto& [name, value] : these.attributes) {
    if (!those.attributes.contains(name) || those.attributes.at(name) != value) names.push_back(name);
  }
  for (const AnyTable& table : these.tables) {
    const auto other = std::ranges::find(those.tables, table.name, &AnyTable::name);
    if (other == those.tables.end() || *other != table) names.push_back(table.name);
    if (other == those.tables.end()) continue;
    for (const auto& [name, values] : table.columns) {
      if (other->find(name) == nullptr || *other->find(name) != values) names.push_back(column_path(table.name, name));
    }
  }
}

} // namespace

void StoredConditions::write(TableWriter& file) const {
  file.set_attributes(attributes);
  for (const AnyTable& table : tables) file.append(table);
}

std::vector<std::string> StoredConditions::differences_from(const StoredConditions& other) const {
  std::vector<std::string> names;
  add_differences(*this, other, names);
  add_differences(other, *this, names);
  return names;
}

bool is_tpc_condition(std::string_view table) {
  constexpr std::array names{tpc::PadGains::name, tpc::FieldMap::name,     tpc::DistortionMap::name,
                             tpc::DeadPads::name, tpc::DetectorRows::name, tpc::DetectorMaterial::name};
  return std::ranges::count(names, table) > 0;
}

StoredConditions stored(const tpc::Conditions& conditions) {
  StoredConditions result;
  if (conditions.field_map.size() > 0) result.attributes["bz_tesla"] = conditions.field_map.at_centre();
  store_settings(result, conditions);
  store_tables(result, conditions.pad_gains, conditions.field_map, conditions.distortion_map, conditions.dead_pads);
  if (!conditions.detector) return result;
  store_settings(result, *conditions.detector);
  store_tables(result, conditions.detector->rows, conditions.detector->material);
  return result;
}

bool read_conditions(const TableReader& file, tpc::Conditions& conditions) {
  const auto detector = read_detector(file);
  if (detector) conditions.detector = detector;
  const std::array states{detector.has_value(),
                          read_settings(file, conditions),
                          read_if_there(file, conditions.pad_gains),
                          read_if_there(file, conditions.field_map),
                          read_if_there(file, conditions.distortion_map),
                          read_if_there(file, conditions.dead_pads)};
  // A file's field replaces an earlier one as a whole, be it a value or a map.
  if (!conditions.field_map.agrees_with(conditions.bz_tesla)) {
    if (!file.has<tpc::FieldMap>()) conditions.field_map = {};
    if (!file.number("bz_tesla")) conditions.bz_tesla = unstated;
  }
  try {
    check_as_stages_do(conditions);
  } catch (const Error& error) {
    throw FileError(file.path(), error.what());
  }
  return std::ranges::count(states, true) > 0;
}

} // namespace driftlane::io
