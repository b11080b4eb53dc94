#include "io/pixel_tables.hpp"

#include "io/pixel_readout_tables.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace driftlane::io {
namespace {

constexpr std::string_view common = "common", material = pixel::Material::section;

// The tables `ladders` and `endcaps` of a result are from the beam spot. These are from the origin.
struct DetectorLadders : pixel::Ladders {
  static constexpr std::string_view name = "detector_ladders";
};
struct DetectorEndcaps : pixel::Endcaps {
  static constexpr std::string_view name = "detector_endcaps";
};

/// Calls `visit(name, value)` for each column of the table `common`.
template <class Conditions, class Visitor> void for_each_common(Conditions& conditions, Visitor visit) {
  visit("thickness_barrel", conditions.barrel_thickness);
  visit("thickness_endcap", conditions.endcap_thickness);
  visit("pitch_x", conditions.pitch_x);
  visit("pitch_y", conditions.pitch_y);
  visit("beam_x", conditions.beam_spot.x);
  visit("beam_y", conditions.beam_spot.y);
  visit("beam_z", conditions.beam_spot.z);
  const auto visit_setting = [&](const auto& info, auto& value) { visit(info.name, value); };
  for_each_setting(conditions.topology, visit_setting);
  for_each_setting(conditions.uniform_gain, visit_setting);
}

/// A vector is stored as a column for each of its components.
template <class Value> auto& component(Value& value, std::size_t i) {
  if constexpr (std::is_class_v<Value>) {
    return value[i];
  } else {
    return value;
  }
}

template <class Value> std::vector<std::string> component_names(std::string_view column) {
  if (!std::is_class_v<Value>) return {std::string(column)};
  const auto suffixes = column.starts_with("sigma") ? std::array{"several", "one", "big"} : std::array{"x", "y", "z"};
  std::vector<std::string> names(row_type<Value>().width());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("{}_{}", column, suffixes[i]);
  return names;
}

/// A column of `n_rows` finite numbers.
template <class T>
Column<T> read_values(const TableReader& file, std::string_view table, std::string_view column, std::size_t n_rows) {
  const std::string name = column_path(table, column);
  if (file.rows(table, column) != n_rows)
    throw FileError(file.path(), fmt::format("{} has {} rows, but needs {}", name, file.rows(table, column), n_rows));
  auto values = file.read<T>(table, column, {0, n_rows});
  const auto* const bad = std::ranges::find_if(values, [](T value) { return !std::isfinite(value); });
  if (bad != values.end())
    throw FileError(file.path(), fmt::format("{} is {} in row {}", name, *bad, bad - values.begin()));
  return values;
}

/// Where each row of a table belongs, by its columns `module` and `bin`. Without those, the rows are in order.
std::vector<std::size_t> places_of_rows(const TableReader& file, std::string_view table, std::size_t n_modules,
                                        std::size_t per_module) {
  const std::size_t n_rows = file.table_rows(table);
  std::vector<std::size_t> places(n_rows);
  std::iota(places.begin(), places.end(), 0);
  if (!file.has_column(table, "module")) return places;
  const auto modules = read_values<std::uint16_t>(file, table, "module", n_rows);
  const auto bins = per_module > 1 ? read_values<std::uint8_t>(file, table, "bin", n_rows)
                                   : Column(std::vector<std::uint8_t>(n_rows));
  std::vector<bool> is_taken(n_modules * per_module);
  for (std::size_t row = 0; row < n_rows; ++row) {
    places[row] = modules[row] * per_module + bins[row];
    if (modules[row] >= n_modules || bins[row] >= per_module || is_taken[places[row]]) {
      throw FileError(file.path(),
                      fmt::format("{} row {} repeats an earlier one, or lies outside the {} modules of the layers",
                                  table, row, n_modules));
    }
    is_taken[places[row]] = true;
  }
  return places;
}

/// Overwrites the columns that the file has. A table that is new needs all that are not optional.
template <Table T>
void overlay(const TableReader& file, T& table, const std::vector<std::size_t>& places, std::size_t size) {
  const bool is_new = table.size() == 0;
  for_each_column(table, [&]<class Value>(const auto& info, Column<Value>& column) {
    const auto names = component_names<Value>(info.name);
    const auto is_stated = [&](const std::string& name) { return file.has_column(T::name, name); };
    if (std::ranges::none_of(names, is_stated) && (info.is_optional || !is_new)) return;
    std::vector<Value> values(column.begin(), column.end());
    values.resize(size);
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto stated = read_values<std::remove_reference_t<decltype(component(values[0], 0))>>(
          file, T::name, names[i], places.size());
      for (std::size_t row = 0; row < places.size(); ++row) component(values[places[row]], i) = stated[row];
    }
    column = std::move(values);
  });
}

/// The whole of a table, if the file has it.
template <Table T> bool replace(const TableReader& file, auto& table) {
  if (!file.has<T>()) return false;
  std::vector<std::size_t> places(file.table_rows(T::name));
  std::iota(places.begin(), places.end(), 0);
  T fresh;
  overlay(file, fresh, places, places.size());
  table = fresh;
  return true;
}

