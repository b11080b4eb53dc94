#pragma once

#include "app/plan.hpp"

namespace driftlane::app {

/// As in `io::TimeFrames`.
struct FrameLink {
  int orbits;
  bool is_followed;
};

/// Input that has been surveyed, and can now be read one part at a time.
struct Parts {
  std::function<std::optional<Part>()> next; ///< It gives at least one.
  std::set<std::uint32_t> frames;            ///< Those with data. Empty if the input has no time frames.
  std::optional<std::size_t> n_events;       ///< Of pixels.
  std::string description;                   ///< For the summary.
  bool bring_kept_tables = false;            ///< Else those are copied beforehand.
  std::map<std::uint32_t, FrameLink> links;  ///< Of all the input's frames, as far as it tells.
  bool need_splicing = false;
};

/// Gives `read(item)` for each in turn.
template <class Item, class Read> auto in_turn(std::vector<Item> items, const Read& read) {
  return [items = std::move(items), read, count = std::size_t{0}]() mutable {
    return count < items.size() ? std::optional<Part>(read(items[count++])) : std::nullopt;
  };
}

/// A batch of pixel events ends with the one that takes it past `batch_size` words or digis.
[[nodiscard]] Parts parts_of(const Input& input, const Plan& plan, const Configuration& configuration,
                             std::size_t batch_size);

/// Page files or time-frame files, but no mixture.
[[nodiscard]] Parts page_parts(std::span<const Path> files, const Configuration& configuration,
                               std::optional<std::uint32_t> only = std::nullopt, bool may_splice = false);

[[nodiscard]] Parts event_parts(const Input& input, const Plan& plan, std::size_t batch_size);

/// The columns that go to the output: all that have the table's length.
[[nodiscard]] io::Choice kept_columns(const Input& input, const Plan& plan, const io::TableReader& home,
                                      const std::string& table);

/// Writes tables of the input as they are, or their rows of `--frame`.
void copy_tables(const Input& input, const Parts& parts, const std::vector<io::Choice>& choices,
                 io::TableWriter& output);

} // namespace driftlane::app
