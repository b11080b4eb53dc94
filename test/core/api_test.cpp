#include "support/devices.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstdlib>
#include <limits>
#include <sstream>

using namespace driftlane;
using Catch::Matchers::ContainsSubstring;

TEST_CASE("a device is the one that was asked for, or an error") {
  for (const auto& [name, is_available, note] : Device::list()) {
    CAPTURE(name);
    if (is_available) {
      CHECK(Device::named(name).name() == name);
    } else {
      CHECK_THROWS_WITH(Device::named(name), ContainsSubstring(name) && ContainsSubstring("unavailable"));
      WARN("not tested on " << name << ": " << note);
    }
  }
  CHECK(Device::named("cpu").name() == Device::cpu().name());
  const auto devices = test::available_devices();
  const auto is_cpu = [](const std::string& name) { return !name.starts_with("offload"); };
  CHECK(Device::cpu().name() == *std::ranges::find_if(devices.rbegin(), devices.rend(), is_cpu)); // The widest.
  for (const auto* name : {"", "gpu", "offload:", "offload:-1", "offload:0x", "offload:999"}) {
    CHECK_THROWS_AS(Device::named(name), DeviceError);
  }
}

TEST_CASE("the devices that DRIFTLANE_REQUIRED_DEVICES names are there") {
  const char* const required = std::getenv("DRIFTLANE_REQUIRED_DEVICES");
  std::istringstream names(required != nullptr ? required : "scalar");
  for (std::string name; names >> name;) CHECK_NOTHROW(Device::named(name));
}

TEST_CASE("a column views the caller's memory, or shares its own") {
  const std::vector<int> mine{1, 2, 3};
  CHECK(Column<int>::view(mine).data() == mine.data());
  Column<int> copy;
  CHECK(copy.empty());
  {
    const Column<int> owner{4, 5};
    copy = owner;
    CHECK(copy.data() == owner.data());
  }
  CHECK(test::values(copy) == std::vector{4, 5});
  std::vector<Column<int>> columns{copy, {}};
  columns[1] = std::move(columns[0]);
  CHECK(columns[0].empty());
}

TEST_CASE("a view keeps its owner for as long as a copy lives") {
  auto owner = std::make_shared<std::vector<int>>(3, 7);
  const std::weak_ptr<void> watch = owner;
  Column<int> copy;
  {
    const auto view = Column<int>::view(*owner, owner);
    CHECK(view.data() == owner->data());
    copy = view;
  }
  owner.reset();
  CHECK(copy[2] == 7);
  CHECK_FALSE(watch.expired());
  copy = {};
  CHECK(watch.expired());
}

TEST_CASE("settings and conditions out of range are refused by name") {
  CHECK_THROWS_WITH(tpc::ClusterFinder(Device::cpu(), {.peak_cut = 256}), ContainsSubstring("cluster.peak_cut is 256"));
  CHECK_THROWS_AS(V0Finder(Device::cpu(), {.dca_max = std::numeric_limits<float>::quiet_NaN()}), SettingError);
  CHECK_THROWS_WITH(tpc::Tracker(Device::cpu())({}, {.drift_cm_per_bin = 0}),
                    ContainsSubstring("tpc.drift_cm_per_bin"));
}

TEST_CASE("columns of unequal length are refused by name") {
  const tpc::Digits digits{{0, 0}, {0, 0}, {0}, {0, 0}, {0, 0}};
  CHECK_THROWS_WITH(tpc::ClusterFinder(Device::cpu())(digits), ContainsSubstring("digits/pad has 1 rows"));
}

TEST_CASE("a result outlives its stage and the stage's later calls") {
  ON_EVERY_DEVICE();
  tpc::Clusters first;
  {
    tpc::ClusterFinder find(device);
    first = find(tpc::Digits{{1}, {2}, {30}, {40}, {50}});
    CHECK(find(tpc::Digits{{9}, {9}, {9}, {9}, {99}}).q_max[0] == 99);
  }
  CHECK(test::values(first.q_max) == std::vector<std::uint16_t>{50});
}
