#include "pixel/hits.hpp"
#include "stages.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

class HitFinder final : public detail::HitEngine {
public:
  explicit HitFinder(const DeviceContext& device) : executor_(device) {}

  pixel::FoundHits run(std::span<const pixel::RawEvent> events, const pixel::Conditions& conditions) override {
    const std::size_t n_modules = conditions.modules.size();
    if (n_modules == 0 || n_modules >= pixel::no_module) {
      throw InputError("the conditions have " + std::to_string(n_modules) + " modules, but need 1 to 9998");
    }
    const Places places{static_cast<int>(n_modules),
                        checked_count(events.size() * n_modules, "modules over all events")};
    const Executor::Call call(executor_);

    pixel::FoundHits found;
    auto index = index_fragments(events, conditions.feds);
    found.dropped_fragments = std::move(index.dropped);
    const auto digis = unpack(executor_, index.fragments, conditions, places, found.digis, found.errors);
    const auto clusters = find_clusters(executor_, digis, places, conditions.modules);
    build_hits(executor_, clusters, digis.views, conditions, found);
    shift_average_geometry(executor_, conditions, found.ladders, found.endcaps);
    return found;
  }

private:
  Executor executor_;
};

} // namespace

std::unique_ptr<detail::HitEngine> make_hit_finder(const DeviceContext& device,
                                                   const pixel::HitSettings& /*settings*/) {
  return std::make_unique<HitFinder>(device);
}

} // namespace driftlane::DRIFTLANE_BACK_END
