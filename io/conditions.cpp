#include "io/conditions.hpp"

#include "io/text.hpp"

#include <driftlane/driftlane.hpp>

#include <fmt/ranges.h>

#include <cmath>
#include <ranges>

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
      if (std::isnan(*stated) && !info.is_optional) throw refuse(*stated, "a number");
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

constexpr std::tuple table_members{&tpc::Conditions::pad_gains, &tpc::Conditions::field_map,
                                   &tpc::Conditions::distortion_map, &tpc::Conditions::dead_pads};

template <class Visitor> void for_each_table(const Visitor& visit) {
  std::apply([&](auto... member) { (visit(member), ...); }, table_members);
}

/// Some of the conditions. The others are `unstated`, or have no rows.
struct Statement : tpc::Conditions {
  Statement() {
    for_each_setting<tpc::Conditions>(*this, [](const auto& /*info*/, float& value) { value = unstated; });
  }

  bool needs_check = false; ///< It has a table.

  void apply_to(tpc::Conditions& earlier) const {
    for_each_setting(earlier, [&](const auto& info, float& value) {
      if (is_stated(this->*info.member)) value = this->*info.member;
    });
    for_each_table([&](auto member) {
      if ((this->*member).size() > 0) earlier.*member = this->*member;
    });
    if (detector) earlier.detector = detector;
    // A field replaces an earlier one as a whole, be it a value or a map.
    if (earlier.field_map.agrees_with(earlier.bz_tesla)) return;
    if (field_map.size() == 0) earlier.field_map = {};
    if (!is_stated(bz_tesla)) earlier.bz_tesla = unstated;
  }
};

/// By the frame from which each holds. There is none if the file states nothing.
std::map<std::uint32_t, Statement> statements_of(const TableReader& file) {
  std::map<std::uint32_t, Statement> statements;
  Statement first;
  first.detector = read_detector(file);
  if (read_settings<tpc::Conditions>(file, first) || first.detector) statements[0] = first;
  for_each_table([&]<class T>(T tpc::Conditions::* member) {
    if (!file.has<T>()) return;
    for (const auto& [frame, rows] : file.frames(T::name)) {
      statements[frame].*member = typed<T>(file.read(declared<T>(), rows));
      statements[frame].needs_check = true;
    }
  });
  if (!file.has_table(frame_conditions)) return statements;

  const RowRange all{0, file.table_rows(frame_conditions)};
  const auto frames = file.read<std::uint32_t>(frame_conditions, frame_column, all);
  if (std::ranges::adjacent_find(frames, std::greater_equal{}) != frames.end())
    throw FileError(file.path(), "frame_conditions/frame must rise from row to row");
  for (const std::string& column : file.columns(frame_conditions)) {
    bool is_known = column == frame_column;
    for_each_setting<tpc::Conditions>(first, [&](const auto& info, float /*value*/) {
      if (info.name != column) return;
      is_known = true;
      for (std::size_t row = 0; const float value : file.read<float>(frame_conditions, column, all))
        statements[frames[row++]].*info.member = value;
    });
    if (!is_known) throw FileError(file.path(), "frame_conditions/" + column + " is no setting of the section tpc");
  }
  return statements;
}

/// The settings that differ between frames.
AnyTable changing_settings(const std::map<std::uint32_t, StoredConditions>& by_frame) {
  AnyTable table{std::string(frame_conditions)};
  const tpc::Conditions names;
  for_each_setting(names, [&](const auto& info, float /*value*/) {
    std::vector<float> values;
    for (const auto& [frame, own] : by_frame) {
      const auto found = own.attributes.find(info.name);
      values.push_back(found == own.attributes.end() ? unstated : std::get<float>(found->second));
    }
    if (std::ranges::any_of(values, [&](float value) { return is_stated(value) && value != values.front(); }))
      table.set(info.name, Column(std::move(values)));
  });
  const auto frames = std::views::keys(by_frame);
  if (!table.columns.empty()) table.set(frame_column, Column(std::vector(frames.begin(), frames.end())));
  return table;
}

/// Its rows for each frame at which it changes; with no column `frame` if they hold from the start.
AnyTable versions_of(std::string_view name, const std::map<std::uint32_t, StoredConditions>& by_frame) {
  AnyTable all, latest;
  bool changes = false;
  for (const auto& [frame, own] : by_frame) {
    const auto table = std::ranges::find(own.tables, name, &AnyTable::name);
    if (table == own.tables.end()) latest = {};
    if (table == own.tables.end() || *table == latest) continue;
    AnyTable version = latest = *table;
    version.set(frame_column, Column(std::vector(version.size(), frame)));
    all = all.followed_by(version);
    changes = frame > 0;
  }
  if (!changes) std::erase_if(all.columns, [](const auto& column) { return column.first == frame_column; });
  return all;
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
                             tpc::DeadPads::name, tpc::DetectorRows::name, tpc::DetectorMaterial::name,
                             frame_conditions};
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

StoredConditions stored(const ConditionsByFrame& conditions) {
  std::map<std::uint32_t, StoredConditions> by_frame;
  for (const auto& [frame, own] : conditions.from_frame) by_frame[frame] = stored(own);
  StoredConditions result = by_frame.at(0);
  const auto replace = [&](std::string_view name, const AnyTable& table) {
    std::erase_if(result.tables, [&](const AnyTable& other) { return other.name == name; });
    if (table.size() > 0) result.tables.push_back(table);
  };
  for_each_table([&]<class T>(T tpc::Conditions::* /*member*/) { replace(T::name, versions_of(T::name, by_frame)); });
  replace(frame_conditions, changing_settings(by_frame));
  return result;
}

bool states(const TableReader& file, std::string_view setting) {
  return file.number(setting) || file.has_column(frame_conditions, setting);
}

bool ConditionsByFrame::read(const TableReader& file, std::uint32_t first_frame) {
  const std::map<std::uint32_t, Statement> statements = statements_of(file);
  for (const auto& [frame, statement] : statements)
    from_frame.try_emplace(std::max(frame, first_frame), in(std::max(frame, first_frame)));
  Statement so_far;
  auto next = statements.begin();
  for (auto& [frame, conditions] : std::ranges::subrange(from_frame.lower_bound(first_frame), from_frame.end())) {
    bool needs_check = false;
    for (; next != statements.end() && next->first <= frame; ++next) {
      next->second.apply_to(so_far);
      needs_check = needs_check || next->second.needs_check || next == statements.begin();
    }
    so_far.apply_to(conditions);
    try {
      check_settings(conditions);
      if (needs_check) check_as_stages_do(conditions);
    } catch (const Error& error) {
      throw FileError(file.path(), (frame > 0 ? fmt::format("in frame {}, ", frame) : "") + error.what());
    }
  }
  return !statements.empty();
}

const ConditionsFile* read_conditions(std::span<const ConditionsFile> files, ConditionsByFrame& conditions) {
  constexpr std::string_view created = "drift_created";
  const ConditionsFile* empty = nullptr;
  for (const ConditionsFile& file : files) {
    const auto is_newer = [&, own = file.tables.number(created)](const ConditionsFile& other) {
      return own && other.first_frame == file.first_frame && other.tables.number(created) > own;
    };
    if (std::ranges::none_of(files, is_newer) && !conditions.read(file.tables, file.first_frame)) empty = &file;
  }
  return empty;
}

} // namespace driftlane::io
