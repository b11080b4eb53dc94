#include "core/engine.hpp"
#include "pixel/calibration.hpp"
#include "pixel/hit_index.hpp"
#include "pixel/hits.hpp"
#include "pixel/unpack.hpp"

#include <driftlane/pixel/hits.hpp>

namespace driftlane::DRIFTLANE_BACK_END::pixels {
namespace {

using Public = pixel::HitFinder;

class HitFinder final : public EngineOf<Public> {
public:
  HitFinder(const DeviceContext& device, const pixel::HitSettings& settings)
      : executor_(device), rules_(settings.rules), unpack_(rules_) {}

  pixel::FoundHits run(const Public::Events& events, const pixel::Conditions& conditions) override {
    const Executor::Call call(executor_);
    pixel::FoundHits found;
    const Calibration calibration(executor_, conditions, rules_);
    const Pixels pixels = unpack_(executor_, events, conditions, found.damage, &calibration, nullptr);
    finish(clusters_of(pixels, conditions), pixels.places, conditions, found);
    return found;
  }

  pixel::FoundDigis run(const Public::Unpack& /*step*/, const Public::Events& events,
                        const pixel::Conditions& conditions) override {
    const Executor::Call call(executor_);
    pixel::FoundDigis found;
    write_digis(executor_, unpack_(executor_, events, conditions, found.damage, nullptr, &found.event), found);
    return found;
  }

  pixel::FoundDigis run(const Public::Calibrate& /*step*/, const pixel::Digis& digis,
                        const pixel::Conditions& conditions) override {
    const Executor::Call call(executor_);
    pixel::FoundDigis found{{.event = copy_of(digis.event)}};
    const Pixels pixels = read_digis(executor_, digis, conditions, found.damage);
    Calibration(executor_, conditions, rules_).apply(executor_, pixels);
    write_digis(executor_, pixels, found);
    return found;
  }

  pixel::FoundDigis run(const Public::Cluster& /*step*/, const pixel::Digis& digis,
                        const pixel::Conditions& conditions) override {
    const Executor::Call call(executor_);
    pixel::FoundDigis found{{.event = copy_of(digis.event)}};
    const Pixels pixels = read_digis(executor_, digis, conditions, found.damage);
    clusters_of(pixels, conditions, &found.cluster);
    write_digis(executor_, pixels, found);
    return found;
  }

  pixel::FoundHits run(const Public::BuildHits& /*step*/, const pixel::Digis& digis,
                       const pixel::Conditions& conditions) override {
    if (digis.cluster.size() != digis.size()) throw InputError("digis/cluster is missing; hits need it");
    const Executor::Call call(executor_);
    pixel::FoundHits found;
    const Pixels pixels = read_digis(executor_, digis, conditions, found.damage, true);
    finish(sum_clusters(executor_, pixels, executor_.input(digis.cluster), limits_of(conditions)), pixels.places,
           conditions, found);
    return found;
  }

  pixel::FoundDigis run(const Public::FindDigis& /*steps*/, const Public::Events& events,
                        const pixel::Conditions& conditions) override {
    const pixel::FoundDigis counts = run(Public::Unpack{}, events, conditions);
    return {run(Public::FindDigis{}, pixel::InputDigis{counts}, conditions), counts.damage};
  }

  pixel::FoundDigis run(const Public::FindDigis& /*steps*/, const pixel::InputDigis& counts,
                        const pixel::Conditions& conditions) override {
    const pixel::FoundDigis charges = run(Public::Calibrate{}, counts, conditions);
    return {run(Public::Cluster{}, charges, conditions), charges.damage};
  }

  pixel::FoundDigis run(const Public::FindDigis& /*steps*/, const pixel::Digis& charges,
                        const pixel::Conditions& conditions) override {
    return run(Public::Cluster{}, charges, conditions);
  }

  pixel::FoundHits run(const pixel::InputDigis& counts, const pixel::Conditions& conditions) override {
    return hits_of(run(Public::FindDigis{}, counts, conditions), conditions);
  }

  pixel::FoundHits run(const pixel::Digis& charges, const pixel::Conditions& conditions) override {
    if (!charges.cluster.empty()) return run(Public::BuildHits{}, charges, conditions);
    return hits_of(run(Public::Cluster{}, charges, conditions), conditions);
  }

private:
  /// What the first step could not use is all that there is to report.
  pixel::FoundHits hits_of(const pixel::FoundDigis& digis, const pixel::Conditions& conditions) {
    pixel::FoundHits hits = run(Public::BuildHits{}, digis, conditions);
    hits.damage = digis.damage;
    return hits;
  }

  [[nodiscard]] bool is_cmssw() const { return rules_ == pixel::Rules::cmssw; }

  Column<std::uint32_t> copy_of(const Column<std::uint32_t>& column) {
    Column<std::uint32_t> copy;
    output_copy(executor_, copy, executor_.input(column), static_cast<int>(column.size()));
    return copy;
  }

  View<const ModuleLimits> limits_of(const pixel::Conditions& conditions) {
    const pixel::Layers& layers = conditions.topology.layers;
    const auto& pixmx = conditions.modules.pixmx;
    limits_.clear();
    for (std::size_t layer = 0; layer < layers.size(); ++layer) {
      // CMSSW keeps a cluster that is just at the cut.
      const int least = std::clamp(layers.charge_cut[layer], 0, 1 << 30) + (is_cmssw() ? 0 : 1);
      for (int left = layers.n_modules[layer]; left > 0; --left)
        limits_.push_back({max(least, 1), is_cmssw() && !pixmx.empty() ? pixmx[limits_.size()] : 0xFFFF});
    }
    return executor_.condition(limits_);
  }

  PixelClusters clusters_of(const Pixels& pixels, const pixel::Conditions& conditions,
                            Column<std::int32_t>* numbers = nullptr) {
    return find_clusters(executor_, pixels, conditions.topology, limits_of(conditions),
                         is_cmssw() && conditions.topology.drops_repeats, numbers);
  }

  void finish(const PixelClusters& clusters, const Places& places, const pixel::Conditions& conditions,
              pixel::FoundHits& found) {
    const auto hit_places = make_hits(executor_, clusters, places, conditions, rules_, found);
    first_module_.assign(1, 0);
    for (const int n : conditions.topology.layers.n_modules) first_module_.push_back(first_module_.back() + n);
    found.index =
        index_hits(executor_, hit_places, places, executor_.input(found.iphi), executor_.upload(first_module_), rules_);
    shift_average_geometry(executor_, conditions, found.ladders, found.endcaps);
  }

  Executor executor_;
  pixel::Rules rules_;
  Unpacker unpack_;
  // Kept for their memory.
  std::vector<ModuleLimits> limits_;
  std::vector<int> first_module_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::pixels

DRIFTLANE_ENGINE(pixel::HitFinder, pixels::HitFinder)
