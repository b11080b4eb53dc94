#include "dispatch.hpp"

#include <xsimd/config/xsimd_cpuid.hpp>

// Weak, so that those which a build leaves out are null.
extern "C" {
[[gnu::weak, gnu::visibility("hidden")]] driftlane::detail::EntryPoint driftlane_scalar, driftlane_neon, driftlane_avx2,
    driftlane_avx512;
}

namespace driftlane::simd {

std::array<CpuBackEnd, 4> cpu_back_ends() {
  const auto processor = xsimd::available_architectures();
  // Every processor with AVX2 also has the BMI and POPCNT instructions that these back ends use.
  const bool has_avx2 = processor.fma3_avx2 != 0;
  const bool has_avx512 = has_avx2 && processor.avx512bw != 0 && processor.avx512dq != 0;
  return {{{"scalar", "portable, 1 lane", true, driftlane_scalar},
           {"neon", "Arm NEON, 4 lanes", processor.neon64 != 0, driftlane_neon},
           {"avx2", "AVX2 and FMA, 8 lanes", has_avx2, driftlane_avx2},
           {"avx512", "AVX-512, 16 lanes", has_avx512, driftlane_avx512}}};
}

} // namespace driftlane::simd
