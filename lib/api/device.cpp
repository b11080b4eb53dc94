#include "core/engines.hpp"
#include "dispatch.hpp"

#include <dlfcn.h>

#include <charconv>
#include <filesystem>

namespace driftlane {
namespace {

using Factory = std::shared_ptr<const detail::StageFactory>;

/// Why a back end cannot run here; empty if it can.
std::string obstacle(const simd::CpuBackEnd& back_end) {
  if (!back_end.is_supported) return "this processor lacks its instructions";
  return back_end.entry_point == nullptr ? "this build of driftlane leaves it out" : "";
}

std::string_view best_cpu_back_end() {
  std::string_view best = "scalar";
  for (const auto& back_end : simd::cpu_back_ends()) {
    if (back_end.may_be_default && obstacle(back_end).empty()) best = back_end.name;
  }
  return best;
}

/// The module lies beside the library. It stays loaded, since results may outlive every device.
detail::EntryPoint& load_offload_module() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&load_offload_module), &library);
  const auto path = std::filesystem::path(library.dli_fname).replace_filename("libdriftlane_offload.so");
  if (!std::filesystem::exists(path)) {
    throw DeviceError("there is no " + path.string() + "; build with DRIFTLANE_OFFLOAD_COMPILER set");
  }
  void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry_point = module != nullptr ? dlsym(module, "driftlane_offload") : nullptr;
  if (entry_point == nullptr) throw DeviceError(dlerror());
  return *reinterpret_cast<detail::EntryPoint*>(entry_point);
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

std::string offload_name(int number) { return "offload:" + std::to_string(number); }

} // namespace

Device::Device(std::string name, Factory factory) : name_(std::move(name)), factory_(std::move(factory)) {}

Device Device::cpu() { return named("cpu"); }

Device Device::named(std::string_view name) {
  if (name == "cpu") name = best_cpu_back_end();
  const auto unavailable = [name](const std::string& why) {
    return DeviceError("device " + std::string(name) + " is unavailable: " + why);
  };
  for (const auto& back_end : simd::cpu_back_ends()) {
    if (back_end.name != name) continue;
    if (const auto why = obstacle(back_end); !why.empty()) throw unavailable(why);
    return {std::string(name), Factory(back_end.entry_point(0))};
  }
  const auto number = offload_number(name);
  if (!number) {
    throw DeviceError("there is no device '" + std::string(name) +
                      "'; the names are cpu, scalar, avx2, avx512, neon and offload:N");
  }
  Factory factory;
  try {
    factory.reset(load_offload_module()(*number));
  } catch (const DeviceError& error) {
    throw unavailable(error.what());
  }
  if (!factory) throw unavailable("the OpenMP runtime finds no device " + std::to_string(*number));
  return {offload_name(*number), factory};
}

std::vector<DeviceStatus> Device::list() {
  std::vector<DeviceStatus> devices;
  for (const auto& back_end : simd::cpu_back_ends()) {
    const auto why = obstacle(back_end);
    devices.push_back({std::string(back_end.name), why.empty(), why.empty() ? std::string(back_end.description) : why});
  }
  try {
    auto& entry_point = load_offload_module();
    int number = 0;
    for (; Factory(entry_point(number)); ++number) devices.push_back({offload_name(number), true, "OpenMP target"});
    if (number == 0) devices.push_back({"offload", false, "the OpenMP runtime finds no device"});
  } catch (const DeviceError& error) {
    devices.push_back({"offload", false, error.what()});
  }
  return devices;
}

std::string_view version() { return DRIFTLANE_VERSION; }

} // namespace driftlane