/// Only a new table of modules that gives their sizes may leave some out.
template <Table T>
void read_by_module(const TableReader& file, T& table, std::size_t n_modules, std::size_t per_module) {
  if (!file.has<T>()) return;
  const auto places = places_of_rows(file, T::name, n_modules, per_module);
  const std::size_t size = n_modules * per_module;
  const bool may_be_sparse =
      table.size() == 0 && file.has_column(T::name, "module") && file.has_column(T::name, "n_rows");
  if (places.size() != size && !may_be_sparse) {
    throw FileError(file.path(), fmt::format("{} has {} rows, but the {} modules of the layers need {}", T::name,
                                             places.size(), n_modules, size));
  }
  overlay(file, table, places, size);
}

} // namespace

bool read_pixel_tables(const TableReader& file, pixel::Conditions& conditions) {
  const std::array tables{common,
                          pixel::Modules::name,
                          pixel::Layers::name,
                          pixel::ErrorsBySize::name,
                          pixel::ErrorBins::name,
                          pixel::ChargeBins::name,
                          material,
                          pixel::DeadModules::name,
                          pixel::LayerPairs::name,
                          pixel::Cabling::name,
                          pixel::Gains::name};
  const bool is_of_tpc = file.number("drift_cm_per_bin").has_value();
  const auto field = is_of_tpc ? std::nullopt : file.number("bz_tesla");
  if (!field && std::ranges::none_of(tables, [&](std::string_view table) { return file.has_table(table); }))
    return false;

  if (field) conditions.bz_tesla = static_cast<float>(*field);
  for_each_setting(conditions.material, [&](const auto& info, float& value) {
    if (file.has_column(material, info.name)) value = read_values<float>(file, material, info.name, 1)[0];
  });
  replace<pixel::DeadModules>(file, conditions.dead_modules);
  replace<pixel::LayerPairs>(file, conditions.layer_pairs);
  for_each_common(conditions, [&]<class Value>(std::string_view name, Value& value) {
    using Stored = std::conditional_t<std::same_as<Value, bool>, std::uint8_t, Value>;
    if (file.has_column(common, name)) value = static_cast<Value>(read_values<Stored>(file, common, name, 1)[0]);
  });
  pixel::Topology& topology = conditions.topology;
  const pixel::Layers split = pixel::Topology::phase2_split().layers;
  if (conditions.modules.size() == 0 && file.has<pixel::Modules>() &&
      file.table_rows(pixel::Modules::name) == split.total_modules())
    topology.layers = split;
  replace<pixel::Layers>(file, topology.layers);
  replace<pixel::ErrorsBySize>(file, topology.errors);
  const auto n_modules = topology.layers.total_modules();
  if (n_modules >= pixel::no_module)
    throw FileError(file.path(), fmt::format("its layers have {} modules, and at most 9998 are possible", n_modules));
  read_by_module(file, conditions.modules, n_modules, 1);
  read_by_module(file, conditions.error_bins, n_modules, pixel::ErrorBins::per_module);
  read_by_module(file, conditions.charge_bins, n_modules, pixel::ChargeBins::per_module);

  read_cabling(file, conditions);
  read_gains(file, conditions);

  const bool has_ladders = replace<DetectorLadders>(file, conditions.ladders);
  replace<DetectorEndcaps>(file, conditions.endcaps);
  if (conditions.modules.size() == 0) return true;
  const bool moves_ladders = file.has_column(pixel::Modules::name, "centre_x") ||
                             file.has_column(common, "modules_per_ladder") ||
                             file.has_column(common, "module_length") || file.has_column(common, "endcap_correction");
  try {
    if (moves_ladders && !has_ladders) pixel::derive_average_geometry(conditions);
    pixel::check_conditions(conditions);
  } catch (const InputError& error) {
    throw FileError(file.path(), error.what());
  } catch (const SettingError& error) {
    throw FileError(file.path(), error.what());
  }
  return true;
}

StoredConditions stored(const pixel::Conditions& conditions) {
  AnyTable single{std::string(common)}, modules{std::string(pixel::Modules::name)};
  for_each_common(conditions, [&]<class Value>(std::string_view name, const Value& value) {
    single.set(name, Column<std::conditional_t<std::same_as<Value, bool>, std::uint8_t, Value>>{value});
  });
  for_each_column(conditions.modules, [&]<class Value>(const auto& info, const Column<Value>& column) {
    if (column.empty()) return;
    for (std::size_t i = 0; const std::string& name : component_names<Value>(info.name)) {
      std::vector<std::remove_cvref_t<decltype(component(column[0], 0))>> values(column.size());
      std::ranges::transform(column, values.begin(), [&](const Value& value) { return component(value, i); });
      modules.set(name, Column(std::move(values)));
      ++i;
    }
  });
  AnyTable materials{std::string(material)};
  for_each_setting(conditions.material,
                   [&](const auto& info, float value) { materials.set(info.name, Column<float>{value}); });
  StoredConditions result{.tables = {single, modules, materials, erased(conditions.dead_modules),
                                     erased(conditions.layer_pairs), erased(conditions.topology.layers),
                                     erased(conditions.topology.errors), erased(conditions.error_bins),
                                     erased(conditions.charge_bins)}};
  std::erase_if(result.tables, [](const AnyTable& table) { return table.size() == 0; });
  if (is_stated(conditions.bz_tesla)) result.attributes["bz_tesla"] = conditions.bz_tesla;
  // These are written even with no rows, or a reader would derive them.
  result.tables.push_back(erased(DetectorLadders{conditions.ladders}));
  result.tables.push_back(erased(DetectorEndcaps{conditions.endcaps}));
  return result;
}

} // namespace driftlane::io
