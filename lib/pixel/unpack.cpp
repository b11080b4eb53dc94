#include "pixel/unpack.hpp"

#include <utility>

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

using namespace pixel;

/// A FED's 32-bit data word.
struct Word {
  Int bits;

  [[nodiscard]] Int link() const { return field(bits, 26, 6); }
  [[nodiscard]] Int roc() const { return field(bits, 21, 5); }
  [[nodiscard]] Int adc() const { return field(bits, 0, 8); }
  [[nodiscard]] Int chip_row(Mask is_layer1) const {
    return select(is_layer1, field(bits, 8, 7), chip_rows - field(bits, 9, 7));
  }
  [[nodiscard]] Int chip_column(Mask is_layer1) const {
    return select(is_layer1, field(bits, 15, 6), field(bits, 16, 5) * 2 + field(bits, 8, 1));
  }
};

/// CMS's error numbers. Those from 25 to 31 stand in a word's roc field.
constexpr int invalid_chip = 25, gap = 26, fifo_nearly_full = 28, time_out = 29, trailer_error = 30;
constexpr int invalid_link = 35, invalid_roc = 36, invalid_pixel = 37, overflow = 40;

Int slot_of(Int fed, Int link, Int roc) { return (fed * links_per_fed + link - 1) * rocs_per_link + roc; }

/// All that unpacking needs of a slot, in one word. It is 0 for a slot that is not to be unpacked.
struct Chip {
  Int bits;

  static Chip of(Int module, Int chip, Int raw_id) {
    const Mask is_barrel = field(raw_id, 25, 3) == 1;
    const Mask is_layer1 = is_barrel && field(raw_id, 20, 4) == 1;
    const Mask is_turned = is_layer1 || (is_barrel && field(raw_id, 2, 10) >= 5);
    return {module << 6 | select(is_layer1, 32, 0) | 16 | (chip ^ select(is_turned, 8, 0))};
  }

  [[nodiscard]] Mask is_in_use() const { return bits != 0; }
  [[nodiscard]] Int module() const { return bits >> 6; }
  [[nodiscard]] Mask is_layer1() const { return has_bits(bits, 32); }
  [[nodiscard]] Int row(Int chip_row) const { return select(has_bits(bits, 8), module_rows - 1 - chip_row, chip_row); }
  [[nodiscard]] Int column(Int chip_column) const {
    const Int column = field(bits, 0, 3) * chip_columns + chip_column;
    return select(has_bits(bits, 8), column, module_columns - 1 - column);
  }
};

/// For each module: the byte at which its codes begin, or -1 if they lie outside `codes`; and their bytes per column.
using GainBlocks = std::array<int, 2>;

Buffer<GainBlocks> locate_gains(Executor& executor, const Gains& gains, int n_modules) {
  if (gains.rows_per_block == 0 || gains.rows_per_block > module_rows)
    throw InputError("gains: rows per block must be from 1 to 160");
  auto blocks = executor.allocate<GainBlocks>(n_modules);
  executor.for_lanes(n_modules, [begins = executor.input(gains.begin), ends = executor.input(gains.end),
                                 n_columns = executor.input(gains.n_columns), n = static_cast<int>(gains.size()),
                                 n_codes = checked_count(gains.codes.size(), "gain codes"),
                                 used = 2 * static_cast<int>((module_rows - 1) / gains.rows_per_block + 1),
                                 to = blocks.view()](Lanes at) {
    const Mask is_listed = at.index() < n;
    const Int begin = gather(begins, at.index(), is_listed), end = gather(ends, at.index(), is_listed);
    const Int columns = gather(n_columns, at.index(), is_listed);
    const Int stride = to_int(to_float(end - begin) / to_float(columns));
    const Mask is_sound = is_listed && begin >= 0 && end >= begin && end <= n_codes && end - begin < 1 << 22 &&
                          columns >= module_columns && stride >= used;
    scatter(to, at.index(), {select(is_sound, begin, -1), stride}, at.active());
  });
  return blocks;
}

Buffer<int> list_chips(Executor& executor, const Cabling& cabling, View<const GainBlocks> gains, int n_modules) {
  const int n = static_cast<int>(cabling.size());
  auto chips = executor.allocate<int>(n);
  const auto first_unsound = executor.filled(1, n);
  executor.for_lanes(n, [=, modules = executor.input(cabling.module), numbers = executor.input(cabling.chip),
                         raw_ids = executor.input(cabling.raw_id), is_bad = executor.input(cabling.is_bad),
                         is_skipped = executor.input(cabling.is_skipped), to = chips.view(),
                         first_unsound = first_unsound.view()](Lanes at) {
    const Int module = at.load(modules), chip = at.load(numbers);
    const Mask is_used = at.active() && (at.load(is_bad) | at.load(is_skipped)) == 0 && module != int{no_module};
    const Mask exists = is_used && module >= 0 && module < n_modules && chip >= 0 && chip < 16;
    Shared::lower_to(first_unsound, 0, at.index(), is_used && !(exists && gather(gains, module, exists)[0] >= 0));
    at.store(to, select(is_used, Chip::of(module, chip, at.load(raw_ids)).bits, 0));
  });
  if (const int slot = executor.read(first_unsound.view()); slot < n) {
    throw InputError("cabling slot " + std::to_string(slot) + " names chip " + std::to_string(cabling.chip[slot]) +
                     " of module " + std::to_string(cabling.module[slot]) +
                     ", which does not exist, or whose gain codes are incomplete");
  }
  return chips;
}

