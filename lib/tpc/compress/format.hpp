#pragma once

// The constants of version 1 of the format; see docs/files.md. Stored files depend on every one.

#include <array>
#include <cstdint>

namespace driftlane::lib::codec {

inline constexpr int format_version = 1;

/// A *strand* is a stream that one lane codes. A *block* of strands has a checksum, and a *volume* of blocks a model.
inline constexpr int strand_length = 1000, strands_per_block = 32, block_length = strand_length * strands_per_block;
inline constexpr int most_blocks_per_volume = 32;

/// Pads and times count in 1/64, and times from `time_origin` on.
inline constexpr int fraction_bits = 6, pad_bits = 16, time_bits = 24, time_origin = 1 << 23;

// The rANS coder. Its state has from 16 to 31 bits, and its words 16.
inline constexpr int precision = 12, n_slots = 1 << precision, least_state = 1 << 15, word_bits = 16;
inline constexpr int n_tokens = 128;

/// The first of each field's contexts.
struct Context {
  static constexpr int step = 0, line = 68, run = 69, kind = 70;
  static constexpr int q_tot = 220, pad = 340, time = 456, sigma_pad = 624, sigma_time = 752, q_max = 880;
  static constexpr int count = 1136;
};

/// What is known of a cluster, in the order in which it becomes so. Each target is predicted from all before it.
struct Feature {
  static constexpr int q_tot = 23, pad_miss = 26, time_miss = 29, sigma_pad = 32, sigma_time = 36, q_max = 41;
  static constexpr int count = 42;
  static constexpr std::array targets{q_tot, pad_miss, time_miss, sigma_pad, sigma_time, q_max};

  static consteval int weights_before(int target) {
    int sum = 0;
    for (const int earlier : targets) sum += earlier < target ? earlier : 0;
    return sum;
  }
};

/// Each has weights of its own: whole clusters on a chain, split or thin ones, and those that start a chain.
inline constexpr int n_groups = 3;
inline constexpr int n_weights = n_groups * Feature::weights_before(Feature::count);
inline constexpr float weight_unit = 1.0F / 2048;

/// What all of a volume's clusters share.
struct Manner {
  bool is_rounded = false;
  bool has_runs = false; ///< The frame was not in the defined order.
  int earliest_time = 0;
};

} // namespace driftlane::lib::codec
