#include "pixel/unpack.hpp"

#include <utility>

namespace driftlane::DRIFTLANE_BACK_END::pixels {
namespace {

using namespace pixel;

/// A FED's 32-bit data word.
struct Word {
  Int bits;

  [[nodiscard]] Int link() const { return field(bits, 26, 6); }
  [[nodiscard]] Int roc() const { return field(bits, 21, 5); }
  [[nodiscard]] Int adc() const { return field(bits, 0, 8); }
  [[nodiscard]] Int chip_row(Mask is_other_layer) const {
    return select(is_other_layer, chip_rows - field(bits, 9, 7), field(bits, 8, 7));
  }
  [[nodiscard]] Int chip_column(Mask is_other_layer) const {
    return select(is_other_layer, field(bits, 16, 5) * 2 + field(bits, 8, 1), field(bits, 15, 6));
  }
};

/// CMS's error numbers. Those from 25 to 31 stand in a word's roc field.
constexpr int invalid_chip = 25, gap = 26, dummy = 27, fifo_nearly_full = 28, time_out = 29, trailer_error = 30;
constexpr int invalid_link = 35, invalid_roc = 36, invalid_pixel = 37, overflow = 40;

Int slot_of(Int fed, Int link, Int roc) { return (fed * links_per_fed + link - 1) * rocs_per_link + roc; }

/// All that unpacking needs of a slot, in one word. It is 0 for a slot that is not to be unpacked.
struct Chip {
  Int bits;

  static Chip of(Int module, Int chip, Int raw_id) {
    const Mask is_barrel = field(raw_id, 25, 3) == 1;
    const Mask is_layer1 = is_barrel && field(raw_id, 20, 4) == 1;
    const Mask is_turned = is_layer1 || (is_barrel && field(raw_id, 2, 10) >= 5);
    const Int place = chip ^ select(is_turned, 8, 0);
    const Mask is_upper = place >= 8;
    const Int offset = field(place, 0, 3) * chip_columns;
    return {select(is_upper, offset | std::numeric_limits<int>::min(), module_columns - 1 - offset) |
            select(is_layer1, layer1_bit, 0) | (module + 1) << 10};
  }

  [[nodiscard]] Mask is_in_use() const { return module() > -1; }
  [[nodiscard]] Int module() const { return field(bits, 10, 14) - 1; }
  [[nodiscard]] Mask is_other_layer() const { return (bits & layer1_bit) == 0; }
  /// The upper half's chips count rows downwards, and the lower half's columns.
  [[nodiscard]] Spot spot(Int chip_row, Int chip_column) const {
    const Int mirrored = (chip_row << 16) - chip_column;
    return {field(bits, 0, 9) + select(bits < 0, ((module_rows - 1) << 16) - mirrored, mirrored)};
  }

  static constexpr int layer1_bit = 1 << 9;
};

Buffer<int> list_chips(Executor& executor, const Cabling& cabling, const Modules& all) {
  const int n = static_cast<int>(cabling.size());
  auto chips = executor.allocate<int>(n);
  const auto first_unsound = executor.filled(1, n);
  executor.for_lanes(
      n, [=, n_modules = static_cast<int>(all.size()), n_rows = OptionalInput(executor, all.n_rows, module_rows),
          n_cols = OptionalInput(executor, all.n_cols, module_columns), modules = executor.condition(cabling.module),
          numbers = executor.condition(cabling.chip), raw_ids = executor.condition(cabling.raw_id),
          is_bad = executor.condition(cabling.is_bad), is_skipped = executor.condition(cabling.is_skipped),
          to = chips.view(), first_unsound = first_unsound.view()](Lanes at) {
        const Int module = at.load(modules), chip = at.load(numbers);
        const Mask is_used = at.active() && (at.load(is_bad) | at.load(is_skipped)) == 0 && module != int{no_module};
        const Mask exists = is_below(module, n_modules) && is_below(chip, 16);
        const Int known = select(exists, module, 0);
        const Mask is_unsound =
            is_used && !(exists && n_rows.gather(known) == module_rows && n_cols.gather(known) == module_columns);
        if (any(is_unsound)) Shared::lower_to(first_unsound, 0, at.index(), is_unsound);
        at.store(to, select(is_used, Chip::of(module, chip, at.load(raw_ids)).bits, 0));
      });
  if (const int slot = executor.read(first_unsound.view()); slot < n) {
    throw InputError("cabling slot " + std::to_string(slot) + " names chip " + std::to_string(cabling.chip[slot]) +
                     " of module " + std::to_string(cabling.module[slot]) +
                     ", which does not exist, or has not 160 by 416 pixels");
  }
  return chips;
}

/// Where a word comes from.
struct Addressing {
  View<const int> chips;
  int n_slots;

