#pragma once

// What the encoder learns of a volume's clusters, and stores beside them.

#include "tpc/compress/blocks.hpp"
#include "tpc/compress/format.hpp"

#include <optional>

namespace driftlane::lib::codec {

/// One cluster's group, and then its features.
using Sample = std::array<float, Feature::count + 1>;

struct VolumeModel {
  Manner manner;
  std::array<std::int16_t, n_weights> weights{}; ///< By target, feature and group.
  /// By context and token: the root of its count, which is all of it that is significant.
  std::vector<std::uint16_t> roots = std::vector<std::uint16_t>(std::size_t{Context::count} * n_tokens);

  /// By least squares. A sample of no group is passed over.
  void fit_weights(std::span<const Sample> samples);
  void take_counts(std::span<const int> counts);

  [[nodiscard]] std::vector<float> real_weights() const;
  /// By context and token: its number of slots << 16 | the first of them. All slots of a context are taken.
  [[nodiscard]] std::vector<int> shares() const;

  [[nodiscard]] std::vector<std::uint8_t> stored() const;
  [[nodiscard]] static std::optional<VolumeModel> read(ByteSpan bytes);
};

} // namespace driftlane::lib::codec
