#include "tpc/samples.hpp"

#include <sstream>

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

/// O2 tests pads eight at a time, and its stride misses 458 of them. `index` is that of the row's pad 0 in the sector.
bool o2_tests_pad(int row, int index, int pad) {
  const auto short_of_eight = [](int n) { return (8 - n % 8) % 8; };
  if (row == tpc::n_rows - 1 && pad >= 136) return false;
  return row == 0 || pad >= 8 || short_of_eight(index) >= short_of_eight(tpc::pad_rows[row - 1].n_pads);
}

[[noreturn]] void refuse_digit(const tpc::Digits& digits, int row) {
  std::ostringstream text;
  text << "digits row " << row << " (sector " << +digits.sector[row] << ", row " << +digits.row[row] << ", pad "
       << +digits.pad[row] << ", time " << digits.time[row] << ", adc " << digits.adc[row]
       << ") is out of range: it needs a pad of the TPC, a time below " << tpc::n_time_bins << " and a charge";
  throw InputError(text.str());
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
  std::vector<std::uint16_t> channels;
  for (const auto& region : map.cell_of_channel) channels.insert(channels.end(), region.begin(), region.end());
  rows_ = executor.upload(rows);
  cells_ = executor.upload(cells);
  cell_of_channel_ = executor.upload(channels);
}

Samples to_samples(Executor& executor, const PadTables& pads, const tpc::Digits& digits) {
  const int n = static_cast<int>(digits.size());
  Samples samples{executor.allocate<int>(n), executor.allocate<int>(n)};
  const auto first_invalid = executor.filled(1, n);
  executor.for_lanes(n, [sectors = executor.input(digits.sector), row_numbers = executor.input(digits.row),
                         pad_numbers = executor.input(digits.pad), times = executor.input(digits.time),
                         adcs = executor.input(digits.adc), rows = pads.views().rows, to = samples.views(),
                         first_invalid = first_invalid.view()](Lanes at) {
    const Int sector = at.load(sectors), pad = at.load(pad_numbers), time = at.load(times);
    const Float adc = at.load(adcs);
    const Mask has_row = at.load(row_numbers) < tpc::n_rows;
    const PadTables::Row<Int> row{gather(rows, at.load(row_numbers), has_row)};
    const Mask is_valid = sector < tpc::n_sectors && has_row && pad < row.n_pads() && time >= 0 &&
                          time < int{tpc::n_time_bins} && (adc < 0.0F || adc >= 0.0F);
    Shared::lower_to(first_invalid, 0, at.index(), at.active() && !is_valid);

    constexpr float most = (1 << Samples::charge_bits) - 1;
    const Int charge = truncate(clamp(adc * float{Samples::charge_per_adc}, 0.0F, most));
    at.store(to.stamp, (sector * tpc::n_regions + row.region()) << Samples::time_bits | time);
    at.store(to.signal, Samples::make_signal(row.first_cell() + pad, charge));
  });
  if (const int row = executor.read(first_invalid.view()); row < n) refuse_digit(digits, row);
  return samples;
}

tpc::Digits to_digits(Executor& executor, const PadTables& pads, const Samples& samples) {
  const int n = samples.size();
  tpc::Digits digits;
  executor.for_lanes(n, [from = samples.views(), pads = pads.views(), sectors = executor.output(digits.sector, n),
                         rows = executor.output(digits.row, n), pad_numbers = executor.output(digits.pad, n),
                         times = executor.output(digits.time, n), adcs = executor.output(digits.adc, n)](Lanes at) {
    const Int stamp = at.load(from.stamp), signal = at.load(from.signal);
    const Int sector = quotient<tpc::n_regions>(Samples::cru(stamp));
    const auto cell = pads.cell(Samples::cru(stamp) - sector * tpc::n_regions, Samples::cell(signal));
    at.store(sectors, sector);
    at.store(rows, cell.row());
    at.store(pad_numbers, cell.pad());
    at.store(times, Samples::time(stamp));
    at.store(adcs, to_float(Samples::charge(signal)) * (1.0F / Samples::charge_per_adc));
  });
  return digits;
}

} // namespace driftlane::DRIFTLANE_BACK_END
