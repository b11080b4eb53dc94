#include "app/pixel_source.hpp"

namespace driftlane::app {
namespace {

/// What an event weighs besides its words: its share of the index.
constexpr std::size_t event_overhead = 4096;

struct Span {
  io::RowRange events, rows;
};

/// Cuts a sequence of events into batches.
class Batcher {
public:
  explicit Batcher(std::size_t batch_size) : batch_size_(batch_size) {}

  /// `n_rows` are of any unit, and `n_items` are words or digis.
  void add_event(std::size_t n_rows, std::size_t n_items) {
    if (weight_ >= batch_size_) {
      spans_.push_back({{spans_.back().events.end(), 0}, {spans_.back().rows.end(), 0}});
      weight_ = 0;
    }
    spans_.back().events.size += 1;
    spans_.back().rows.size += n_rows;
    weight_ += n_items + event_overhead;
  }

  /// `fill(batch, span)` reads one.
  template <class Fill> [[nodiscard]] PixelSource source(const Fill& fill) const {
    return {spans_.back().events.end(), spans_.size(), [fill, spans = spans_](std::size_t count) {
              PixelBatch batch{.first_event = spans[count].events.first};
              fill(batch, spans[count]);
              return batch;
            }};
  }

private:
  std::size_t batch_size_, weight_ = 0;
  std::vector<Span> spans_ = std::vector<Span>(1);
};

template <Table T> PixelSource table_source(const io::TableReader& file, std::size_t batch_size) {
  const io::FrameRows events = file.frames<T>("event");
  // Event numbers count rows of the output's index, so labels such as a run's own would make it huge.
  constexpr std::size_t most_empty = 100000;
  const double stated = file.number(n_events_attribute).value_or(0);
  const double n_events = std::max(stated, events.rbegin()->first + 1.0);
  if (!(n_events <= static_cast<double>(events.size() + most_empty))) {
    throw io::FileError(file.path(),
                        "over " + std::to_string(most_empty) + " of its events are empty; number them from 0");
  }
  Batcher batcher(batch_size);
  for (std::uint32_t event = 0; event < n_events; ++event) {
    const std::size_t size = io::rows_of_frame(events, event).size;
    batcher.add_event(size, size);
  }
  return batcher.source([file](PixelBatch& batch, const Span& span) {
    batch.first_digi = span.rows.first;
    batch.digis = {file.read_frame<T>(span.rows, span.events)};
    batch.digis.n_events = span.events.size;
  });
}

} // namespace

PixelSource folder_source(const Path& folder, std::size_t batch_size) {
  Batcher batcher(batch_size);
  io::for_each_pixel_event(folder, [&](std::size_t bytes) { batcher.add_event(bytes, bytes / sizeof(std::uint32_t)); });
  return batcher.source(
      [folder](PixelBatch& batch, const Span& span) { batch.raw.emplace(folder, span.rows.first, span.rows.size); });
}

PixelSource digi_source(const io::TableReader& file, bool are_calibrated, std::size_t batch_size) {
  return are_calibrated ? table_source<pixel::Digis>(file, batch_size) : table_source<io::InputDigis>(file, batch_size);
}

} // namespace driftlane::app
