#include "app/parts.hpp"

#include "app/report.hpp"
#include "io/page_files.hpp"

#include <fmt/format.h>

namespace driftlane::app {
namespace {

using Frame = std::optional<std::uint32_t>;

Part part_of_frame(std::uint32_t number, Frame only) {
  return {.place = {number},
          .where = number > 0 ? fmt::format("frame {}", number) : "",
          .is_lead_in = only && only != number};
}

/// Whether the plan tracks clusters that are still in the frames in which they arrived.
bool may_splice(const Input& input, const Plan& plan) {
  const bool has_clusters = plan.takes(tpc::Clusters::name) || plan.takes(tpc::Compressed::name);
  return std::ranges::any_of(plan.steps, &Step::tracks_clusters) &&
         (!has_clusters || input.home_of(io::FrameSpans::name) == nullptr);
}

/// Narrows the frames to the `only` one, and gives those to read: its lead-in too, if it has one.
std::set<std::uint32_t> choose_frames(Parts& parts, Frame only, bool may_splice) {
  const auto is_followed = [](const auto& entry) { return entry.second.is_followed; };
  parts.need_splicing = may_splice && std::ranges::any_of(parts.links, is_followed);
  if (!only) return parts.frames;
  if (!parts.frames.contains(*only)) {
    throw InputError(fmt::format("there is no data in frame {}; the first frame with any is {}, and the last {}", *only,
                                 *parts.frames.begin(), *parts.frames.rbegin()));
  }
  parts.frames = {*only};
  const auto before = parts.links.find(*only - 1);
  const bool has_lead_in = parts.need_splicing && before != parts.links.end() && is_followed(*before);
  if (!has_lead_in) return parts.frames;
  if (const int orbits = before->second.orbits;
      orbits % 2 != 0 || static_cast<float>(orbits) * tpc::bins_per_orbit < -tpc::earliest_cluster)
    throw UsageError("--frame needs an even number of orbits, four or more, or the frame depends on all before it");
  return {*only - 1, *only};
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
    if (table.name == Collisions::name || table.name == Ancestry::name) continue;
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
  return frames;
}

/// A frame that is not in the file follows none.
std::map<std::uint32_t, FrameLink> links_in(const io::TableReader& file, const std::set<std::uint32_t>& frames) {
  std::map<std::uint32_t, FrameLink> links;
  if (!file.has_column(io::TimeFrames::name, "is_followed")) return links;
  const auto table = file.read<io::TimeFrames>();
  const io::FrameRows& rows = file.frames(io::TimeFrames::name);
  const bool is_spliced = file.has<io::FrameSpans>(); // It then has all its frames, even those left empty.
  for (const auto& [frame, own] : rows) {
    if (own.size == 0) continue;
    const bool are_both_there =
        is_spliced ? rows.contains(frame + 1) : frames.contains(frame) && frames.contains(frame + 1);
    links[frame] = {static_cast<int>(table.orbits[own.first]), table.is_followed[own.first] != 0 && are_both_there};
  }
  if (!is_spliced) return links;
  const auto spans = file.read<io::FrameSpans>();
  for (const auto& [frame, own] : file.frames(io::FrameSpans::name)) { // The frame before need not be in the file.
    if (own.size > 0 && spans.orbits_before[own.first] > 0)
      links[frame - 1] = {static_cast<int>(spans.orbits_before[own.first]), true};
  }
  return links;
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
  const io::TableReader& file = *input.home_of(plan.taken.front().table.name);
  Parts parts{.frames = frames_with_data(input, plan)};
  parts.links = links_in(file, parts.frames);
  const bool are_points = plan.takes(tpc::Points::name);
  std::vector<std::pair<std::uint32_t, io::RowRange>> items;
  for (const std::uint32_t number : choose_frames(parts, input.options.frame, may_splice(input, plan))) {
    const auto pieces =
        are_points ? whole_events(file, file.rows_of(tpc::Points::name, number)) : std::vector<io::RowRange>(1);
    for (const io::RowRange points : pieces) items.emplace_back(number, points);
  }
  // Labels may name the particles of any frame.
  std::optional<io::AnyTable> particles;
  if (plan.takes(Ancestry::name)) {
    particles = file.read(io::declared<Ancestry>(), file.rows_of(Ancestry::name, input.options.frame),
                          targets_of(input, Ancestry::name, input.options.frame));
  }
  const auto read = [&input, &plan, are_points, particles](const auto& item) {
    const auto& [number, points] = item;
    Part part = part_of_frame(number, input.options.frame);
    if (are_points) {
      take(input, io::declared<tpc::Points>(), points, part);
      part.place.rows[std::string(tpc::Clusters::name)] = part.place.rows[std::string(tpc::Points::name)];
      if (points.first > 0) part.where = fmt::format("the points from row {}", points.first);
    }
    if (particles) part.tables[particles->name] = *particles;
    take_frame(input, plan, part);
    return part;
  };
  parts.next = in_turn(items, read);
  return parts;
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
      if (plan.takes(name)) part.tables[name] = table;
      part.outputs.push_back(table);
    }
    return part;
  };
  Part part = read(*input.home_of(Tracks::name));
  const io::AnyColumn* const stated = part.tables.at(std::string(Collisions::name)).find("bz_tesla");
  std::string description = "no collisions";
  if (stated != nullptr && stated->size() > 0) {
    const auto [low, high] = std::ranges::minmax(stated->as<float>("collisions/bz_tesla"));
    description =
        low == high ? fmt::format("field {:.4g} T", low) : fmt::format("fields {:.4g} to {:.4g} T", low, high);
  }
  const auto next = [first = std::make_shared<std::optional<Part>>(std::move(part)), read,
                     &input]() -> std::optional<Part> {
    if (*first) return std::exchange(*first, std::nullopt);
    const auto chunk = input.more_tables ? input.more_tables() : nullptr;
    return chunk ? std::optional(read(io::TableReader(chunk))) : std::nullopt;
  };
  return {.next = next, .description = description, .bring_kept_tables = true};
}

} // namespace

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

