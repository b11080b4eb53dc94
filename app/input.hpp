#pragma once

#include "app/commands.hpp"
#include "io/conditions.hpp"

namespace driftlane::app {

/// `raw_pages` or `fed_words`, or empty for a file of tables. Pages have no signature, so they are whatever is nothing
/// else.
[[nodiscard]] std::string_view raw_kind_of(const Path& input);

/// In the format that its name says, or else as HDF5.
[[nodiscard]] io::TableReader open_tables(const Path& path, const Extensions& extensions);

/// FILE, or FILE@N for the frames from N on.
[[nodiscard]] io::ConditionsFile open_conditions(const std::string& name, const Extensions& extensions);

/// The files that `reco` is given, opened.
struct Input {
  Input(const RecoOptions& options, const Extensions& extensions);

  /// The file that a table would come from; null if it is not there.
  [[nodiscard]] const io::TableReader* home_of(std::string_view table) const;
  /// Every file that is read.
  [[nodiscard]] std::vector<Path> all_files() const;
  /// For messages.
  [[nodiscard]] std::string name() const;

  const RecoOptions& options;
  std::string_view raw_kind;
  std::optional<io::TableReader> tables;
  Extensions::Chunks more_tables; ///< Of an AO2D or ESD, whose first chunk is `tables`.
  std::optional<Extensions::CmsEvents> cms_events;
  // From the options.
  std::optional<io::TableReader> collisions;
  std::vector<io::ConditionsFile> conditions;
  std::optional<Path> pixel_folder; ///< Given as conditions.
  bool is_of_pixels = false;
};

} // namespace driftlane::app