  struct Address {
    Mask has_link, has_roc;
    Chip chip;
    Int chip_row, chip_column;

    [[nodiscard]] Mask is_pixel() const {
      return chip.is_in_use() && is_below(chip_row, chip_rows) && chip_column < chip_columns;
    }
  };

  [[nodiscard]] Address of(const Word& word, Int fed) const {
    const Mask has_link = is_below(word.link() - 1, links_per_fed), has_roc = is_below(word.roc() - 1, rocs_per_link);
    const Int slot = slot_of(fed, word.link(), word.roc());
    const Mask has_slot = has_link && has_roc && slot < n_slots;
    const Chip chip{select(has_slot, gather(chips, slot, has_slot), 0)};
    return {has_link, has_roc, chip, word.chip_row(chip.is_other_layer()), word.chip_column(chip.is_other_layer())};
  }
};

/// The rules that only the few words which are no pixels need.
struct ErrorRules {
  Addressing addressing;
  View<const std::uint32_t> links, rocs, raw_ids;
  int n_slots, highest_slot;
  bool is_cmssw;

  /// 0 if the word is no error.
  [[nodiscard]] Int type_of(const Word& word, Int fed) const {
    const auto address = addressing.of(word, fed);
    Int type = select(address.chip.is_in_use(), invalid_pixel, Int(0));
    type = select(address.has_link, select(address.has_roc, type, invalid_roc), invalid_link);
    type = select(word.roc() >= invalid_chip, word.roc(), type);
    if (is_cmssw) return select(is_ignored_by_cmssw(word, fed, type), 0, type);
    // An invalid-chip word is no error if the first slot of its link is listed as something else.
    const Int slot = slot_of(fed, word.link(), 1);
    const Mask is_listed = type == invalid_chip && slot >= 2 && slot <= highest_slot && slot < n_slots;
    const Mask is_excused =
        is_listed && (gather(links, slot, is_listed) != word.link() || gather(rocs, slot, is_listed) != 1);
    return select(is_excused, 0, type);
  }

  /// Fill, the second word of a time-out, a trailer in any but two states, and an invalid chip on a link with none.
  [[nodiscard]] Mask is_ignored_by_cmssw(const Word& word, Int fed, Int type) const {
    const Int state = field(word.bits, 8, 4);
    return type == gap || type == dummy || (type == time_out && !has_bits(word.bits, 1 << 20)) ||
           (type == trailer_error && state != 1 && state != 8) ||
           (type == invalid_chip && id_of_chip(fed, word.link(), 1) == -1);
  }

  [[nodiscard]] Int id_of_chip(Int fed, Int link, Int roc) const {
    const Int slot = slot_of(fed, link, roc);
    const Mask exists = is_below(link - 1, links_per_fed) && slot < n_slots;
    const Int id = gather(raw_ids, slot, exists);
    return select(exists && id != int{no_module}, id, -1);
  }

