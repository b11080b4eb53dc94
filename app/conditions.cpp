#include "app/conditions.hpp"

#include "io/pixel_tables.hpp"

#include <fmt/format.h>

namespace driftlane::app {
namespace {

/// The root attribute that says under which rules a file's digis were made.
constexpr const char* rules_attribute = "pixel_rules";
/// The one that says that nobody stated the drift velocity with which its tracks were made.
constexpr const char *drift_is_assumed = "drift_is_assumed", *drift = "drift_cm_per_bin";

bool has_field(const tpc::Conditions& conditions) {
  return is_stated(conditions.bz_tesla) || conditions.field_map.size() > 0;
}

/// With the default detector spelt out, so that naming it is no change.
io::StoredConditions comparable(io::ConditionsByFrame conditions) {
  auto& detector = conditions.from_frame.at(0).detector;
  if (!detector) detector.emplace();
  return io::stored(conditions);
}

/// Returns what differs from the input's.
std::vector<std::string> gather_tpc(const Input& input, RunConditions& run) {
  Configuration& configuration = run.configuration;
  io::ConditionsByFrame& all = run.tpc_conditions;
  if (input.tables) all.read(*input.tables);
  const io::StoredConditions before = comparable(all);
  // No threshold applies to samples from pages, so none does after a stop at their digits.
  if (input.tables && input.tables->number(digits_are_decoded)) configuration.get<tpc::ClusterSettings>().threshold = 0;
  if (const io::ConditionsFile* const empty = io::read_conditions(input.conditions, all)) {
    throw io::FileError(
        empty->tables.path(),
        "has no conditions: no attribute such as bz_tesla, drift_cm_per_bin or row_radii_cm, and no table "
        "pad_gains, field_map, distortion_map, dead_pads, frame_conditions or detector_rows");
  }
  const std::uint32_t first_frame = input.options.frame.value_or(0);
  auto& conditions = configuration.get<tpc::Conditions>() = all.in(first_frame);
  if (const auto& name = input.options.detector)
    conditions.detector = name == "alice_run3" ? tpc::Detector::alice_run3() : tpc::Detector::alice_run1();
  configuration.apply(input.options.settings);

  const bool falls_back = !has_field(conditions) && input.collisions;
  for_each_setting(conditions, [&](const auto& info, float& value) {
    const auto states = [&](const io::TableReader& file) {
      return io::states(file, info.name) && !(info.name == drift && file.number(drift_is_assumed));
    };
    const bool is_in_files = (input.tables && states(*input.tables)) ||
                             std::ranges::any_of(input.conditions, [&](const io::ConditionsFile& file) {
                               return file.first_frame <= first_frame && states(file.tables);
                             });
    const bool is_given = configuration.is_given(fmt::format("tpc.{}", info.name));
    const auto fallback = falls_back && !is_in_files && !is_given ? input.collisions->number(info.name) : std::nullopt;
    if (fallback) value = static_cast<float>(*fallback);
    if (is_in_files || is_given || fallback) run.stated.emplace(info.name);
    if (!is_given && !fallback) return;
    for (auto& [frame, own] : all.from_frame) own.*info.member = value;
  });
  for (auto& [frame, own] : all.from_frame) own.detector = conditions.detector;
  if (conditions.field_map.size() > 0) run.stated.emplace("bz_tesla");
  return before.differences_from(comparable(all));
}

/// A folder has only the errors of the standalone's rules.
pixel::Rules usual_rules(const Input& input, const pixel::Conditions& conditions) {
  using enum pixel::Rules;
  if (input.cms_events) return conditions.error_bins.size() > 0 ? cmssw : standalone;
  if (!input.tables || input.pixel_folder) return standalone;
  return input.tables->number(rules_attribute) == static_cast<int>(standalone) ? standalone : cmssw;
}

std::vector<std::string> gather_pixels(const Input& input, RunConditions& run) {
  const RecoOptions& options = input.options;
  pixel::Conditions& conditions = run.pixel_conditions;
  if (input.tables) {
    conditions.topology = pixel::Topology::phase2();
    io::read_pixel_tables(*input.tables, conditions);
  } else if (!input.cms_events) {
    conditions = io::read_pixel_conditions(options.inputs.front());
  }
  const io::StoredConditions before = io::stored(conditions);
  if (input.pixel_folder) { // It states nothing of what only tracks need.
    const pixel::Conditions own = std::exchange(conditions, io::read_pixel_conditions(*input.pixel_folder));
    std::tie(conditions.bz_tesla, conditions.material, conditions.dead_modules, conditions.layer_pairs) =
        std::tie(own.bz_tesla, own.material, own.dead_modules, own.layer_pairs);
  }
  for (const io::ConditionsFile& file : input.conditions) {
    if (io::read_pixel_tables(file.tables, conditions)) continue;
    throw io::FileError(
        file.tables.path(),
        "has no pixel conditions: no table such as common, layers, modules, cabling, gains or dead_modules");
  }
  if (input.cms_events && (conditions.cabling.size() == 0 || conditions.gains.size() == 0))
    throw io::FileError(
        input.name(),
        "has FED data, which need modules, cabling and gains; give a pixel folder or those tables with --conditions");
  if (conditions.modules.size() == 0 && !(input.tables && input.tables->has<pixel::Tracks>()))
    throw io::FileError(input.name(), "has no table modules, which its digis need; give one with --conditions");

  run.configuration.get<pixel::HitSettings>().rules = usual_rules(input, conditions);
  run.configuration.apply(options.settings);
  const auto& changes = run.configuration.get<PixelConditionSettings>();
  for (const float field :
       {run.configuration.get<tpc::Conditions>().bz_tesla, changes.bz_tesla}) { // --bz-tesla sets the first.
    if (is_stated(field)) conditions.bz_tesla = field;
  }
  if (changes.constants == PixelConditionSettings::Constants::run3) pixel::use_run3_constants(conditions);
  return before.differences_from(io::stored(conditions));
}

/// Null if the file has none.
const std::string* record_text(const io::TableReader& file) {
  const auto found = file.attributes().find("settings");
  return found == file.attributes().end() ? nullptr : std::get_if<std::string>(&found->second);
}

bool is_of_reco(const Configuration& record) {
  return std::ranges::any_of(all_steps(), [&](const Step& step) { return record.has_given(step.section); });
}

} // namespace

Configuration record_of(const io::TableReader& file) {
  const std::string* const text = record_text(file);
  return text != nullptr ? Configuration::from_record(*text) : Configuration{};
}

bool is_output_of_reco(const io::TableReader& file) {
  const std::string* const text = record_text(file); // Decompression has no settings, so it may be empty.
  return text != nullptr && (text->empty() || is_of_reco(Configuration::from_record(*text)));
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

bool RunConditions::states_drift() const { return stated.contains(drift); }

io::StoredConditions RunConditions::to_store(bool are_used) const {
  if (are_of_pixels) {
    io::StoredConditions stored = io::stored(pixel_conditions);
    stored.attributes[rules_attribute] = static_cast<std::int64_t>(configuration.get<pixel::HitSettings>().rules);
    return stored;
  }
  const auto& conditions = configuration.get<tpc::Conditions>();
  io::StoredConditions stored = io::stored(tpc_conditions);
  for_each_setting(conditions, [&](const auto& info, float /*value*/) {
    if (const std::string name(info.name); !are_used && !stated.contains(name)) stored.attributes.erase(name);
  });
  if (are_used && !states_drift()) stored.attributes[drift_is_assumed] = std::int64_t{1};
  return stored;
}

std::string RunConditions::describe(bool is_continuous) const {
  if (are_of_pixels) {
    const pixel::BeamSpot& beam = pixel_conditions.beam_spot;
    const float field = pixel_conditions.bz_tesla;
    return fmt::format("{}beam spot at ({:.4g}, {:.4g}, {:.4g}) cm",
                       is_stated(field) ? fmt::format("field {} T, ", field) : "", beam.x, beam.y, beam.z);
  }
  const auto& conditions = configuration.get<tpc::Conditions>();
  std::string text = has_field(conditions) ? fmt::format("field {} T", tpc::field_of(conditions)) : "no field stated";
  if (is_continuous) {
    text += fmt::format(", drift velocity {} cm per time bin{}", conditions.drift_cm_per_bin,
                        states_drift() ? "" : " (assumed)");
  } else if (const auto& detector = conditions.detector) {
    text += fmt::format(", {} {} rows", detector->rows.size(),
                        tpc::row_shape_names[static_cast<std::size_t>(detector->row_shape)]);
  }
  for (io::AnyTable& table : io::stored(tpc_conditions).tables) {
    std::ranges::replace(table.name, '_', ' ');
    if (!table.name.starts_with("detector")) text += ", " + table.name;
  }
  return text;
}

} // namespace driftlane::app
