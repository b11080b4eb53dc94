#pragma once

#include "core/memory.hpp"

#include <driftlane/pixel/hits.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace driftlane::lib {

/// The data words of a batch's fragments, between their headers and trailers: by event, then in the order of the FED
/// list. It keeps its memory from batch to batch.
class FragmentIndex {
public:
  struct Origin {
    int event;
    int fed; ///< Less 1200.
  };

  /// Throws `InputError` for a FED list with an impossible or repeated FED.
  pixel::FragmentErrors read(std::span<const pixel::RawEvent> events, std::span<const std::uint32_t> feds);

  [[nodiscard]] std::span<const Bytes> words() const { return words_; }
  [[nodiscard]] std::span<const Origin> origins() const { return origins_; }

private:
  std::vector<Bytes> words_;
  std::vector<Origin> origins_;
  std::vector<std::pair<int, std::size_t>> order_; // Of one event: place in the FED list, and in the event.
};

} // namespace driftlane::lib
