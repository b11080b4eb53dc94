#include "tpc/cluster/intake.hpp"

#include <sstream>

namespace driftlane::DRIFTLANE_BACK_END::clustering {
namespace {

Mask is_number(Float x) { return abs(x) >= 0.0F; }

/// O2 keeps a pad's factor in 16 bits.
Float stored_factor(Float gain) {
  constexpr float steps = 65534;
  const Float factor = clamp(select(gain > 1e-5F, 1.0F / gain, 1.0F), 0.0F, 2.0F);
  return 2.0F * to_float(rounded(factor * steps / 2.0F)) / steps;
}

[[noreturn]] void refuse_digit(const tpc::Digits& digits, int row) {
  std::ostringstream text;
  text << "digits row " << row << " (sector " << +digits.sector[row] << ", row " << +digits.row[row] << ", pad "
       << +digits.pad[row] << ", time " << digits.time[row] << ", adc " << digits.adc[row]
       << ") is out of range: it needs a pad of the TPC, a time below " << tpc::n_time_bins << " and a charge";
  throw InputError(text.str());
}

} // namespace

GainFactors::GainFactors(Executor& executor, const PadTables& pads, const tpc::PadGains& map) {
  constexpr int n_pads = tpc::n_sectors * tpc::pads_per_sector;
  if (map.size() == 0) return;
  if (map.size() != n_pads) {
    throw InputError("pad_gains has " + std::to_string(map.size()) + " rows, but the TPC has " +
                     std::to_string(n_pads) + " pads");
  }
  const auto gains = executor.condition(map.gain);
  if (const auto row = find_first(executor, n_pads, [gains](Lanes at) { return !is_number(at.load(gains)); })) {
    throw InputError("pad_gains row " + std::to_string(*row) + " is not a number");
  }
  factors_ = executor.allocate<float>(n_crus * cells_per_region);
  executor.for_warps(
      tpc::n_sectors, [gains, rows = pads.views().rows, factors = factors_.view()](const Team& team, int sector) {
        auto from = gains + sector * tpc::pads_per_sector;
        for (int number = 0; number < tpc::n_rows; ++number) {
          const PadTables::Row<int> row{rows[number]};
          const auto to = factors + (sector * tpc::n_regions + row.region()) * cells_per_region + row.first_cell();
          team.for_lanes(row.n_pads(), [&](Lanes at) { at.store(to, stored_factor(at.load(from))); });
          from = from + row.n_pads();
        }
      });
}

DigitPortions::DigitPortions(Executor& executor, const PadTables& pads, const tpc::Digits& digits)
    : digits_{executor.input(digits.sector), executor.input(digits.row), executor.input(digits.pad),
              executor.input(digits.time), executor.input(digits.adc)},
      rows_(pads.views().rows) {
  const int n = static_cast<int>(digits.size());
  const auto invalid = find_first(executor, n, [digits = digits_, rows = rows_](Lanes at) {
    const Mask has_row = at.load(digits.row) < tpc::n_rows;
    const PadTables::Row<Int> row{gather(rows, at.load(digits.row), has_row)};
    return !(at.load(digits.sector) < tpc::n_sectors && has_row && at.load(digits.pad) < row.n_pads() &&
             at.load(digits.time) >= 0 && at.load(digits.time) < int{tpc::n_time_bins} &&
             is_number(at.load(digits.adc)));
  });
  if (invalid) refuse_digit(digits, *invalid);

  const auto sectors = digits_.sector;
  if (find_first(executor, max(n - 1, 0), [sectors](Lanes at) { return at.load(sectors) > at.load(sectors + 1); })) {
    portions_ = {{0, n_crus, 0, n, n}};
    return;
  }
  const auto begins = executor.allocate<int>(tpc::n_sectors + 1);
  executor.for_lanes(begins.size(),
                     [sectors, n, to = begins.view()](Lanes at) { at.store(to, lower_bound(sectors, n, at.index())); });
  const auto begin = executor.download(begins);
  PortionCutter cutter;
  for (int sector = 0; sector < tpc::n_sectors; ++sector) {
    cutter.add({sector * tpc::n_regions, (sector + 1) * tpc::n_regions, begin[sector], begin[sector + 1],
                begin[sector + 1] - begin[sector]});
  }
  portions_ = std::move(cutter).portions();
}

Samples DigitPortions::take_in(Executor& executor, const Portion& portion, const GainFactors& gains,
                               float threshold) const {
  const int n = portion.end - portion.begin;
  Samples samples{executor.allocate<int>(n), executor.allocate<int>(n)};
  executor.for_lanes(n, [threshold, digits = digits_ + portion.begin, rows = rows_, gains = gains.views(),
                         to = samples.views()](Lanes at) {
    const PadTables::Row<Int> row{gather(rows, at.load(digits.row))};
    const Int cru = at.load(digits.sector) * tpc::n_regions + row.region(),
              cell = row.first_cell() + at.load(digits.pad);
    const Float adc = at.load(digits.adc);
    const Mask is_kept = threshold > 0 ? adc >= threshold : Mask(true);
    at.store(to.stamp, select(is_kept, cru << Samples::time_bits | at.load(digits.time), Samples::void_stamp));
    at.store(to.signal, Samples::make_signal(cell, gains.charge(adc, cru, cell, at.active())));
  });
  return samples;
}

void apply_gains(Executor& executor, const Samples& samples, const GainFactors& gains) {
  if (gains.views().are_all_one) return;
  executor.for_lanes(samples.size(), [samples = samples.views(), gains = gains.views()](Lanes at) {
    const Int cru = Samples::cru(at.load(samples.stamp)), signal = at.load(samples.signal);
    const Int charge = gains.charge(Samples::adc(signal), cru, Samples::cell(signal), at.active() && cru < n_crus);
    at.store(samples.signal, Samples::make_signal(Samples::cell(signal), charge));
  });
}

int void_late_samples(Executor& executor, const Samples& samples, int end) {
  if (end >= int{tpc::n_time_bins}) return 0;
  const auto stamps = samples.stamp.view();
  const auto late = compact(executor, samples.size(), [=](Lanes at) { return Samples::time(at.load(stamps)) >= end; });
  executor.for_lanes(late.size(), [stamps, late = late.view()](Lanes at) {
    scatter(stamps, at.load(late), Samples::void_stamp, at.active());
  });
  return late.size();
}

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
