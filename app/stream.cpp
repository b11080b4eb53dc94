#include "app/stream.hpp"

#include "app/report.hpp"

#include <numeric>

namespace driftlane::app {
namespace {

constexpr float endless = tpc::Recording::endless;
/// What a part calls the columns of its clusters that no stage knows.
constexpr const char* own_columns = "own columns of clusters";

void replace_output(Part& part, io::AnyTable table) {
  std::erase_if(part.outputs, [&](const io::AnyTable& other) { return other.name == table.name; });
  part.outputs.push_back(std::move(table));
}

} // namespace

Stream::Stream(const Input& input, const Plan& plan, const Parts& parts, const Device& device)
    : input_(input), plan_(plan), parts_(parts) {
  std::optional<Moment> next;
  for (const auto& [frame, link] : parts.links) {
    // Bins run on over an edge, so a frame's first is the next whole one after its first orbit begins.
    const auto [first_frame, begin] = next.value_or(Moment{frame, 0});
    const double end = begin + link.orbits * double{tpc::bins_per_orbit};
    spans_[frame] = {{first_frame, std::ceil(begin)}, static_cast<float>(std::ceil(end) - std::ceil(begin))};
    next = link.is_followed ? std::optional(Moment{first_frame, end}) : std::nullopt;
  }
  if (parts.need_splicing) splicer_.emplace(device);
  const bool was_spliced = input.home_of(io::FrameSpans::name) != nullptr && !parts.frames.empty();
  if (plan.keeps(Collisions::name) && (splicer_ || (was_spliced && input.collisions))) read_collisions();
}

Stream::Moment Stream::moment(std::uint32_t frame, double time) const {
  const auto span = spans_.find(frame);
  if (span == spans_.end()) return {frame, time};
  return {span->second.start.first, span->second.start.second + time};
}

void Stream::read_collisions() {
  const io::TableReader& home = *input_.home_of(Collisions::name);
  if (!home.has_column(Collisions::name, "time")) return;
  const io::RowRange all = home.rows_of(Collisions::name, std::nullopt);
  const auto times = home.read<float>(Collisions::name, "time", all);
  if (!std::ranges::all_of(times, [](float time) { return std::isfinite(time); })) return;
  std::vector<std::uint32_t> frames(all.size), order(all.size);
  for (const auto& [frame, rows] : home.frames(Collisions::name))
    std::fill_n(frames.begin() + rows.first, rows.size, frame);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t row) { return moment(frames[row], times[row]); });
  for (const std::uint32_t row : order) {
    moments_.push_back(moment(frames[row], times[row]));
    frames_.push_back(frames[row]);
    times_.push_back(times[row]);
  }
  are_reordered_ = !std::ranges::is_sorted(order);
  collisions_ = home.read(kept_columns(input_, plan_, home, std::string(Collisions::name)), all).gathered(order);
}

std::vector<io::Choice> Stream::unchanged_tables() const {
  constexpr std::array spliced{tpc::Clusters::name, tpc::ClusterLabels::name, io::FrameSpans::name};
  std::vector<io::Choice> choices;
  for (const std::string& table : plan_.kept) {
    if ((splicer_ && std::ranges::count(spliced, table) > 0) || (collisions_ && table == Collisions::name)) continue;
    const io::TableReader& home = *input_.home_of(table);
    choices.push_back(kept_columns(input_, plan_, home, table));
    if (table == sim::Particles::name && collisions_ && (are_reordered_ || home.has_column(table, io::frame_column)))
      std::erase(choices.back().columns, "collision"); // It would name other rows, or rows of another frame.
  }
  return choices;
}

void Stream::admit(Part& part) {
  part.turn = std::exchange(last_turn_, part.has_passed.get_future().share());
  if (!part.place.number) return;
  const std::uint32_t frame = *part.place.number;
  if (const auto span = spans_.find(frame); span != spans_.end()) part.recording.until = span->second.n_bins;

  const io::TableReader* const file = input_.tables ? &*input_.tables : nullptr;
  if (!splicer_ && file != nullptr && file->has<io::FrameSpans>()) {
    if (const auto span = file->read<io::FrameSpans>(frame); span.size() > 0) {
      part.recording = {span.recorded_since[0], span.recorded_until[0]};
      part.collision_times = {span.since[0], span.until[0]};
    }
  }
  if (splicer_ && plan_.keeps(tpc::Clusters::name)) {
    io::Choice own = kept_columns(input_, plan_, *file, std::string(tpc::Clusters::name));
    std::erase_if(own.columns, [&](const std::string& column) {
      return column == io::frame_column || io::find_declared(own.table, column) != nullptr;
    });
    part.tables[own_columns] = file->read(own, file->rows_of(own.table, frame));
  }
}