struct Calibration {
  View<const GainBlocks> blocks;
  View<const std::uint8_t> codes;
  float gain_min, gain_step, pedestal_min, pedestal_step;
  float rows_per_block;
  int dead_code, noisy_code;

  struct Charge {
    Int electrons;
    Mask is_alive;
  };

  /// In the standalone's order of operations, and wrapping at 16 bits as it does.
  [[nodiscard]] Charge operator()(const Chip& chip, Int row, Int column, Int adc, Mask mask) const {
    const auto [begin, stride] = gather(blocks, chip.module());
    const Int pair = select(mask, begin + column * stride + truncate(to_float(row) / rows_per_block) * 2, 0);
    const Int pedestal_code = gather(codes, pair + ones_where(mask));
    const Float gain = to_float(gather(codes, pair)) * gain_step + gain_min;
    const Float pedestal = to_float(pedestal_code) * pedestal_step + pedestal_min;
    const Float vcal = to_float(adc) * gain - pedestal * gain;
    const Float electrons = vcal * select(chip.is_layer1(), 50.0F, 47.0F) + select(chip.is_layer1(), -670.0F, -60.0F);
    return {max(to_int(electrons), 100) & 0xFFFF, mask && pedestal_code != dead_code && pedestal_code != noisy_code};
  }
};

/// Every word of the batch, with its fragment's event and FED.
struct Words {
  Buffer<int> bits;
  Buffer<int> origin; ///< 256 * event + FED.
};

Words join(Executor& executor, std::span<const FragmentWords> fragments) {
  struct Stretch {
    int begin, end, origin;
  };
  std::vector<Stretch> stretches;
  std::vector<Bytes> pieces;
  int n = 0;
  for (const auto& [bytes, event, fed] : fragments) {
    const int begin = std::exchange(n, checked_count(n + bytes.size() / 4, "digis"));
    stretches.push_back({begin, n, checked_count(std::size_t{256} * event + fed, "fragments")});
    pieces.push_back(bytes);
  }
  Words words{executor.allocate<int>(n), executor.allocate<int>(n)};
  executor.upload_joined(pieces, words.bits);
  const auto buffer = executor.upload(stretches);
  executor.for_warps(buffer.size(),
                     [stretches = buffer.view(), to = words.origin.view()](const Team& team, int fragment) {
                       const Stretch stretch = stretches[fragment];
                       team.for_lanes(stretch.begin, stretch.end, [&](Lanes at) { at.store(to, stretch.origin); });
                     });
  return words;
}

struct UnpackWord {
  View<const int> words, origins, chips;
  int n_slots;
  Calibration calibrate;
  Places places;
  DigiViews digis;
  View<int> place;
  View<std::uint8_t> error; ///< The error that a word would be, or 0.

  void operator()(Lanes at) const {
    const Word word{at.load(words)};
    const Int event = at.load(origins) >> 8;
    const Mask has_link = word.link() >= 1 && word.link() <= links_per_fed;
    const Mask has_roc = word.roc() >= 1 && word.roc() <= rocs_per_link;
    const Int slot = slot_of(field(at.load(origins), 0, 8), word.link(), word.roc());
    const Mask has_slot = has_link && has_roc && slot < n_slots;
    const Chip chip{select(has_slot, gather(chips, slot, has_slot), 0)};

    const Int chip_row = word.chip_row(chip.is_layer1()), chip_column = word.chip_column(chip.is_layer1());
    const Mask is_pixel = chip.is_in_use() && chip_row >= 0 && chip_row < chip_rows && chip_column < chip_columns;
    const Int row = select(is_pixel, chip.row(chip_row), 0), column = select(is_pixel, chip.column(chip_column), 0);
    const auto charge = calibrate(chip, row, column, word.adc(), is_pixel);

    at.store(digis.event, event);
    at.store(digis.module, select(charge.is_alive, chip.module(), int{no_module}));
    at.store(digis.row, row);
    at.store(digis.col, column);
    at.store(digis.adc, select(charge.is_alive, charge.electrons, 0));
    at.store(digis.cluster, -1);
    at.store(place, select(charge.is_alive, event * places.n_modules + chip.module(), places.count));

    Int type = select(chip.is_in_use() && !is_pixel, invalid_pixel, 0);
    type = select(has_link, select(has_roc, type, invalid_roc), invalid_link);
    type = select(word.roc() >= invalid_chip, word.roc(), type);
    at.store(error, select(word.bits == 0, 0, type));
  }
};

