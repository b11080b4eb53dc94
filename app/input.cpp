#include "app/input.hpp"

#include "app/steps.hpp"
#include "io/hdf5.hpp"
#include "io/tf_files.hpp"

#include <charconv>
#include <set>

namespace driftlane::app {
namespace {

void check_together(const std::vector<Path>& inputs) {
  std::set<Path> seen;
  for (const Path& input : inputs) {
    if (raw_kind_of(input) != raw_pages)
      throw UsageError(input.string() + " must be the only input; only files of TPC pages can be given together");
    if (io::has_o2_signature(input) != io::has_o2_signature(inputs.front()))
      throw UsageError(input.string() + ": page files and time-frame files cannot be mixed");
    if (!seen.insert(canonical(input)).second) throw UsageError(input.string() + " is given twice");
  }
}

/// A user's own table may have any name. Its columns then tell what it is, the most particular ones first.
void recognise_tables(io::TableReader& file) {
  std::vector<const io::DeclaredTable*> kinds;
  for (const Step& step : all_steps()) {
    const io::DeclaredTable& first = step.inputs.front().table;
    if (file.has_table(first.name) && first.name != Tracks::name) return;
    // Nothing but its name tells counts from electrons.
    if (!first.columns.empty() && !step.is_of_pixels) kinds.push_back(&first);
  }
  const auto n_needed = [](const io::DeclaredTable* kind) {
    return std::ranges::count(kind->columns, false, &io::DeclaredColumn::is_optional);
  };
  std::ranges::stable_sort(kinds, std::greater{}, n_needed);
  const bool has_any =
      file.has<Tracks>() || std::ranges::any_of(kinds, [&](const auto* kind) { return file.recognise(*kind); });
  // Other tables have x, y and z too, so it takes a column that V0s need.
  for (const std::string_view needed : {"bz_tesla", "time"}) {
    io::DeclaredTable collisions = io::declared<Collisions>();
    for (io::DeclaredColumn& column : collisions.columns) column.is_optional &= column.name != needed;
    if (has_any) file.recognise(collisions);
  }
}

Extensions::Chunks open_alice(const RecoOptions& options, const Extensions& extensions) {
  Extensions::Chunks chunks;
  if (io::format_of(options.inputs.front()) == io::Format::root) {
    Configuration configuration;
    configuration.apply(options.settings);
    AliceOptions alice = options.alice;
    if (const float field = configuration.get<tpc::Conditions>().bz_tesla; is_stated(field)) alice.bz_tesla = field;
    alice.drift_cm_per_bin = configuration.get<tpc::Conditions>().drift_cm_per_bin;
    alice.with_unassigned =
        configuration.get<V0Settings>().try_unassigned || configuration.get<CascadeSettings>().try_unassigned;
    chunks = extensions.open_alice(options.inputs.front(), alice);
  }
  if (!chunks && (options.alice.directory || !options.alice.keep.empty() || options.alice.with_stored))
    throw UsageError("--keep, --directory and --stored are for AO2D and ESD files");
  return chunks;
}

} // namespace

std::string_view raw_kind_of(const Path& input) {
  std::error_code unreadable;
  if (std::filesystem::is_directory(input, unreadable)) return fed_words;
  // A file that only claims to hold tables is best refused by their reader.
  if (io::format_of(input) != io::Format::unknown && !io::has_o2_signature(input)) return {};
  io::check_input(input);
  return io::has_hdf5_signature(input) ? "" : raw_pages;
}

io::TableReader open_tables(const Path& path, const Extensions& extensions) {
  const io::Format format = io::format_of(path);
  return format == io::Format::root || format == io::Format::parquet ? io::TableReader(extensions.open(path))
                                                                     : io::TableReader(path);
}

io::ConditionsFile open_conditions(const std::string& name, const Extensions& extensions) {
  const std::size_t sign = name.rfind('@');
  std::uint32_t frame = 0;
  const char* const end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + (sign + 1), end, frame);
  std::error_code unreadable;
  const bool has_frame =
      sign != std::string::npos && stop == end && error == std::errc{} && !exists(Path(name), unreadable);
  return {open_tables(has_frame ? name.substr(0, sign) : name, extensions), has_frame ? frame : 0};
}

Input::Input(const RecoOptions& options, const Extensions& extensions)
    : options(options), raw_kind(raw_kind_of(options.inputs.front())) {
  if (options.inputs.size() > 1) check_together(options.inputs);
  if (raw_kind.empty() && io::format_of(options.inputs.front()) == io::Format::root)
    cms_events = extensions.open_cms(options.inputs.front());
  if (cms_events) raw_kind = fed_words;
  if (options.from && !raw_kind.empty())
    throw UsageError("--from names a table, so it needs an HDF5, ROOT or Parquet input");
  more_tables = open_alice(options, extensions);
  if (raw_kind.empty()) {
    tables = more_tables ? io::TableReader(more_tables()) : open_tables(options.inputs.front(), extensions);
    recognise_tables(*tables);
  }
  is_of_pixels = std::ranges::any_of(all_steps(), [&](const Step& step) {
    const std::string_view first = step.inputs.front().table.name;
    return step.is_of_pixels && (first == raw_kind || home_of(first) != nullptr);
  });
  if (options.collisions) {
    if (is_of_pixels || more_tables) throw UsageError("--collisions is for TPC data, and for tables of tracks");
    collisions = open_tables(*options.collisions, extensions);
    collisions->recognise(io::declared<Collisions>());
    collisions->require_column(Collisions::name, "z");
  }
  for (const std::string& name : options.conditions) {
    if (is_of_pixels && name == options.conditions.front() && is_directory(Path(name))) {
      pixel_folder = name;
    } else if (conditions.emplace_back(open_conditions(name, extensions)).first_frame > 0 && is_of_pixels) {
      throw UsageError("--conditions with @N is for TPC data, and this input has no time frames");
    }
  }
}

const io::TableReader* Input::home_of(std::string_view table) const {
  if (collisions && table == Collisions::name) return &*collisions;
  return tables && tables->has_table(table) ? &*tables : nullptr;
}

std::vector<Path> Input::all_files() const {
  std::vector<Path> files = options.inputs;
  const auto add = [&](const std::vector<Path>& more) { files.insert(files.end(), more.begin(), more.end()); };
  for (const auto* const reader : {&tables, &collisions}) {
    if (*reader) add((*reader)->files());
  }
  if (raw_kind == fed_words && !cms_events) add(io::pixel_files(options.inputs.front()));
  for (const io::ConditionsFile& file : conditions) add(file.tables.files());
  if (pixel_folder) add(io::pixel_files(*pixel_folder));
  if (options.settings.config) add({*options.settings.config});
  return files;
}

std::string Input::name() const {
  return options.inputs.front().string() + (options.inputs.size() > 1 ? " and the files with it" : "");
}

} // namespace driftlane::app
