// Cuts pixel events into batches.

#include "app/parts.hpp"
#include "app/report.hpp"

#include <fmt/format.h>

namespace driftlane::app {
namespace {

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

} // namespace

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
  } else if (input.cms_events) {
    constexpr std::size_t usual_words = 50000;
    for (std::size_t event = 0; event < input.cms_events->size; ++event) add_event(batches, 0, usual_words, batch_size);
  } else {
    io::for_each_pixel_event(
        folder, [&](std::size_t bytes) { add_event(batches, bytes, bytes / sizeof(std::uint32_t), batch_size); });
  }
  const auto read = [&input, &folder, &table](const Batch& batch) {
    Part part{.place = {.rows = {{std::string(io::events_table), batch.events}}}};
    if (batch.events.first > 0) part.where = fmt::format("the batch from event {}", batch.events.first);
    if (input.tables) {
      part.tables[std::string(table.name)] = input.tables->read(table, batch.rows, part.place.rows);
      part.place.rows[std::string(table.name == pixel::InputDigis::name ? pixel::Digis::name : table.name)] =
          batch.rows;
    } else if (input.cms_events) {
      part.events.emplace(folder, input.cms_events->read(batch.events));
    } else {
      part.events.emplace(folder, batch.rows.first, batch.rows.size);
    }
    return part;
  };
  const std::size_t n_events = batches.back().events.end();
  return {.next = in_turn(batches, read), .n_events = n_events, .description = counted(n_events, "pixel event")};
}

} // namespace driftlane::app
