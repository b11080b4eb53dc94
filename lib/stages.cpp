#include "back_end.hpp"
#include "core/engine.hpp"
#include "core/stage_factory.hpp"

#include <driftlane/stages.hpp>

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

class Factory final : public detail::StageFactory {
public:
  explicit Factory(lib::DeviceContext device) : device_(std::move(device)) { BackEnd::check(device_); }

  [[nodiscard]] lib::Traffic& traffic() const override { return *device_.traffic; }
  [[nodiscard]] lib::LaneCounts& lane_counts() const override { return *device_.lane_counts; }
  [[nodiscard]] const lib::Memory& memory() const override { return pool_->memory(); }

  [[nodiscard]] std::unique_ptr<detail::Engine> make(std::string_view stage, const void* settings) const override {
    std::unique_ptr<detail::Engine> engine;
    for_each_stage([&]<class S>(std::type_identity<S>) {
      if (S::name == stage) engine = EngineMaker<S>::make(device_, *static_cast<const S::Settings*>(settings));
    });
    if (!engine) throw DeviceError("this back end was built without " + std::string(stage));
    return engine;
  }

private:
  lib::DeviceContext device_;
  std::shared_ptr<lib::Pool> pool_ = BackEnd(device_).make_pool();
};

} // namespace

extern "C" DRIFTLANE_API detail::StageFactory* DRIFTLANE_ENTRY_POINT(const lib::DeviceContext& device) {
  return device.number < BackEnd::n_devices() ? new Factory(device) : nullptr;
}

} // namespace driftlane::DRIFTLANE_BACK_END
