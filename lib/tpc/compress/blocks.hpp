#pragma once

// The container: blocks with checksums, each of which can be found without the others.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace driftlane::lib::codec {

using ByteSpan = std::span<const std::uint8_t>;

struct BlockHeader {
  std::uint32_t n_blocks, n_frame_clusters; ///< Of the whole frame.
  std::uint32_t number;                     ///< In the frame.
  std::uint32_t volume;
  std::uint32_t n_clusters; ///< 0 if it holds the volume's model.
};

/// The body is filled up to a byte for each cluster, which bounds the memory that a decoder needs.
void append_block(std::vector<std::uint8_t>& bytes, const BlockHeader& header, ByteSpan body);

struct FoundBlock : BlockHeader {
  ByteSpan body;
  std::uint32_t checksum;

  [[nodiscard]] bool is_sound() const;
};

/// The blocks whose header is sound, by number. One that is cut short has no body. Throws `InputError` if they are of
/// another version, or of several frames.
[[nodiscard]] std::vector<FoundBlock> find_blocks(ByteSpan bytes);

} // namespace driftlane::lib::codec
