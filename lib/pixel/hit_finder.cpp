#include "pixel/calibration.hpp"
#include "pixel/hit_index.hpp"
#include "pixel/hits.hpp"
#include "pixel/unpack.hpp"
#include "stages.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixels {
namespace {

class HitFinder final : public detail::HitEngine {
public:
  HitFinder(const DeviceContext& device, pixel::Rules rules) : executor_(device), rules_(rules) {}

  pixel::FoundHits run(std::span<const pixel::RawEvent> events, const pixel::Conditions& conditions) override {
    const Executor::Call call(executor_);
    pixel::FoundHits found;
    const Calibration calibration(executor_, conditions, rules_);
    const Pixels pixels = unpack_(executor_, events, conditions, found.damage, &calibration, nullptr);
    finish(clusters_of(pixels, conditions), pixels.places, conditions, found);
    return found;
  }

  pixel::FoundDigis unpack(std::span<const pixel::RawEvent> events, const pixel::Conditions& conditions) override {
    const Executor::Call call(executor_);
    pixel::FoundDigis found;
    write_digis(executor_, unpack_(executor_, events, conditions, found.damage, nullptr, &found.event), found);
    return found;
  }

  pixel::FoundDigis calibrate(const pixel::Digis& digis, const pixel::Conditions& conditions) override {
    const Executor::Call call(executor_);
    pixel::FoundDigis found{{.event = copy_of(digis.event)}};
    const Pixels pixels = read_digis(executor_, digis, conditions, found.damage);
    Calibration(executor_, conditions, rules_).apply(executor_, pixels);
    write_digis(executor_, pixels, found);
    return found;
  }

  pixel::FoundDigis cluster(const pixel::Digis& digis, const pixel::Conditions& conditions) override {
    const Executor::Call call(executor_);
    pixel::FoundDigis found{{.event = copy_of(digis.event)}};
    const Pixels pixels = read_digis(executor_, digis, conditions, found.damage);
    clusters_of(pixels, conditions, &found.cluster);
    write_digis(executor_, pixels, found);
    return found;
  }

  pixel::FoundHits build_hits(const pixel::Digis& digis, const pixel::Conditions& conditions) override {
    const Executor::Call call(executor_);
    pixel::FoundHits found;
    const Pixels pixels = read_digis(executor_, digis, conditions, found.damage, true);
    finish(sum_clusters(executor_, pixels, executor_.input(digis.cluster), limits_of(conditions).view()), pixels.places,
           conditions, found);
    return found;
  }

private:
  [[nodiscard]] bool is_cmssw() const { return rules_ == pixel::Rules::cmssw; }

  Column<std::uint32_t> copy_of(const Column<std::uint32_t>& column) {
    Column<std::uint32_t> copy;
    const int n = static_cast<int>(column.size());
    executor_.for_lanes(
        n, [from = executor_.input(column), to = executor_.output(copy, n)](Lanes at) { at.store(to, at.load(from)); });
    return copy;
  }

  Buffer<ModuleLimits> limits_of(const pixel::Conditions& conditions) {
    const pixel::Layers& layers = conditions.topology.layers;
    const auto& pixmx = conditions.modules.pixmx;
    limits_.clear();
    for (std::size_t layer = 0; layer < layers.size(); ++layer) {
      // CMSSW keeps a cluster that is just at the cut.
      const int least = std::clamp(layers.charge_cut[layer], 0, 1 << 30) + (is_cmssw() ? 0 : 1);
      for (int left = layers.n_modules[layer]; left > 0; --left)
        limits_.push_back({max(least, 1), is_cmssw() && !pixmx.empty() ? pixmx[limits_.size()] : 0xFFFF});
    }
    return executor_.upload(limits_);
  }

  PixelClusters clusters_of(const Pixels& pixels, const pixel::Conditions& conditions,
                            Column<std::int32_t>* numbers = nullptr) {
    return find_clusters(executor_, pixels, conditions.topology, limits_of(conditions).view(),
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

std::unique_ptr<detail::HitEngine> make_hit_finder(const DeviceContext& device, const pixel::HitSettings& settings) {
  return std::make_unique<HitFinder>(device, settings.rules);
}

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
