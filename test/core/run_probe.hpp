#pragma once

#include "core/probes.hpp"
#include "support/devices.hpp"
#include "tasks.hpp"

#include <dlfcn.h>

#include <bit>
#include <random>

namespace driftlane::test {

/// The CPU back ends' probes are in this program, and the offload back end's in a module of their own.
inline WordColumns probe(const Device& device, std::string_view name, const WordColumns& in) {
  const std::string back_end = device.name().substr(0, device.name().find(':'));
  void* const module = dlopen(back_end == "offload" ? "libprobes_offload.so" : nullptr, RTLD_NOW);
  REQUIRE(module != nullptr);
  auto* const run = reinterpret_cast<RunProbe*>(dlsym(module, ("probes_" + back_end).c_str()));
  REQUIRE(run != nullptr);
  WordColumns out;
  run({0, simd::host_threads}, name, in, out);
  return out;
}

inline int word(float value) { return std::bit_cast<int>(value); }
inline float real(int word) { return std::bit_cast<float>(word); }

/// Numbers below `limit`, or any bits if that is 0.
inline Words random_words(std::size_t n, unsigned limit, unsigned seed) {
  std::mt19937 random(seed);
  Words words(n);
  for (int& value : words) value = static_cast<int>(limit == 0 ? random() : random() % limit);
  return words;
}

} // namespace driftlane::test
