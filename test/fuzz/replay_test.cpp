#include "fuzz/targets.hpp"
#include "io/scratch_folder.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>

using namespace driftlane;

TEST_CASE("each fuzz target survives its seeds") {
  for (const fuzz::Target& target : fuzz::all_targets()) {
    for (int number = 0; const std::string& seed : target.seeds()) {
      CAPTURE(target.name, number++);
      CHECK_NOTHROW(target.run(seed));
    }
  }
}

TEST_CASE("each fuzz target survives the inputs that once broke it") {
  const std::vector<fuzz::Target> targets = fuzz::all_targets();
  for (const auto& entry : std::filesystem::directory_iterator(DRIFTLANE_FUZZ_INPUTS)) {
    const std::string name = entry.path().filename(); // TARGET.WHAT_IT_SHOWED
    CAPTURE(name);
    const auto target = std::ranges::find(targets, name.substr(0, name.find('.')), &fuzz::Target::name);
    REQUIRE(target != targets.end());
    CHECK_NOTHROW(target->run(test::read_text(entry.path())));
  }
}
