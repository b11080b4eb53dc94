#include "app/tool.hpp"

#include <driftlane/driftlane.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <cmath>

namespace driftlane::test {
namespace {

TEST_CASE_METHOD(Tool, "--version and --help answer on stdout") {
  CHECK(output_of("--version") == "driftlane " + std::string(version()) + "\n");
  CHECK_THAT(output_of("--help"), ContainsSubstring("reco") && ContainsSubstring("demo"));
  CHECK_THAT(output_of("reco --help"), ContainsSubstring("--until"));
}

TEST_CASE_METHOD(Tool, "devices lists every back end") {
  const std::string listing = output_of("devices");
  CHECK_THAT(listing, ContainsSubstring("here it is " + Device::cpu().name()));
  for (const DeviceStatus& device : Device::list()) CHECK_THAT(listing, ContainsSubstring("\n" + device.name));
}

TEST_CASE_METHOD(Tool, "What settings prints, --config reads back") {
  const std::string changed = output_of("settings --set v0.dca_max=.25 --set v0.method=aliroot "
                                        "--set tpc.drift_cm_per_bin=0.01 --set sim_tpc.seed=2147483647");
  CHECK_THAT(changed, ContainsSubstring("[v0]\n# ") && ContainsSubstring("\ndca_max = 0.25\n"));
  CHECK(changed != output_of("settings"));
  write_text(folder / "all.toml", changed);
  CHECK(output_of("settings --config all.toml") == changed);
}

TEST_CASE_METHOD(Tool, "TOML may be typed in any of its styles") {
  write_text(folder / "my.toml", "v0.r_max = 1e2\ncluster = { peak_cut = 4.0 }\n[pixel]\nrules = 'standalone'\n");
  CHECK(output_of("settings --config my.toml") ==
        output_of("settings --set v0.r_max=100 --set cluster.peak_cut=4 --set pixel.rules=standalone"));
}

TEST_CASE_METHOD(Tool, "info describes each kind of input") {
  const std::string digits = std::to_string(open("samples/tpc.h5").table_rows("digits"));
  CHECK_THAT(output_of("info samples/tpc.h5"), ContainsSubstring("digits: " + digits + " rows") &&
                                                   ContainsSubstring("drift_cm_per_bin: 0.516\n") &&
                                                   ContainsSubstring("  sim_tpc.collisions = 3\n"));
  CHECK_THAT(output_of("info samples/tpc.raw"), ContainsSubstring(digits + " digits, 0 page faults"));
  CHECK_THAT(output_of("info samples/pixel"), ContainsSubstring("2 events") && ContainsSubstring("1856 modules"));
}

TEST_CASE_METHOD(Tool, "simulate follows its seed") {
  const std::string small = "simulate tpc --set sim_tpc.collisions=1 --set sim_tpc.time_bins=600 ";
  make(small + "-o a.h5");
  make(small + "-o b.h5");
  make(small + "-o c.h5 --set sim_tpc.seed=2");
  const auto digits = open("a.h5").read<tpc::Digits>();
  CHECK_SAME_TABLE(open("b.h5").read<tpc::Digits>(), digits);
  CHECK_FALSE(differences(open("c.h5").read<tpc::Digits>(), digits).empty());
}

TEST_CASE_METHOD(Tool, "encode writes the version that it is asked for") {
  const int version = GENERATE(1, 3);
  make("encode samples/tpc.h5 -o a.raw --zs " + std::to_string(version));
  const auto digits = open("samples/tpc.h5").read<tpc::Digits>();
  CHECK(std::ranges::equal(io::read_bytes(folder / "a.raw"), tpc::encode(digits, {.version = version})));
}

TEST_CASE_METHOD(Tool, "The demo finds the K0S, and its suggestions work as typed") {
  const std::string shown = output_of("demo -o 'my demo'");
  CAPTURE(shown);
  const auto number_after = [&](const std::string& label, const std::string& line_start) {
    return std::stod(shown.substr(shown.find(label, shown.find(line_start)) + label.size()));
  };
  CHECK(number_after("efficiency", "The TPC against") > 90);
  CHECK(std::abs(number_after("peak at", "K0S") - 497.6) < 5);
  CHECK(std::abs(number_after("peak at", "Lambda") - 1115.7) < 3);
  CHECK(open("my demo/pixel_reco.h5").table_rows("hits") > 0);

  const std::string heading = "Try next:\n";
  REQUIRE_THAT(shown, ContainsSubstring(heading));
  const Outcome suggestions = shell("set -e\n" + shown.substr(shown.find(heading) + heading.size()));
  CAPTURE(suggestions.err);
  CHECK(suggestions.status == 0);
  CHECK_SAME_TABLE(open("my demo/serial.h5").read<V0s>(), open("my demo/tpc_reco.h5").read<V0s>());
}

} // namespace
} // namespace driftlane::test
