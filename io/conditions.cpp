// The TPC's conditions and detector in a file: each setting is a root attribute, and each table a group.

#include "io/tables.hpp"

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
      const auto choice = std::ranges::find(info.choices, *stated);
      if (choice == info.choices.end()) throw refuse(*stated, fmt::to_string(fmt::join(info.choices, " or ")));
      value = static_cast<Value>(choice - info.choices.begin());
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

template <Settings T> void write_settings(TableWriter& file, const T& settings) {
  for_each_setting(settings, [&]<class Value>(const auto& info, Value value) {
    if constexpr (std::is_enum_v<Value>) {
      file.set_attribute(std::string(info.name), info.choices[static_cast<std::size_t>(value)]);
    } else {
      file.set_attribute(std::string(info.name), value);
    }
  });
}

template <Table... T> void write_unless_empty(TableWriter& file, const T&... table) {
  ((table.size() > 0 ? file.write(table) : void()), ...);
}

} // namespace

bool TableReader::read_conditions(tpc::Conditions& conditions) const {
  const auto detector = read_detector(*this);
  if (detector) conditions.detector = detector;
  const std::array states{detector.has_value(),
                          read_settings(*this, conditions),
                          read_if_there(*this, conditions.pad_gains),
                          read_if_there(*this, conditions.field_map),
                          read_if_there(*this, conditions.distortion_map),
                          read_if_there(*this, conditions.dead_pads)};
  try { // The stages check them, and here a mistake can still be blamed on this file.
    tpc::ClusterFinder{Device::cpu()}(tpc::Digits{}, conditions);
    tpc::Conditions stated = conditions;
    if (!stated.detector) { // It may yet be named, and until then no dead pad can be checked.
      stated.detector.emplace();
      stated.dead_pads = {};
    }
    tpc::Tracker{Device::cpu()}(tpc::Points{}, stated);
  } catch (const Error& error) {
    throw FileError(path(), error.what());
  }
  return std::ranges::count(states, true) > 0;
}

void TableWriter::write_conditions(const tpc::Conditions& conditions) {
  write_settings(*this, conditions);
  write_unless_empty(*this, conditions.pad_gains, conditions.field_map, conditions.distortion_map,
                     conditions.dead_pads);
  if (!conditions.detector) return;
  write_settings(*this, *conditions.detector);
  write_unless_empty(*this, conditions.detector->rows, conditions.detector->material);
}

} // namespace driftlane::io
