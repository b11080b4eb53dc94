#pragma once

// The steps that `reco` can take: one for each call that a stage declares for the tool.

#include "app/configuration.hpp"
#include "io/conditions.hpp"
#include "io/page_frame.hpp"
#include "io/pixel_folder.hpp"

#include <future>

namespace driftlane::app {

// Raw data, as if they were tables.
inline constexpr std::string_view raw_pages = "pages", fed_words = "fed_words";

/// What a step left out of a table.
struct Omission {
  std::string_view table, why;
  std::size_t count;
  Column<std::uint32_t> rows; ///< Empty if only their number is known.
};

/// A time frame or a batch of events, on its way from the input to the output.
struct Part {
  io::FramePlace place; ///< In the output.
  bool is_first = false;
  std::string where; ///< For messages: "frame 3". Empty if its rows are the input's first.

  // Its place in a `Stream`.
  tpc::Recording recording;
  tpc::Recording collision_times{-tpc::Recording::endless};
  bool is_lead_in = false; ///< It is read only for what it hands on to the next frame.
  std::shared_future<void> turn;
  std::promise<void> has_passed;

  /// Pages are a frame's bulk, so they are read only when their turn comes.
  std::function<io::LoadedPages()> load_pages;
  io::LoadedPages pages;
  std::optional<io::PixelEvents> events;
  std::map<std::string, io::AnyTable, std::less<>> tables; ///< For steps to take.

  std::vector<io::AnyTable> outputs;
  std::vector<Omission> omissions;
  tpc::DriftVelocity drift; ///< As its tracks tell it, if that is not among the outputs.
};

/// Everything that steps are told besides their part.
struct Setup {
  Configuration configuration; ///< With the TPC's conditions in the first frame.
  io::ConditionsByFrame tpc_conditions;
  pixel::Conditions pixel_conditions;

  [[nodiscard]] tpc::Conditions of(const Part& part) const {
    tpc::Conditions conditions = tpc_conditions.in(part.place.number.value_or(0));
    conditions.drift_is_checked_by_caller = true; // `DriftCheck` has all frames, and knows who stated it.
    return conditions;
  }
};

struct Step {
  /// Runs `clear` and `compute` in turn as often as was asked, and times the latter, which gives its number of rows.
  using Timer = std::function<void(const std::function<void()>& clear, const std::function<std::size_t()>& compute)>;
  /// A stage on its device.
  using Runner = std::function<void(Part& part, const Timer& timer)>;

  struct Input {
    io::DeclaredTable table;
    bool is_optional = false;
  };

  io::DeclaredTable result;
  std::vector<std::string_view> attached; ///< The other tables that it makes.
  std::vector<Input> inputs;
  std::string_view section; ///< Of its settings.
  bool takes_tpc_conditions = false, takes_pixel_conditions = false;
  bool takes_detector = false; ///< It takes the TPC's conditions only if they state one.
  bool is_of_pixels = false;
  std::string_view only_conditions, ignored_conditions;
  std::function<Runner(const Device& device, const Setup& setup)> start;

  [[nodiscard]] bool takes(std::string_view table) const;
  [[nodiscard]] bool makes(std::string_view table) const;
  /// It passes the table on, with more columns.
  [[nodiscard]] bool extends(std::string_view table) const {
    return takes(table) && makes(table) && table != result.name;
  }
  /// `condition` is named as in a file.
  [[nodiscard]] bool depends_on(std::string_view condition) const;
  /// It leads back to an earlier table, so it can only start from an input.
  [[nodiscard]] bool decompresses() const { return takes(tpc::Compressed::name); }
  [[nodiscard]] bool tracks_clusters() const { return takes(tpc::Clusters::name) && makes(Tracks::name); }
  [[nodiscard]] bool compresses() const { return makes(tpc::Compressed::name); }
  [[nodiscard]] bool needs_field() const { return takes_tpc_conditions && depends_on("bz_tesla"); }
};

[[nodiscard]] const std::vector<Step>& all_steps();

/// What `--until` takes, in the order of the stages.
[[nodiscard]] std::vector<std::string> result_names();
/// What `--from` takes.
[[nodiscard]] std::vector<std::string> input_names();

} // namespace driftlane::app
