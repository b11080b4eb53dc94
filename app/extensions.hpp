#pragma once

#include "io/format.hpp"

#include <optional>

namespace driftlane::app {

using io::Path;
/// The program's name, then its arguments.
using Words = std::vector<std::string>;

struct AliceOptions {
  std::vector<std::string> keep; ///< [NAME=]BRANCH
  std::optional<std::string> directory;
  std::optional<float> bz_tesla;
  bool with_unassigned = false, with_stored = false;
  float drift_cm_per_bin = 0;
};

struct ListOptions {
  Path result, ao2d, output;
};

struct MapOptions {
  std::vector<std::string> inputs;
  std::string folder;
  bool splits = false;
  std::string format = "h5";
  std::optional<std::string> device, scheduler;
  std::optional<int> jobs;
  Words for_reco;
};

/// What the Python package adds to the tool.
class Extensions {
public:
  /// Gives the next tracks and collisions on each call, at least once, and then null.
  using Chunks = std::function<std::shared_ptr<io::Source>()>;

  struct CmsEvents {
    std::size_t size;
    /// In the layout of a pixel folder's raw.bin.
    std::function<std::vector<std::byte>(io::RowRange events)> read;
  };

  virtual ~Extensions() = default;

  // For ROOT and Parquet. No file of the output may replace one of `inputs`.
  [[nodiscard]] virtual std::shared_ptr<io::Source> open(const Path& path) const = 0;
  [[nodiscard]] virtual std::unique_ptr<io::Sink> create(const Path& path, const std::vector<Path>& inputs) const = 0;
  /// Empty for a ROOT file that is neither an AO2D nor an ESD.
  [[nodiscard]] virtual Chunks open_alice(const Path& path, const AliceOptions& options) const = 0;
  /// None for a ROOT file that has no FED data.
  [[nodiscard]] virtual std::optional<CmsEvents> open_cms(const Path& path) const = 0;
  /// Copies an AO2D, with the V0s and cascades of a result in place of its own lists.
  virtual void write_lists(const ListOptions& options) const = 0;

  /// Empty if `report` works.
  [[nodiscard]] virtual std::string why_no_pictures() const = 0;
  virtual void report(const std::vector<Path>& inputs, const Path& output) const = 0;
  /// Tells whether every job went well.
  [[nodiscard]] virtual bool map(const MapOptions& options) const = 0;
};

} // namespace driftlane::app
