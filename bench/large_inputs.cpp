#include "large_inputs.hpp"

#include "sim/random.hpp"
#include "sim/tpc.hpp"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>

namespace driftlane::bench {
namespace {

constexpr int bins_per_collision = 600;

/// Some rows of one collision's table.
struct Rows {
  int part;
  std::size_t begin, end;
};

/// `value(rows, row)` for each of these rows, end to end.
template <class Value> auto joined(const std::vector<Rows>& pieces, const Value& value) {
  std::vector<decltype(value(pieces[0], 0))> values;
  for (const Rows& rows : pieces) {
    for (std::size_t row = rows.begin; row < rows.end; ++row) values.push_back(value(rows, row));
  }
  return values;
}

template <class T> std::size_t first_row_of(const Column<T>& sorted, std::size_t value) {
  return std::ranges::lower_bound(sorted, value) - sorted.begin();
}

} // namespace

LargeFrame simulate_large_frame(int n_collisions) {
  std::vector<sim::TpcFrame> parts(n_collisions);
  tbb::parallel_for(0, n_collisions, [&](int part) {
    parts[part] =
        sim::simulate_tpc({.seed = part + 1, .collisions = 1, .time_bins = bins_per_collision, .multiplicity = 900});
  });

  std::vector<Rows> digits, collisions;
  std::vector<std::uint32_t> labelled;
  std::vector<std::uint64_t> particles;
  std::size_t n_digits = 0;
  for (int sector = 0; sector < tpc::n_sectors; ++sector) {
    for (int part = 0; part < n_collisions; ++part) {
      const auto& sectors = parts[part].digits.sector;
      const Rows rows =
          digits.emplace_back(Rows{part, first_row_of(sectors, sector), first_row_of(sectors, sector + 1)});
      const sim::DigitLabels& labels = parts[part].digit_labels;
      for (auto i = first_row_of(labels.digit, rows.begin), end = first_row_of(labels.digit, rows.end); i < end; ++i) {
        labelled.push_back(labels.digit[i] - rows.begin + n_digits);
        particles.push_back(static_cast<std::uint64_t>(part) << 32U | labels.particle[i]);
      }
      n_digits += rows.end - rows.begin;
    }
  }
  for (int part = 0; part < n_collisions; ++part) collisions.push_back({part, 0, 1});

  LargeFrame frame{.labels = {std::move(labelled), std::move(particles)}};
  const auto join = [&](auto& table, const auto sim::TpcFrame::* of_part, const std::vector<Rows>& pieces) {
    for_each_column(table, [&]<class T>(const auto& info, Column<T>& column) {
      if ((parts[0].*of_part.*info.member).empty()) return;
      column = joined(pieces, [&](const Rows& rows, std::size_t row) {
        T value = (parts[rows.part].*of_part.*info.member)[row];
        if constexpr (std::is_arithmetic_v<T>) {
          if (info.name == "time") value += static_cast<T>(rows.part * bins_per_collision);
        }
        return value;
      });
    });
  };
  join(frame.digits, &sim::TpcFrame::digits, digits);
  join(frame.collisions, &sim::TpcFrame::collisions, collisions);
  return frame;
}

std::vector<std::byte> simulate_pb_pb_pages(int n_orbits, int n_simulated) {
  // In short frames, since digits and their labels are ten times the size of their pages.
  constexpr int orbits_per_part = 2;
  auto settings = sim::TpcSettings::pb_pb();
  settings.time_bins = settings.time_bins * orbits_per_part / settings.orbits();
  settings.frames = std::min(n_simulated, n_orbits) / orbits_per_part;
  sim::TpcStream stream(settings);
  std::vector<std::vector<std::byte>> parts(n_orbits / orbits_per_part);
  for (int first = 0; const auto frame = stream.next(); ++first) {
    tbb::parallel_for(first, static_cast<int>(parts.size()), settings.frames,
                      [&](int part) { parts[part] = tpc::encode(frame->digits, {}, part * orbits_per_part); });
  }
  std::vector<std::byte> pages;
  for (const auto& part : parts) pages.insert(pages.end(), part.begin(), part.end());
  return pages;
}

Prongs draw_triplets(std::size_t n_tracks, std::size_t n_triplets) {
  sim::Random random(1);
  const auto rows = [&] {
    std::vector<std::uint32_t> column(n_triplets);
    for (std::uint32_t& row : column) row = random.bits() % n_tracks;
    return column;
  };
  return {rows(), rows(), rows()};
}

sim::PixelBatch simulate_large_batch(int n_events) {
  constexpr int events_per_part = 10;
  sim::PixelBatch batch{sim::ideal_pixel_detector(), std::vector<sim::PixelEvent>(n_events)};
  tbb::parallel_for(0, n_events, events_per_part, [&](int first) {
    auto part = sim::simulate_pixels({.seed = first + 1, .events = std::min(events_per_part, n_events - first)});
    std::ranges::move(part.events, batch.events.begin() + first);
  });
  return batch;
}

} // namespace driftlane::bench