/// The rules that only error words need.
struct ErrorRules {
  View<const int> words, origins;
  View<const std::uint8_t> error;
  View<const std::uint32_t> links, rocs, raw_ids;
  int n_slots, highest_slot;

  /// An invalid-chip word is no error if the first slot of its link is listed as something else.
  [[nodiscard]] Mask is_error(Lanes at) const {
    const Mask is_doubtful = at.load(error) == invalid_chip;
    if (!any(is_doubtful)) return at.load(error) != 0;
    const Word word{at.load(words)};
    const Int slot = slot_of(field(at.load(origins), 0, 8), word.link(), 1);
    const Mask is_listed = is_doubtful && slot >= 2 && slot <= highest_slot && slot < n_slots;
    return at.load(error) != 0 &&
           !(is_listed && (gather(links, slot, is_listed) != word.link() || gather(rocs, slot, is_listed) != 1));
  }

  [[nodiscard]] Int raw_id(const Word& word, Int fed, Int type) const {
    const Int block = field(word.bits, 8, 3);
    Int timed_out_link = (block >> 1) * 9 + (block & 1) * 4;
    for (int bit = 0; bit < 5; ++bit) timed_out_link = timed_out_link + field(word.bits, bit, 1) * (bit + 1);

    const Int link = select(type == time_out, timed_out_link, word.link());
    const Int slot = slot_of(fed, link, select(type == invalid_pixel, word.roc(), 1));
    const Mask has_none = (type >= gap && type <= fifo_nearly_full) || type == invalid_link || slot < 0 ||
                          slot >= n_slots || (type == time_out && (link < 1 || link > 36));
    const Int id = gather(raw_ids, slot, !has_none);
    return select(has_none || id == int{no_module}, -1, id);
  }
};

void list_errors(Executor& executor, const Words& words, View<const std::uint8_t> error, const Cabling& cabling,
                 Errors& errors) {
  const int n_slots = static_cast<int>(cabling.size());
  const ErrorRules rules{words.bits.view(),
                         words.origin.view(),
                         error,
                         executor.input(cabling.link),
                         executor.input(cabling.roc),
                         executor.input(cabling.raw_id),
                         n_slots,
                         static_cast<int>(std::min<std::size_t>(cabling.highest_slot, n_slots))};
  const auto rows = compact(executor, words.bits.size(), [rules](Lanes at) { return rules.is_error(at); });
  const int n = rows.size();
  executor.for_lanes(n, [rules, rows = rows.view(), events = executor.output(errors.event, n),
                         raw_ids = executor.output(errors.raw_id, n), bits = executor.output(errors.word, n),
                         types = executor.output(errors.type, n), feds = executor.output(errors.fed, n)](Lanes at) {
    const Word word{gather(rules.words, at.load(rows))};
    const Int origin = gather(rules.origins, at.load(rows)), type = gather(rules.error, at.load(rows));
    at.store(events, origin >> 8);
    at.store(raw_ids, rules.raw_id(word, field(origin, 0, 8), type));
    at.store(bits, word.bits);
    at.store(types, select(type == trailer_error && field(word.bits, 8, 4) == 1, overflow, type));
    at.store(feds, field(origin, 0, 8));
  });
}

} // namespace

UnpackedDigis unpack(Executor& executor, std::span<const FragmentWords> fragments, const Conditions& conditions,
                     const Places& places, Digis& digis, Errors& errors) {
  const Gains& gains = conditions.gains;
  const auto blocks = locate_gains(executor, gains, places.n_modules);
  const auto chips = list_chips(executor, conditions.cabling, blocks.view(), places.n_modules);
  const Calibration calibration{blocks.view(),
                                executor.input(gains.codes),
                                gains.gain_min,
                                gains.gain_step,
                                gains.pedestal_min,
                                gains.pedestal_step,
                                static_cast<float>(gains.rows_per_block),
                                static_cast<int>(gains.dead_code),
                                static_cast<int>(gains.noisy_code)};

  const Words words = join(executor, fragments);
  const int n = words.bits.size();
  UnpackedDigis unpacked{{executor.output(digis.event, n), executor.output(digis.module, n),
                          executor.output(digis.row, n), executor.output(digis.col, n), executor.output(digis.adc, n),
                          executor.output(digis.cluster, n)},
                         executor.allocate<int>(n)};
  const auto error = executor.allocate<std::uint8_t>(n);
  executor.for_lanes(n,
                     UnpackWord{words.bits.view(), words.origin.view(), chips.view(), chips.size(), calibration, places,
                                unpacked.views, unpacked.place.view(), error.view()},
                     Work::medium);
  list_errors(executor, words, error.view(), conditions.cabling, errors);
  return unpacked;
}

} // namespace driftlane::DRIFTLANE_BACK_END