  [[nodiscard]] Int raw_id(const Word& word, Int fed, Int type) const {
    if (is_cmssw) return id_of_chip(fed, word.link(), select(type == invalid_pixel, word.roc(), 1));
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

/// A word that is neither a pixel nor padding, with its fragment's event and FED.
struct Stray {
  Word word;
  Int event, fed;
};

/// `first_stray` comes with each fragment's number of them.
Errors list_errors(Executor& executor, const Buffer<Unpacker::Stretch>& stretches, View<int> first_stray,
                   const ErrorRules& rules) {
  const int n_strays = scan(executor, first_stray, stretches.size()).value();
  const auto strays = executor.allocate<Record<Stray>>(n_strays);
  executor.for_warps(stretches.size(), [rules, first_stray, stretches = stretches.view(),
                                        to = strays.view()](const Warp& warp, int fragment) {
    if (first_stray[fragment] == first_stray[fragment + 1]) return;
    const Unpacker::Stretch stretch = stretches[fragment];
    const auto is_stray = [&](Lanes at) {
      const Word word{at.load(stretch.words)};
      return word.bits != 0 && !rules.addressing.of(word, stretch.origin.fed).is_pixel();
    };
    std::ignore = warp.list<true>(
        0, stretch.end - stretch.begin, first_stray[fragment], is_stray, [&](const Slots& slots, Lanes at) {
          slots.for_each([&](int slot, int word) { to[slot] = {word, stretch.origin.event, stretch.origin.fed}; },
                         at.load(stretch.words));
        });
  });
  const auto faulty = compact(executor, n_strays, [rules, strays = strays.view()](Lanes at) {
    const auto stray = gather_record<Stray>(strays, at.safe_index());
    return rules.type_of(stray.word, stray.fed) != 0;
  });

  Errors errors;
  const int n = faulty.size();
  executor.for_lanes(n,
                     [rules, strays = strays.view(), faulty = faulty.view(), events = executor.output(errors.event, n),
                      raw_ids = executor.output(errors.raw_id, n), bits = executor.output(errors.word, n),
                      types = executor.output(errors.type, n), feds = executor.output(errors.fed, n)](Lanes at) {
                       const auto [word, event, fed] = gather_record<Stray>(strays, at.load(faulty));
                       const Int type = rules.type_of(word, fed);
                       at.store(events, event);
                       at.store(raw_ids, rules.raw_id(word, fed, type));
                       at.store(bits, word.bits);
                       at.store(types, select(type == trailer_error && field(word.bits, 8, 4) == 1, overflow, type));
                       at.store(feds, fed);
                     });
  return errors;
}

} // namespace

Pixels Unpacker::operator()(Executor& executor, std::span<const RawEvent> events, const Conditions& conditions,
                            Damage& damage, const Calibration* calibration, Column<std::uint32_t>* event_column) {
  if (conditions.topology.n_rows != module_rows || conditions.topology.n_cols != module_columns)
    throw InputError("FED words address modules of 160 by 416 pixels, but the topology has others; start from digis");
  if (conditions.feds.empty() || conditions.cabling.size() == 0)
    throw InputError("FED words need the conditions feds and cabling");
  const Places places(events.size(), conditions.modules.size());
  damage.fragment_errors = index_.read(events, conditions.feds);
  stretches_.clear();
  int n = 0;
  executor.input_pieces(index_.words(), [&](View<const std::uint8_t> bytes) {
    const std::size_t i = stretches_.size();
    const int begin = std::exchange(n, checked_count(n + index_.words()[i].size() / sizeof(int), "digis"));
    stretches_.push_back({View(reinterpret_cast<const int*>(bytes.data())), begin, n, index_.origins()[i]});
  });
  const auto stretches = executor.upload(stretches_);

  const Cabling& cabling = conditions.cabling;
  const int n_slots = static_cast<int>(cabling.size());
  const auto chips = list_chips(executor, cabling, conditions.modules);
  const Addressing addressing{chips.view(), n_slots};
  Pixels pixels(executor, n, places);
  const auto first_stray = executor.allocate<int>(stretches.size() + 1);
  executor.for_warps(stretches.size(), [addressing, stretches = stretches.view(), counts = first_stray.view(),
                                        to = pixels.views(), calibrates = calibration != nullptr,
                                        calibrate = calibration != nullptr ? calibration->kernel() : CalibratePixels{}](
                                           const Warp& warp, int fragment) {
    const Stretch stretch = stretches[fragment];
    int n_strays = 0;
    warp.for_many_lanes(stretch.begin, stretch.end, [&](Lanes at) {
      const Word word{at.shifted(-stretch.begin).load(stretch.words)};
      const auto address = addressing.of(word, stretch.origin.fed);
      const Chip& chip = address.chip;
      const Mask is_pixel = address.is_pixel();
      n_strays += count(!is_pixel && word.bits != 0);
      at.store(to.place, select(is_pixel, to.places.of(stretch.origin.event, chip.module()), to.places.none()));
      at.store(to.spot, select(is_pixel, chip.spot(address.chip_row, address.chip_column).bits, 0));
      at.store(to.charge, select(is_pixel, word.adc(), 0));
    });
    const int total = warp.tally(n_strays)[1];
    warp.once([&] { counts[fragment] = total; });
    if (calibrates) calibrate(warp, to, stretch.begin, stretch.end);
  });
  if (calibration != nullptr) calibration->check(executor);
  if (event_column != nullptr) {
    executor.for_warps(stretches.size(), [stretches = stretches.view(),
                                          to = executor.output(*event_column, n)](const Team& team, int fragment) {
      const Stretch stretch = stretches[fragment];
      team.for_lanes(stretch.begin, stretch.end, [&](Lanes at) { at.store(to, stretch.origin.event); });
    });
  }
  damage.errors =
      list_errors(executor, stretches, first_stray.view(),
                  {addressing, executor.condition(cabling.link), executor.condition(cabling.roc),
                   executor.condition(cabling.raw_id), n_slots,
                   static_cast<int>(std::min<std::size_t>(cabling.highest_slot, n_slots)), rules_ == Rules::cmssw});
  return pixels;
}

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
