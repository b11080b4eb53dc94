// Compiled with -ffast-math, as some experiments' programs are.

#include <driftlane/v0.hpp>

#include <catch2/catch_test_macros.hpp>

using namespace driftlane;

TEST_CASE("a caller that assumes no NaN may leave settings unstated") {
  CHECK_FALSE(is_stated(V0Settings{}.cos_pa_min));
  CHECK_NOTHROW(V0Finder(Device::cpu()));
}
