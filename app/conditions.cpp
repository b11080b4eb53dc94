#include "app/conditions.hpp"

#include "io/pixel_tables.hpp"

#include <fmt/format.h>

namespace driftlane::app {
namespace {

/// The root attribute that says under which rules a file's digis were made.
constexpr const char* rules_attribute = "pixel_rules";

bool has_field(const tpc::Conditions& conditions) {
  return is_stated(conditions.bz_tesla) || conditions.field_map.size() > 0;
}

/// With the default detector spelt out, so that naming it is no change.
io::StoredConditions comparable(tpc::Conditions conditions) {
  if (!conditions.detector) conditions.detector.emplace();
  return io::stored(conditions);
}

/// Returns what differs from the input's.
std::vector<std::string> gather_tpc(const Input& input, RunConditions& run) {
  Configuration& configuration = run.configuration;
  auto& conditions = configuration.get<tpc::Conditions>();
  if (input.tables) io::read_conditions(*input.tables, conditions);
  const io::StoredConditions before = comparable(conditions);
  // No threshold applies to samples from pages, so none does after a stop at their digits.
  if (input.tables && input.tables->number(digits_are_decoded)) configuration.get<tpc::ClusterSettings>().threshold = 0;
  if (input.conditions && !io::read_conditions(*input.conditions, conditions)) {
    throw io::FileError(
        input.conditions->path(),
        "has no conditions: no attribute such as bz_tesla, drift_cm_per_bin or row_radii_cm, and no table "
        "pad_gains, field_map, distortion_map, dead_pads or detector_rows");
  }
  if (const auto& name = input.options.detector)
    conditions.detector = name == "alice_run3" ? tpc::Detector::alice_run3() : tpc::Detector::alice_run1();
  configuration.apply(input.options.settings);

  const bool falls_back = !has_field(conditions) && input.collisions;
  for_each_setting(conditions, [&](const auto& info, float& value) {
    const auto in = [&](const std::optional<io::TableReader>& file) {
      return file ? file->number(info.name) : std::nullopt;
    };
    if (in(input.tables) || in(input.conditions) || configuration.is_given(fmt::format("tpc.{}", info.name))) {
      run.stated.emplace(info.name);
    } else if (const auto fallback = falls_back ? in(input.collisions) : std::nullopt) {
      value = static_cast<float>(*fallback);
      run.stated.emplace(info.name);
    }
  });
  if (conditions.field_map.size() > 0) run.stated.emplace("bz_tesla");
  return before.differences_from(comparable(conditions));
}

std::vector<std::string> gather_pixels(const Input& input, RunConditions& run) {
  const RecoOptions& options = input.options;
  pixel::Conditions& conditions = run.pixel_conditions;
  if (input.tables) {
    conditions.topology = pixel::Topology::phase2();
    io::read_pixel_tables(*input.tables, conditions);
  } else {
    conditions = io::read_pixel_conditions(options.inputs.front());
  }
  const io::StoredConditions before = io::stored(conditions);
  const bool takes_folder = options.conditions && !input.conditions;
  if (takes_folder) conditions = io::read_pixel_conditions(*options.conditions);
  if (input.conditions && !io::read_pixel_tables(*input.conditions, conditions)) {
    throw io::FileError(
        input.conditions->path(),
        "has no pixel conditions: no table common, layers, modules, errors_by_size, error_bins or charge_bins");
  }
  if (conditions.modules.size() == 0)
    throw io::FileError(input.name(), "has no table modules, which its digis need; give one with --conditions");

  // A folder has only the errors of the standalone's rules.
  const bool is_standalone = !input.tables || takes_folder ||
                             input.tables->number(rules_attribute) == static_cast<int>(pixel::Rules::standalone);
  run.configuration.get<pixel::HitSettings>().rules = is_standalone ? pixel::Rules::standalone : pixel::Rules::cmssw;
  run.configuration.apply(options.settings);
  return before.differences_from(io::stored(conditions));
}

} // namespace

Configuration record_of(const io::TableReader& file) {
  const auto found = file.attributes().find("settings");
  const auto* const text = found == file.attributes().end() ? nullptr : std::get_if<std::string>(&found->second);
  return text != nullptr ? Configuration::from_record(*text) : Configuration{};
}

bool is_of_reco(const Configuration& record) {
  return std::ranges::any_of(all_steps(), [&](const Step& step) { return record.has_given(step.section); });
}

RunConditions::RunConditions(const Input& input) : are_of_pixels(input.is_of_pixels) {
  changed = are_of_pixels ? gather_pixels(input, *this) : gather_tpc(input, *this);
  if (!input.tables) return;
  const io::TableReader& file = *input.tables;
  record = record_of(file);
  // A result states all that it was made with. What another file does not state, the user may tell.
  std::erase_if(changed, [&](std::string_view name) {
    const std::size_t slash = name.find('/');
    return !is_of_reco(record) && !file.attributes().contains(name) && !file.has_table(name) &&
           !file.has_column(name.substr(0, slash), name.substr(slash + 1));
  });
}

void RunConditions::require_field(const Input& input) const {
  const auto& conditions = configuration.get<tpc::Conditions>();
  if (!has_field(conditions)) {
    throw io::FileError(input.name(), "states no field. Give it with its sign along +z, as in --set tpc.bz_tesla=-0.5, "
                                      "or name a file that states it with --conditions");
  }
  static_cast<void>(tpc::field_of(conditions));
}

io::StoredConditions RunConditions::to_store(bool are_used) const {
  if (are_of_pixels) {
    io::StoredConditions stored = io::stored(pixel_conditions);
    stored.attributes[rules_attribute] = static_cast<std::int64_t>(configuration.get<pixel::HitSettings>().rules);
    return stored;
  }
  const auto& conditions = configuration.get<tpc::Conditions>();
  io::StoredConditions stored = io::stored(conditions);
  for_each_setting(conditions, [&](const auto& info, float /*value*/) {
    if (const std::string name(info.name); !are_used && !stated.contains(name)) stored.attributes.erase(name);
  });
  return stored;
}

std::string RunConditions::describe(bool is_continuous) const {
  if (are_of_pixels) {
    const pixel::BeamSpot& beam = pixel_conditions.beam_spot;
    return fmt::format("beam spot at ({:.4g}, {:.4g}, {:.4g}) cm", beam.x, beam.y, beam.z);
  }
  const auto& conditions = configuration.get<tpc::Conditions>();
  std::string text = has_field(conditions) ? fmt::format("field {} T", tpc::field_of(conditions)) : "no field stated";
  if (is_continuous) {
    text += fmt::format(", drift velocity {} cm per time bin{}", conditions.drift_cm_per_bin,
                        stated.contains("drift_cm_per_bin") ? "" : " (assumed)");
  } else if (const auto& detector = conditions.detector) {
    text += fmt::format(", {} {} rows", detector->rows.size(),
                        tpc::row_shape_names[static_cast<std::size_t>(detector->row_shape)]);
  }
  for (io::AnyTable& table : io::stored(conditions).tables) {
    std::ranges::replace(table.name, '_', ' ');
    if (!table.name.starts_with("detector")) text += ", " + table.name;
  }
  return text;
}

} // namespace driftlane::app
