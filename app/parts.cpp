#include "app/parts.hpp"

#include "app/report.hpp"
#include "io/page_files.hpp"

#include <fmt/format.h>

namespace driftlane::app {
namespace {

using Frame = std::optional<std::uint32_t>;

/// Gives `read(item)` for each in turn.
template <class Item, class Read> auto in_turn(std::vector<Item> items, Read read) {
  return [items = std::move(items), read, count = std::size_t{0}]() mutable {
    return count < items.size() ? std::optional<Part>(read(items[count++])) : std::nullopt;
  };
}

Part part_of_frame(std::uint32_t number) {
  return {.place = {number}, .where = number > 0 ? fmt::format("frame {}", number) : ""};
}

void keep_only(Frame only, std::set<std::uint32_t>& frames) {
  if (only && !frames.contains(*only)) {
    throw InputError(fmt::format("there is no data in frame {}; the first frame with any is {}, and the last {}", *only,
                                 *frames.begin(), *frames.rbegin()));
  }
  if (only) frames = {*only};
}

/// Labels pass through the stages as they are, so they move only if their particles do.
io::RowPlaces targets_of(const Input& input, std::string_view table, Frame frame) {
  io::RowPlaces targets = input.home_of(table)->targets_of(table, frame);
  if (input.collisions) targets[std::string(Collisions::name)] = input.collisions->rows_of(Collisions::name, frame);
  if (!input.options.frame) targets.erase("particles");
  return targets;
}

/// Adds some of the rows that a table has in the part's frame.
void take(const Input& input, const io::DeclaredTable& table, io::RowRange rows, Part& part) {
  const io::TableReader& home = *input.home_of(table.name);
  part.tables[std::string(table.name)] = home.read(table, rows, targets_of(input, table.name, part.place.number));
  const std::size_t n_cut = input.options.frame ? home.rows_of(table.name, input.options.frame).first : 0;
  part.place.rows[std::string(table.name)] = {rows.first - n_cut, rows.size};
}

/// Adds the frame's rows of the tables that the plan takes, unless the part has them.
void take_frame(const Input& input, const Plan& plan, Part& part) {
  for (const Step::Input& taken : plan.taken) {
    const io::TableReader* const home = input.home_of(taken.table.name);
    if (home != nullptr && !part.tables.contains(taken.table.name))
      take(input, taken.table, home->rows_of(taken.table.name, part.place.number), part);
  }
}

std::set<std::uint32_t> frames_with_data(const Input& input, const Plan& plan) {
  std::set<std::uint32_t> frames;
  for (const auto& [table, is_optional] : plan.taken) { // Labels come after what they label.
    if (table.name == Collisions::name) continue;
    for (const auto& [number, rows] : input.home_of(table.name)->frames(table.name)) {
      if (rows.size == 0) continue;
      if (is_optional && !frames.contains(number)) {
        throw InputError(
            fmt::format("{} has rows of frame {}, but {} has none", table.name, number, plan.taken.front().table.name));
      }
      frames.insert(number);
    }
  }
  if (frames.empty()) frames = {0};
  keep_only(input.options.frame, frames);
  return frames;
}

/// Cuts points into parts of whole events, each small enough for the cache and for a device. Events that do not come in
/// order stay in one part.
std::vector<io::RowRange> whole_events(const io::TableReader& file, io::RowRange rows) {
  constexpr std::size_t usual_points = 1 << 20, most_events = 1 << 10;
  std::vector<io::RowRange> parts{{rows.first, 0}};
  std::uint32_t latest = 0;
  std::size_t n_events = 0;
  bool rises = true;
  io::for_each_block(rows, [&](io::RowRange block) {
    for (const std::uint32_t event : file.read<std::uint32_t>(tpc::Points::name, "event", block)) {
      rises = rises && event >= latest;
      if (std::exchange(latest, event) != event && (++n_events > most_events || parts.back().size >= usual_points)) {
        parts.push_back({parts.back().end(), 0});
        n_events = 1;
      }
      ++parts.back().size;
    }
  });
  return rises ? parts : std::vector{rows};
}

Parts frame_parts(const Input& input, const Plan& plan) {
  const std::set<std::uint32_t> frames = frames_with_data(input, plan);
  const io::TableReader& file = *input.home_of(plan.taken.front().table.name);
  const bool are_points = plan.takes(tpc::Points::name);
  std::vector<std::pair<std::uint32_t, io::RowRange>> items;
  for (const std::uint32_t number : frames) {
    const auto pieces =
        are_points ? whole_events(file, file.rows_of(tpc::Points::name, number)) : std::vector<io::RowRange>(1);
    for (const io::RowRange points : pieces) items.emplace_back(number, points);
  }
  const auto read = [&input, &plan, are_points](const auto& item) {
    const auto& [number, points] = item;
    Part part = part_of_frame(number);
    if (are_points) {
      take(input, io::declared<tpc::Points>(), points, part);
      part.place.rows[std::string(tpc::Clusters::name)] = part.place.rows[std::string(tpc::Points::name)];
      if (points.first > 0) part.where = fmt::format("the points from row {}", points.first);
    }
    take_frame(input, plan, part);
    return part;
  };
  return {in_turn(items, read), frames};
}

/// The columns that go to the output: all that have the table's length.
io::Choice kept_columns(const Input& input, const Plan& plan, const io::TableReader& home, const std::string& table) {
  io::Choice choice{table, home.columns(table)};
  const std::size_t n_rows = home.table_rows(table);
  std::erase_if(choice.columns, [&](const std::string& column) { return home.rows(table, column) != n_rows; });
  // Particles name the input's own collisions, and those of all frames unless they have frames themselves.
  const bool has_collisions =
      plan.keeps(Collisions::name) && !input.collisions &&
      (!input.options.frame || home.has_column(table, io::frame_column) || home.frames(Collisions::name).size() == 1);
  if (table == "particles" && !has_collisions) std::erase(choice.columns, "collision");
  return choice;
}

/// The user may give the field of collisions that state none, but not another.
void settle_field(io::AnyTable& collisions, float given) {
  if (!is_stated(given)) return;
  if (collisions.find("bz_tesla") == nullptr) collisions.set("bz_tesla", Column(std::vector(collisions.size(), given)));
  constexpr float share = 0.01F; // ALICE's nominal 0.5 T are 0.5007.
  for (const float own : collisions.find("bz_tesla")->as<float>("collisions/bz_tesla")) {
    if (std::abs(own - given) > share * std::abs(own))
      throw InputError(
          fmt::format("its tracks were fitted in a field of {:.4g} T, but tpc.bz_tesla is {}", own, given));
  }
}

/// Tracks that know their collision have no time frames. A file of tables is one part, and an AO2D or ESD many.
Parts assigned_parts(const Input& input, const Plan& plan, float given_field) {
  const auto read = [&input, &plan, given_field](const io::TableReader& file) {
    Part part;
    for (const std::string& name : plan.kept) {
      const io::TableReader& home = input.collisions && name == Collisions::name ? *input.collisions : file;
      const io::RowPlaces targets = input.more_tables ? io::RowPlaces{} : targets_of(input, name, std::nullopt);
      io::AnyTable table = home.read(kept_columns(input, plan, home, name), home.rows_of(name, std::nullopt), targets);
      if (name == Collisions::name) settle_field(table, given_field);
      part.outputs.push_back(part.tables[name] = table);
    }
    return part;
  };
  const auto first = std::make_shared<std::optional<Part>>(read(*input.home_of(Tracks::name)));
  const io::AnyColumn* const stated = first->value().tables.at(std::string(Collisions::name)).find("bz_tesla");
  std::string description = "no collisions";
  if (stated != nullptr && stated->size() > 0) {
    const auto [low, high] = std::ranges::minmax(stated->as<float>("collisions/bz_tesla"));
    description =
        low == high ? fmt::format("field {:.4g} T", low) : fmt::format("fields {:.4g} to {:.4g} T", low, high);
  }
  const auto next = [first, read, &input]() -> std::optional<Part> {
    if (*first) return std::exchange(*first, std::nullopt);
    const auto chunk = input.more_tables ? input.more_tables() : nullptr;
    return chunk ? std::optional(read(io::TableReader(chunk))) : std::nullopt;
  };
  return {.next = next, .description = description, .bring_kept_tables = true};
}

/// Consecutive pixel events, and their rows or bytes.
struct Batch {
  io::RowRange events, rows;
  std::size_t weight = 0;
};

/// `n_items` are words or digis.
void add_event(std::vector<Batch>& batches, std::size_t n_rows, std::size_t n_items, std::size_t batch_size) {
  constexpr std::size_t share_of_index = 4096;
  if (batches.back().weight >= batch_size)
    batches.push_back({{batches.back().events.end()}, {batches.back().rows.end()}});
  batches.back().events.size += 1;
  batches.back().rows.size += n_rows;
  batches.back().weight += n_items + share_of_index;
}

std::size_t count_events(const io::TableReader& file, const io::FrameRows& events) {
  // Event numbers count rows of the output's index, so labels such as a run's own would make it huge.
  constexpr std::size_t most_empty = 100000;
  const double n_events = std::max(file.number(n_events_attribute).value_or(0), events.rbegin()->first + 1.0);
  if (n_events <= static_cast<double>(events.size() + most_empty)) return static_cast<std::size_t>(n_events);
  throw InputError(fmt::format("over {} of its events are empty; number them from 0", most_empty));
}

Parts event_parts(const Input& input, const Plan& plan, std::size_t batch_size) {
  const Path& folder = input.options.inputs.front();
  const io::DeclaredTable& table = plan.taken.front().table;
  std::vector<Batch> batches(1);
  if (const auto& file = input.tables) {
    const io::FrameRows& events = file->frames(table.name, "event");
    for (std::size_t event = 0, n = count_events(*file, events); event < n; ++event) {
      const std::size_t size = io::rows_of_frame(events, event).size;
      add_event(batches, size, size, batch_size);
    }
  } else {
    io::for_each_pixel_event(
        folder, [&](std::size_t bytes) { add_event(batches, bytes, bytes / sizeof(std::uint32_t), batch_size); });
  }
  const auto read = [&input, &folder, &table](const Batch& batch) {
    Part part{.place = {.rows = {{std::string(io::events_table), batch.events}}}};
    if (batch.events.first > 0) part.where = fmt::format("the batch from event {}", batch.events.first);
    if (input.tables) {
      part.tables[std::string(table.name)] = input.tables->read(table, batch.rows, part.place.rows);
      part.place.rows[std::string(pixel::Digis::name)] = batch.rows;
    } else {
      part.events.emplace(folder, batch.rows.first, batch.rows.size);
    }
    return part;
  };
  const std::size_t n_events = batches.back().events.end();
  return {.next = in_turn(batches, read), .n_events = n_events, .description = counted(n_events, "pixel event")};
}

} // namespace

Parts page_parts(std::span<const Path> files, const Configuration& configuration, Frame only_frame) {
  std::vector<io::PageFrame> frames = io::frames_of_files(files, configuration.get<tpc::ClusterSettings>().orbits,
                                                          configuration.get<PageSettings>().given_first_orbit());
  std::set<std::uint32_t> numbers;
  for (const io::PageFrame& frame : frames) numbers.insert(frame.number);
  keep_only(only_frame, numbers);
  std::erase_if(frames, [&](const io::PageFrame& frame) { return !numbers.contains(frame.number); });
  const auto read = [files](const io::PageFrame& frame) {
    Part part = part_of_frame(frame.number);
    part.pages = io::LoadedPages(files, frame);
    part.outputs.push_back(io::erased(io::TimeFrames{{frame.run}, {frame.counter}, {frame.first_orbit}}));
    return part;
  };
  return {.next = in_turn(frames, read),
          .frames = numbers,
          .description = fmt::format("first orbit {}", frames.front().first_orbit)};
}

Parts parts_of(const Input& input, const Plan& plan, const Configuration& configuration, std::size_t batch_size) {
  const Progress progress("looking for time frames");
  if (input.raw_kind == raw_pages) {
    Parts parts = page_parts(input.options.inputs, configuration, input.options.frame);
    parts.next = [&input, &plan, next = std::move(parts.next)] {
      std::optional<Part> part = next();
      if (part) take_frame(input, plan, *part);
      return part;
    };
    return parts;
  }
  if (!input.is_of_pixels && plan.steps.back()->takes_tpc_conditions) return frame_parts(input, plan);
  if (input.options.frame) throw UsageError("--frame is for TPC data, and this input has no time frames");
  return input.is_of_pixels ? event_parts(input, plan, batch_size)
                            : assigned_parts(input, plan, configuration.get<tpc::Conditions>().bz_tesla);
}

void copy_kept_tables(const Input& input, const Plan& plan, const Parts& parts, io::TableWriter& output) {
  if (parts.bring_kept_tables) return;
  const Progress progress("copying the input's tables");
  const Frame only = input.options.frame;
  for (const std::string& name : plan.kept) {
    const io::TableReader& home = *input.home_of(name);
    const io::Choice choice = kept_columns(input, plan, home, name);
    const bool needs_frame = !parts.frames.empty() && name != "particles" && !home.has_column(name, io::frame_column);
    // With all frames, every row keeps its number.
    const io::RowPlaces targets = only ? targets_of(input, name, only) : io::RowPlaces{};
    io::for_each_block(home.rows_of(name, only), [&](io::RowRange rows) {
      io::AnyTable block = home.read(choice, rows, targets);
      if (needs_frame) block.set(io::frame_column, Column(std::vector<std::uint32_t>(rows.size)));
      output.append(block);
    });
  }
}

} // namespace driftlane::app
