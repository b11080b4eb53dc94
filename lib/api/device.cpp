#include "core/stage_factory.hpp"
#include "dispatch.hpp"
#include "tasks.hpp"

#include <dlfcn.h>

#include <charconv>
#include <filesystem>

namespace driftlane {
namespace {

using Factory = std::shared_ptr<const detail::StageFactory>;

/// The caller's values in a device's memory.
class CallersStorage final : public detail::Storage {
public:
  CallersStorage(Factory device, const void* address, std::size_t bytes, std::shared_ptr<const void> owner)
      : device_(std::move(device)), address_(address), bytes_(bytes), owner_(std::move(owner)) {}

  [[nodiscard]] const void* host() const override {
    if (!on_device()) return address_;
    std::call_once(is_fetched_, [this] {
      fetched_.resize(bytes_);
      device_->memory().to_host(fetched_.data(), address_, bytes_);
    });
    return fetched_.data();
  }

  [[nodiscard]] std::optional<DeviceAddress> on_device() const override {
    const std::optional<int> number = device_->memory().device();
    return number ? std::optional(DeviceAddress{*number, address_}) : std::nullopt;
  }

private:
  Factory device_;
  const void* address_;
  std::size_t bytes_;
  std::shared_ptr<const void> owner_;
  mutable std::once_flag is_fetched_;
  mutable std::vector<std::byte> fetched_;
};

/// Why a back end cannot run here; empty if it can.
std::string obstacle(const simd::CpuBackEnd& back_end) {
  if (!back_end.is_supported) return "this processor lacks its instructions";
  return back_end.entry_point == nullptr ? "this build of driftlane leaves it out" : "";
}

std::string_view best_cpu_back_end() {
  std::string_view best = "scalar";
  for (const auto& back_end : simd::cpu_back_ends()) {
    if (obstacle(back_end).empty()) best = back_end.name;
  }
  return best;
}

std::string offload_name(int number) { return "offload:" + std::to_string(number); }

struct OffloadModule {
  detail::EntryPoint* entry_point;
  std::string targets; ///< What it was built for: "virtual", or GPU architectures.

  [[nodiscard]] Factory open(int number) const { return Factory(entry_point({number, simd::host_threads})); }

  [[nodiscard]] MemoryKind memory_kind() const {
    if (targets == "virtual") return MemoryKind::other;
    return targets.starts_with("sm_") ? MemoryKind::cuda : MemoryKind::rocm;
  }

  [[nodiscard]] std::string description() const {
    return targets == "virtual" ? "OpenMP's virtual device, which runs on the host; for tests"
                                : "a GPU, through OpenMP target; built for " + targets;
  }

  /// None if there is no such device.
  [[nodiscard]] std::optional<DeviceStatus> status(int number) const try {
    return open(number) ? std::optional(DeviceStatus{offload_name(number), true, description()}) : std::nullopt;
  } catch (const DeviceError& error) {
    return DeviceStatus{offload_name(number), false, error.what()};
  }

  [[nodiscard]] std::string why_not(int number) const {
    return number > 0 || targets == "virtual"
               ? "the OpenMP runtime finds no device " + std::to_string(number)
               : "the OpenMP runtime finds no driver, or no GPU of the kinds that this build is for: " + targets;
  }
};

/// The module lies beside the library. It stays loaded, since results may outlive every device.
OffloadModule load_offload_module() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&load_offload_module), &library);
  const auto path = std::filesystem::path(library.dli_fname).replace_filename("libdriftlane_offload.so");
  if (!std::filesystem::exists(path)) {
    throw DeviceError("there is no " + path.string() + "; build with the preset nvidia, amd or virtual");
  }
  void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto symbol = [module](const char* name) {
    void* const address = module != nullptr ? dlsym(module, name) : nullptr;
    if (address == nullptr) throw DeviceError(dlerror());
    return address;
  };
  return {reinterpret_cast<detail::EntryPoint*>(symbol("driftlane_offload")),
          reinterpret_cast<const char* (*)()>(symbol("driftlane_offload_targets"))()};
}

/// N of "offload:N", which is 0 for "offload".
std::optional<int> offload_number(std::string_view name) {
  constexpr std::string_view prefix = "offload:";
  if (name == "offload") return 0;
  if (!name.starts_with(prefix)) return std::nullopt;
  int number = 0;
  const char* const end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + prefix.size(), end, number);
  return error == std::errc{} && stop == end && number >= 0 ? std::optional(number) : std::nullopt;
}

} // namespace

Device::Device(std::string name, Factory factory, MemoryKind memory_kind)
    : name_(std::move(name)), memory_kind_(memory_kind), factory_(std::move(factory)) {}

std::shared_ptr<const detail::Storage> Device::storage_at(const void* address, std::size_t bytes,
                                                          std::shared_ptr<const void> owner) const {
  return std::make_shared<CallersStorage>(factory_, address, bytes, std::move(owner));
}

Device Device::cpu() { return named("cpu"); }

Device Device::named(std::string_view name) {
  if (name == "cpu") name = best_cpu_back_end();
  const auto unavailable = [name](const std::string& why) {
    return DeviceError("device " + std::string(name) + " is unavailable: " + why);
  };
  for (const auto& back_end : simd::cpu_back_ends()) {
    if (back_end.name != name) continue;
    if (const auto why = obstacle(back_end); !why.empty()) throw unavailable(why);
    return {std::string(name), Factory(back_end.entry_point({0, simd::host_threads})), MemoryKind::host};
  }
  const auto number = offload_number(name);
  if (!number) {
    throw DeviceError("there is no device '" + std::string(name) +
                      "'; the names are cpu, scalar, avx2, avx512, neon and offload:N");
  }
  try {
    const OffloadModule module = load_offload_module();
    if (const Factory factory = module.open(*number)) return {offload_name(*number), factory, module.memory_kind()};
    throw DeviceError(module.why_not(*number));
  } catch (const DeviceError& error) {
    throw unavailable(error.what());
  }
}

std::vector<DeviceStatus> Device::list() {
  std::vector<DeviceStatus> devices;
  for (const auto& back_end : simd::cpu_back_ends()) {
    const auto why = obstacle(back_end);
    devices.push_back({std::string(back_end.name), why.empty(), why.empty() ? std::string(back_end.description) : why});
  }
  try {
    const OffloadModule module = load_offload_module();
    int number = 0;
    for (; const auto status = module.status(number); ++number) devices.push_back(*status);
    if (number == 0) devices.push_back({"offload", false, module.why_not(0)});
  } catch (const DeviceError& error) {
    devices.push_back({"offload", false, error.what()});
  }
  return devices;
}

std::unique_ptr<detail::Engine> detail::make_engine(const Device& device, std::string_view stage,
                                                    const void* settings) {
  return DeviceAccess::factory(device).make(stage, settings);
}

std::string_view version() { return DRIFTLANE_VERSION; }

} // namespace driftlane
