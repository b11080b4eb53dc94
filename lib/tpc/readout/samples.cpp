#include "tpc/readout/samples.hpp"

namespace driftlane::DRIFTLANE_BACK_END::readout {
namespace {

/// O2 tests pads eight at a time, and its stride misses 458 of them. `index` is that of the row's pad 0 in the sector.
bool o2_tests_pad(int row, int index, int pad) {
  const auto short_of_eight = [](int n) { return (8 - n % 8) % 8; };
  if (row == tpc::n_rows - 1 && pad >= 136) return false;
  return row == 0 || pad >= 8 || short_of_eight(index) >= short_of_eight(tpc::pad_rows[row - 1].n_pads);
}

} // namespace

PadTables::PadTables(Executor& executor) {
  const PadMap& map = pad_map();
  std::vector<int> rows;
  std::vector<int> cells(tpc::n_regions * cells_per_region);
  for (int row = 0, index = 0; row < tpc::n_rows; index += tpc::pad_rows[row++].n_pads) {
    const int region = tpc::pad_rows[row].region;
    const int n_pads = tpc::pad_rows[row].n_pads;
    rows.push_back(region << 24 | n_pads << 16 | map.first_cell[row]);
    for (int pad = 0; pad < n_pads; ++pad) {
      cells[region * cells_per_region + map.first_cell[row] + pad] =
          (o2_tests_pad(row, index, pad) ? 1 << 24 : 0) | n_pads << 16 | row << 8 | pad;
    }
  }
  std::vector<int> places = cells, cell_of_channel, place_of_channel;
  for (int& place : places) place = field(place, 0, 16);
  for (int region = 0; region < tpc::n_regions; ++region) {
    for (const int cell : map.cell_of_channel[region]) {
      const int group_start = static_cast<int>(cell_of_channel.size()) % max_channels / 8 * 8;
      cell_of_channel.push_back(cell - group_start);
      place_of_channel.push_back(places[region * cells_per_region + cell] - group_start);
    }
  }
  rows_ = executor.upload(rows);
  cells_ = executor.upload(cells);
  cell_of_channel_ = executor.upload(cell_of_channel);
  places_ = executor.upload(places);
  place_of_channel_ = executor.upload(place_of_channel);
  numbers_ = count_to(executor, cells_per_region);
  group_starts_ = executor.allocate<int>(cells_per_region);
  executor.for_lanes(cells_per_region, [to = group_starts_.view()](Lanes at) { at.store(to, at.index() * 8); });
}

} // namespace driftlane::DRIFTLANE_BACK_END::readout
