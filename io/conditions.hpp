#pragma once

// The TPC's conditions and detector in a file: each setting is an attribute, and each table is one.

#include "io/table_writer.hpp"

#include <driftlane/tpc/conditions.hpp>

namespace driftlane::io {

/// Conditions as a file holds them.
struct StoredConditions {
  Attributes attributes;
  std::vector<AnyTable> tables;

  void write(TableWriter& file) const;
  /// The attributes, tables and "table/column"s in which the two differ.
  [[nodiscard]] std::vector<std::string> differences_from(const StoredConditions& other) const;
};

/// Settings of the conditions by frame: each row holds from its frame on. A table of the conditions does so too, if it
/// has a column `frame`.
inline constexpr std::string_view frame_conditions = "frame_conditions";

[[nodiscard]] bool is_tpc_condition(std::string_view table);
/// Whether a file states a setting of the conditions, for any frame.
[[nodiscard]] bool states(const TableReader& file, std::string_view setting);

/// Conditions that may change as a run goes on.
struct ConditionsByFrame {
  std::map<std::uint32_t, tpc::Conditions> from_frame{{0, {}}}; ///< Each holds until the next.

  [[nodiscard]] const tpc::Conditions& in(std::uint32_t frame) const {
    return std::prev(from_frame.upper_bound(frame))->second;
  }

  /// Overwrites what the file states from a frame on, and tells whether it states anything.
  bool read(const TableReader& file, std::uint32_t first_frame = 0);
};

struct ConditionsFile {
  TableReader tables;
  std::uint32_t first_frame = 0;
};

/// Later files win, but of ALICE's drift calibrations for the same frames the newest does. Gives one that states
/// nothing, if there is any.
const ConditionsFile* read_conditions(std::span<const ConditionsFile> files, ConditionsByFrame& conditions);

/// A field that only the map states is written as `bz_tesla` too.
[[nodiscard]] StoredConditions stored(const tpc::Conditions& conditions);
/// The attributes are those of frame 0.
[[nodiscard]] StoredConditions stored(const ConditionsByFrame& conditions);

} // namespace driftlane::io
