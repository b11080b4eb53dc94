#include "app/worker.hpp"

#include <fmt/format.h>
#include <tbb/task_arena.h>

namespace driftlane::app {
namespace {

/// Tracks from an AO2D or ESD say where they came from, and have the columns that the user keeps. Decays repeat those
/// for each daughter, as `neg_source_index` and so on.
void repeat_track_columns(const io::AnyTable& tracks, io::AnyTable& decays) {
  if (tracks.find("source_index") == nullptr) return;
  const io::DeclaredTable plain = io::declared<Tracks>();
  for (const auto& [daughter, rows] : std::vector(decays.columns)) {
    const io::DeclaredColumn* const index = io::find_declared(decays.name, daughter);
    if (index == nullptr || index->indexed_table != Tracks::name) continue;
    for (const auto& [name, values] : tracks.columns) {
      if (plain.find(name) != nullptr) continue;
      const std::string repeated = fmt::format("{}_{}", daughter, name);
      if (decays.find(repeated) != nullptr)
        throw SettingError(
            fmt::format("{} already has a column {}; keep the tracks' under another name", decays.name, repeated));
      decays.set(repeated, values.gathered(rows.as<std::uint32_t>(daughter)));
    }
  }
}

} // namespace

Worker::Worker(const Plan& plan, const Device& device, const RunConditions& setup, Pace pace, Stream& stream,
               Timings& timings)
    : plan_(plan), setup_(setup), pace_(pace), stream_(stream), timings_(timings) {
  for (const Step* const step : plan.steps) runners_.push_back(step->start(device, setup));
  // Compressed clusters do not depend on the velocity, and must not be lost for it.
  if (std::ranges::any_of(plan.steps, &Step::tracks_clusters) && !setup.states_drift() &&
      !plan.runs(tpc::CollisionSettings::section) && !plan.steps.back()->compresses())
    drift_gauge_ = std::make_unique<tpc::CollisionFinder>(device);
}

void Worker::measure_drift(Part& part) const {
  auto tracks = io::typed<tpc::Tracks>(part.tables.find(Tracks::name)->second);
  tracks.recording = part.recording;
  part.drift = tbb::task_arena(pace_.n_threads).execute([&] { return (*drift_gauge_)(tracks, setup_.of(part)).drift; });
}

void Worker::pass_stream(Part& part) const {
  const double seconds = tbb::task_arena(pace_.n_threads).execute([&] { return stream_.pass(part, setup_.of(part)); });
  if (seconds > 0) timings_.add(Tracks::name, 0, seconds);
}

void Worker::run(std::size_t number, Part& part) const {
  const std::string_view table = plan_.steps[number]->result.name;
  runners_[number](part, [&](const std::function<void()>& clear, const std::function<std::size_t()>& compute) {
    tbb::task_arena arena(pace_.n_threads);
    std::size_t n_rows = 0;
    double best = std::numeric_limits<double>::infinity();
    for (int pass = 1; pass <= pace_.n_passes; ++pass) {
      const Progress progress(
          fmt::format("making {}{}{}", table, part.where.empty() ? "" : " of " + part.where,
                      pace_.n_passes > 1 ? fmt::format(", pass {} of {}", pass, pace_.n_passes) : ""));
      clear();
      const Stopwatch watch;
      n_rows = arena.execute(compute);
      best = std::min(best, watch.seconds());
    }
    timings_.add(table, part.is_lead_in ? 0 : n_rows, best);
  });
}

void Worker::compute(Part& part) const {
  if (part.load_pages) part.pages = part.load_pages();
  const auto first_with_tracks =
      std::ranges::find_if(plan_.steps, [](const Step* step) { return step->needs_field(); });
  for (std::size_t number = 0; number < runners_.size(); ++number) {
    std::size_t result = 0;
    try {
      if (plan_.steps.begin() + number == first_with_tracks) {
        pass_stream(part);
        if (part.is_lead_in) return;
      }
      result = part.outputs.size();
      run(number, part);
      if (drift_gauge_ && plan_.steps[number]->tracks_clusters()) measure_drift(part);
    } catch (const tpc::PageChainError&) {
      throw;
    } catch (const InputError& error) {
      if (part.where.empty()) throw;
      throw InputError(fmt::format("in {}, counting from its first row: {}", part.where, error.what()));
    }
    if (plan_.steps[number]->takes(Tracks::name))
      repeat_track_columns(part.tables.find(Tracks::name)->second, part.outputs[result]);

    const auto later = std::span(plan_.steps).subspan(number + 1);
    if (!later.empty() && is_bulky(part.outputs[result].name)) part.outputs.erase(part.outputs.begin() + result);
    std::erase_if(part.tables, [&](const auto& entry) {
      return std::ranges::none_of(later, [&](const Step* step) { return step->takes(entry.first); });
    });
    part.pages = {};
    part.events.reset();
  }
  std::erase_if(part.outputs, [&](const io::AnyTable& table) { return plan_.packs_away(table.name); });
  for (const Omission& omission : part.omissions) {
    if (omission.table == tpc::Clusters::name && omission.count > 0 && plan_.takes(tpc::Points::name))
      part.outputs.push_back(io::erased(io::SkippedPoints{omission.rows}));
  }
}

} // namespace driftlane::app