Parts page_parts(std::span<const Path> files, const Configuration& configuration, Frame only, bool may_splice) {
  std::vector<io::PageFrame> frames = io::frames_of_files(files, configuration.get<tpc::ClusterSettings>().orbits,
                                                          configuration.get<PageSettings>().given_first_orbit());
  Parts parts;
  for (const io::PageFrame& frame : frames) {
    parts.frames.insert(frame.number);
    parts.links[frame.number] = {static_cast<int>(frame.orbits), frame.is_followed};
  }
  const std::set<std::uint32_t> chosen = choose_frames(parts, only, may_splice);
  std::erase_if(frames, [&](const io::PageFrame& frame) { return !chosen.contains(frame.number); });
  parts.description = fmt::format("first orbit {}", (only ? frames.back() : frames.front()).first_orbit);
  parts.next = in_turn(frames, [files, only](const io::PageFrame& frame) {
    Part part = part_of_frame(frame.number, only);
    io::read_ahead(files, frame);
    part.load_pages = [files, frame] { return io::LoadedPages(files, frame); };
    part.outputs.push_back(io::erased(io::TimeFrames{{frame.run},
                                                     {frame.counter},
                                                     {frame.first_orbit},
                                                     {frame.orbits},
                                                     {static_cast<std::uint8_t>(frame.is_followed)}}));
    return part;
  });
  return parts;
}

Parts parts_of(const Input& input, const Plan& plan, const Configuration& configuration, std::size_t batch_size) {
  const Progress progress("looking for time frames");
  if (input.raw_kind == raw_pages) {
    Parts parts = page_parts(input.options.inputs, configuration, input.options.frame, may_splice(input, plan));
    parts.next = [&input, &plan, next = std::move(parts.next)] {
      std::optional<Part> part = next();
      if (part) take_frame(input, plan, *part);
      return part;
    };
    return parts;
  }
  const Step& last = *plan.steps.back();
  if (last.takes_tpc_conditions || last.compresses() || last.decompresses()) return frame_parts(input, plan);
  if (input.options.frame) throw UsageError("--frame is for TPC data, and this input has no time frames");
  return input.is_of_pixels ? event_parts(input, plan, batch_size)
                            : assigned_parts(input, plan, configuration.get<tpc::Conditions>().bz_tesla);
}

void copy_tables(const Input& input, const Parts& parts, const std::vector<io::Choice>& choices,
                 io::TableWriter& output) {
  const Progress progress("copying the input's tables");
  const Frame only = input.options.frame;
  for (const io::Choice& choice : choices) {
    const std::string& name = choice.table;
    const io::TableReader& home = *input.home_of(name);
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
