#pragma once

// From ADC counts to electrons. Every expression keeps CMS's order of operations, and none is fused.

#include "pixel/pixels.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixels {

/// For each module: the pair of codes at which its own begin, or -1 if they are incomplete; and its pairs per column.
using GainBlocks = std::array<int, 2>;

/// It works in place. Dead and noisy pixels lose their place.
struct CalibratePixels {
  static constexpr int largest_charge = 0xFFFF;
  static constexpr int chunk = 512;

  bool is_uniform;
  pixel::UniformGain uniform;

  View<const GainBlocks> blocks;
  View<const std::uint16_t> codes; ///< The gain's in the low byte, the pedestal's in the high one.
  float gain_min, gain_step, pedestal_min, pedestal_step, blocks_per_row;
  int dead_code, noisy_code, layer1_end;
  float factor, offset, layer1_factor, layer1_offset;
  bool saturates;
  View<int> first_incomplete; ///< Module.

  /// Phases over the rows from `begin` to `end`.
  void operator()(const Warp& warp, const Pixels::Views& pixels, int begin, int end) const {
    if (is_uniform) {
      warp.for_lanes(begin, end, [&](Lanes at) { apply_uniform(pixels, at); });
      return;
    }
    // The codes are too many for the cache, so a chunk asks for all of its own before it needs any.
    warp.with_shared<std::array<int, chunk>>([&](auto& pairs) {
      for (int first = begin; first < end; first += chunk) {
        const int last = min(first + chunk, end);
        warp.for_many_lanes(first, last, [&](Lanes at) {
          const Int pair = pair_of(pixels, at);
          prefetch(codes, pair, true);
          at.shifted(-first).whole().store(View(pairs), pair);
        });
        warp.for_many_lanes(first, last, [&](Lanes at) {
          apply_codes(pixels, at, gather(codes, at.shifted(-first).whole().load(View(pairs))));
        });
      }
    });
  }

  [[nodiscard]] Int pair_of(const Pixels::Views& pixels, Lanes at) const {
    const Int place = at.load(pixels.place), module = pixels.places.module(place);
    const Spot spot{at.load(pixels.spot)};
    const auto [begin, stride] = gather(blocks, module);
    const Mask is_pixel = at.active() && place != pixels.places.none(), is_incomplete = is_pixel && begin < 0;
    if (any(is_incomplete)) Shared::lower_to(first_incomplete, 0, module, is_incomplete);
    const Int block = truncate((to_float(spot.row()) + 0.5F) * blocks_per_row);
    return select(is_pixel && !is_incomplete, begin + spot.column() * stride + block, 0);
  }

  void apply_codes(const Pixels::Views& pixels, Lanes at, Int pair) const {
    const Int place = at.load(pixels.place), adc = at.load(pixels.charge), pedestal_code = pair >> 8;
    const Float gain = to_float(pair & 0xFF) * gain_step + gain_min;
    const Float pedestal = to_float(pedestal_code) * pedestal_step + pedestal_min;
    const Float vcal = to_float(adc) * gain - pedestal * gain;
    const Mask is_layer1 = pixels.places.module(place) < layer1_end;
    const Float charge =
        vcal * select(is_layer1, Float(layer1_factor), factor) + select(is_layer1, Float(layer1_offset), offset);
    const Int electrons = max(to_int(charge), 100);
    const Int stored = saturates ? min(electrons, largest_charge) : electrons & largest_charge;

    const Mask is_dead = pedestal_code == dead_code || pedestal_code == noisy_code;
    at.store(pixels.place, select(is_dead, pixels.places.none(), place));
    at.store(pixels.charge, select(place == pixels.places.none(), adc, select(is_dead, 0, stored)));
  }

  void apply_uniform(const Pixels::Views& pixels, Lanes at) const {
    const int root = min(max(uniform.mode, 2), 10) - 1, slope = root * root;
    const Int adc = at.load(pixels.charge);
    const Mask is_past_kink = adc >= uniform.kink;
    // The middle of the count's range.
    const Float counts = to_float(select(is_past_kink, (adc - uniform.kink) * slope + uniform.kink, adc)) +
                         select(is_past_kink, Float(0.5F * to_float(slope)), 0.5F);
    const Float scaled = (uniform.mode < 0 ? to_float(adc) : counts) * uniform.electrons_per_count;
    const Int electrons = min(to_int(scaled), largest_charge) + (uniform.mode < 0 ? 0 : uniform.baseline);
    at.store(pixels.charge, select(at.load(pixels.place) == pixels.places.none(), adc, min(electrons, largest_charge)));
  }
};

/// The gains, ready for one call.
class Calibration {
public:
  Calibration(Executor& executor, const pixel::Conditions& conditions, pixel::Rules rules);

  [[nodiscard]] const CalibratePixels& kernel() const { return kernel_; }
  /// Once the kernel has run: throws `InputError` if a pixel's codes were missing.
  void check(const Executor& executor) const;

  /// Both, for all pixels.
  void apply(Executor& executor, const Pixels& pixels) const;

private:
  Buffer<GainBlocks> blocks_;
  Buffer<int> first_incomplete_;
  CalibratePixels kernel_{};
};

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