void Stream::splice(tpc::Splicer& splicer, Part& part, const tpc::Conditions& conditions) {
  const auto link = parts_.links.find(part.place.number.value_or(0));
  const int orbits_to_next = link != parts_.links.end() && link->second.is_followed ? link->second.orbits : 0;
  auto clusters = io::typed<tpc::Clusters>(part.tables.at(std::string(tpc::Clusters::name)));
  clusters.recording = part.recording;
  const auto labels = part.tables.find(tpc::ClusterLabels::name);
  const bool has_labels = labels != part.tables.end();
  const auto spliced = splicer(clusters, conditions, orbits_to_next,
                               has_labels ? io::typed<tpc::ClusterLabels>(labels->second) : tpc::ClusterLabels{});

  io::AnyTable table = part.tables[std::string(tpc::Clusters::name)] = io::erased<tpc::Clusters>(spliced);
  if (const auto own = part.tables.extract(own_columns)) {
    const io::AnyTable all = held_columns_.followed_by(own.mapped());
    for (const auto& [name, values] : all.gathered(spliced.source).columns) table.set(name, values);
    held_columns_ = all.gathered(spliced.held);
  }
  replace_output(part, table);
  if (has_labels) replace_output(part, labels->second = io::erased(spliced.labels));

  const float next_since = orbits_to_next > 0 ? spliced.cut - spans_.at(link->first).n_bins : -endless;
  part.recording = spliced.recording;
  part.collision_times = {std::exchange(next_since_, next_since), spliced.cut};
  part.outputs.push_back(io::erased(io::FrameSpans{{part.collision_times.since},
                                                   {part.collision_times.until},
                                                   {part.recording.since},
                                                   {part.recording.until},
                                                   {std::exchange(orbits_before_, orbits_to_next)}}));
}

void Stream::give_collisions(const io::AnyTable& all, Part& part) {
  const std::uint32_t frame = part.place.number.value_or(0);
  const auto row_at = [&](float time) -> std::size_t {
    return std::ranges::lower_bound(moments_, moment(frame, time)) - moments_.begin();
  };
  const std::size_t first = row_at(part.collision_times.since);
  const io::RowRange rows = latest_collisions_ = {first, std::max(row_at(part.collision_times.until), first) - first};
  for (std::size_t row = rows.first; row < rows.end(); ++row) {
    if (std::exchange(frames_[row], frame) != frame)
      times_[row] = static_cast<float>(moments_[row].second - moment(frame, 0).second);
  }
  io::AnyTable& own = part.tables[std::string(Collisions::name)] = all.slice(rows);
  own.set("time", Column(std::vector(times_.begin() + rows.first, times_.begin() + rows.end())));
  part.place.rows[std::string(Collisions::name)] = {input_.options.frame ? 0 : rows.first, rows.size};
}

double Stream::pass(Part& part, const tpc::Conditions& conditions) {
  if (!splicer_ && !collisions_) return 0;
  if (part.turn.valid()) part.turn.get(); // It throws if the part before has failed.
  const Stopwatch watch;
  if (splicer_) splice(*splicer_, part, conditions);
  const double seconds = splicer_ ? watch.seconds() : 0;
  if (collisions_) give_collisions(*collisions_, part);
  part.has_passed.set_value();
  return seconds;
}

void Stream::finish(io::TableWriter& output) const {
  if (!collisions_) return;
  io::AnyTable table = *collisions_;
  table.set("time", Column(std::vector(times_)));
  table.set(io::frame_column, Column(std::vector(frames_)));
  output.append(input_.options.frame ? table.slice(latest_collisions_) : table);
}

} // namespace driftlane::app
