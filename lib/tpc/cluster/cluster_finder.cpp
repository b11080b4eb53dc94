#include "core/engine.hpp"
#include "tpc/cluster/intake.hpp"
#include "tpc/cluster/table.hpp"
#include "tpc/readout/decode.hpp"

#include <driftlane/tpc/clusters.hpp>

namespace driftlane::DRIFTLANE_BACK_END::clustering {
namespace {

/// Portions are done in waves, after each of which their clusters go into the result. So those that wait, 16 bytes
/// each, take little memory however large the frame. A wave is long enough for its threads to end together.
std::size_t wave_size(const Executor& executor, std::span<const Portion> rest) {
  constexpr std::int64_t samples_per_thread = 1 << 23;
  const auto keep_threads_busy = [&](std::size_t n) { return executor.n_workers(n) > 0; };
  std::size_t size = 0;
  for (std::int64_t n_samples = 0; size < rest.size(); n_samples += rest[size++].n_samples) {
    if (n_samples >= executor.n_workers(rest.size()) * samples_per_thread && keep_threads_busy(size) &&
        keep_threads_busy(rest.size() - size))
      break;
  }
  return size;
}

double samples_in(std::span<const Portion> portions) {
  double sum = 0;
  for (const Portion& portion : portions) sum += static_cast<double>(portion.n_samples);
  return sum;
}

class ClusterFinder final : public EngineOf<tpc::ClusterFinder> {
public:
  ClusterFinder(const DeviceContext& device, const tpc::ClusterSettings& settings)
      : executor_(device), pads_(executor_), settings_(settings) {}

  tpc::FoundClusters run(const tpc::Pages& pages, const tpc::Conditions& conditions) override {
    const Executor::Call call(executor_);
    const GainFactors gains(executor_, pads_, conditions.pad_gains);
    PagePortions source(executor_, pages, index_);
    auto clusters = find(source.portions(), nullptr, [&](Executor& worker, const Portion& portion) {
      Samples samples = source.decode(worker, pads_, portion);
      apply_gains(worker, samples, gains);
      return samples;
    });
    clusters.faults = source.faults();
    clusters.triggers = source.triggers();
    return clusters;
  }

  tpc::FoundClusters run(const tpc::Digits& digits, const tpc::Conditions& conditions,
                         const std::optional<tpc::DigitLabels>& labels) override {
    const Executor::Call call(executor_);
    const GainFactors gains(executor_, pads_, conditions.pad_gains);
    const DigitPortions source(executor_, pads_, digits);
    std::optional<LabelIndex> index;
    if (labels && labels->size() > 0)
      index.emplace(executor_, labels->digit, labels->particle, static_cast<int>(digits.size()), "digit");
    return find(source.portions(), index ? &*index : nullptr, [&](Executor& worker, const Portion& portion) {
      return source.take_in(worker, portion, gains, settings_.threshold);
    });
  }

private:
  template <class Source>
  tpc::FoundClusters find(std::span<const Portion> portions, const LabelIndex* labels, const Source& samples_of) {
    ClusterTable table;
    std::atomic<std::size_t> n_late = 0;
    for (std::size_t n_done = 0; n_done < portions.size();) {
      const auto wave = portions.subspan(n_done, wave_size(executor_, portions.subspan(n_done)));
      std::vector<SortedClusters> results(wave.size());
      executor_.for_portions(wave.size(), [&](Executor& worker, int number) {
        Samples samples = samples_of(worker, wave[number]);
        n_late += void_late_samples(worker, samples, Fragments(settings_).end());
        results[number] = find_in(worker, wave[number], std::move(samples), labels);
      });
      n_done += wave.size();
      table.append(executor_, results, samples_in(portions) / samples_in(portions.first(n_done)));
    }
    auto clusters = std::move(table).finish(executor_);
    clusters.n_late_digits = n_late;
    clusters.recording.until = static_cast<float>(Fragments(settings_).end());
    return clusters;
  }

  SortedClusters find_in(Executor& worker, const Portion& portion, Samples samples, const LabelIndex* labels) const {
    const LooseClusters loose = [&] { // The sort reuses the samples' memory.
      const SlicedSamples sliced(worker, std::move(samples), portion);
      const NoisyPads noisy = find_noisy_pads(worker, pads_, sliced, settings_);
      const auto own_labels = labels != nullptr ? std::optional(labels->views(portion.begin)) : std::nullopt;
      return cluster_tiles(worker, pads_, sliced, noisy, settings_, own_labels);
    }();
    return sort_clusters(worker, loose, portion, settings_.time_shift);
  }

  Executor executor_;
  PadTables pads_;
  zs::PageIndex index_;
  tpc::ClusterSettings settings_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::clustering

DRIFTLANE_ENGINE(tpc::ClusterFinder, clustering::ClusterFinder)
