#include "app/tool.hpp"
#include "io/raw_files.hpp"
#include "sim/tracks.hpp"

#include <driftlane/driftlane.hpp>

#include <cmath>

namespace driftlane::test {
namespace {

using Catch::Matchers::Matches;
using Names = std::vector<std::string>;

TEST_CASE_METHOD(Tool, "A run in steps equals one run") {
  make("reco samples/tpc.raw --collisions samples/tpc.h5 --set tpc.bz_tesla=0.51 -o whole.h5");
  make("reco samples/tpc.raw --collisions samples/tpc.h5 --set tpc.bz_tesla=0.51 --until digits -o digits.h5");
  make("reco digits.h5 --until clusters -o clusters.h5");
  make("reco clusters.h5 --until tracks -o tracks.h5");
  make("reco tracks.h5 -o v0s.h5");
  make("reco v0s.h5 --device scalar --threads 5 -o again.h5");

  const io::TableReader whole = open("whole.h5");
  REQUIRE(whole.table_rows("v0s") > 0);
  CHECK_SAME_TABLE(open("clusters.h5").read<tpc::Clusters>(), whole.read<tpc::Clusters>());
  CHECK_SAME_TABLE(open("tracks.h5").read<tpc::TrackClusters>(), whole.read<tpc::TrackClusters>());
  CHECK_SAME_TABLE(open("again.h5").read<tpc::Tracks>(), whole.read<tpc::Tracks>());
  CHECK_SAME_TABLE(open("again.h5").read<V0s>(), whole.read<V0s>());

  CHECK(whole.tables() == Names{"cluster_classes", "clusters", "collisions", "outer_tracks", "time_frames",
                                "track_clusters", "tracks", "v0s"});
  CHECK(open("digits.h5").tables() == Names{"collisions", "digits", "time_frames"});
  CHECK(open("v0s.h5").tables() == whole.tables());
  for (const std::string& table : whole.tables()) CHECK(whole.has_column(table, "frame"));
}

TEST_CASE_METHOD(Tool, "Cascades come in one run, or from the V0s of an earlier one") {
  const auto event = sim::simulate_tracks({.collisions = 20, .strangeness = 100});
  write_tables(folder / "tracks.h5", event.collisions, event.tracks);
  for (const std::string input : {"tracks.h5", "samples/tpc.h5"}) {
    const std::string cascades = " --until cascades --set cascade.lambda_window=0.1 --set cascade.d_min_sigmas=0 "
                                 "--set cascade.miss_max=0 --set cascade.xi_window=0";
    make(("reco --preset thesis -o whole.h5 " + input).append(cascades));
    make("reco " + input + " --set v0.dca_max=0.5 --set v0.preset_cos_pa=0.99 --set v0.r_max=100 -o v0s.h5");
    make("reco v0s.h5 -o steps.h5" + cascades);
    REQUIRE(open("whole.h5").table_rows("cascades") > 0);
    CHECK_SAME_TABLE(open("steps.h5").read<V0s>(), open("whole.h5").read<V0s>());
    CHECK_SAME_TABLE(open("steps.h5").read<Cascades>(), open("whole.h5").read<Cascades>());
  }
}

TEST_CASE_METHOD(Tool, "Without collisions, reco finds them from the tracks, in one run or in steps") {
  make("reco samples/tpc.raw -o whole.h5" + with_field);
  make("reco samples/tpc.raw --until tracks -o tracks.h5" + with_field);
  make("reco tracks.h5 -o v0s.h5");
  CHECK_FALSE(open("tracks.h5").has<Collisions>());
  CHECK(open("whole.h5").table_rows("collisions") >= 2);
  CHECK(open("whole.h5").table_rows("v0s") > 0);
  CHECK_SAME_TABLE(open("whole.h5").read<Collisions>(), open("v0s.h5").read<Collisions>());
  CHECK_SAME_TABLE(open("whole.h5").read<V0s>(), open("v0s.h5").read<V0s>());
}

TEST_CASE_METHOD(Tool, "Maps and labels reach the tracks, from the input or from --conditions") {
  make("simulate tpc -o bent.h5 --set sim_tpc.collisions=1 --set sim_tpc.time_bins=600 --set sim_tpc.distortion=1 "
       "--set sim_tpc.field_drop=0.02 --set tpc.time_offset=3");
  CHECK_THAT(output_of("reco bent.h5 --until tracks -o whole.h5"), ContainsSubstring("field map, distortion map"));
  make("reco bent.h5 --until clusters -o clusters.h5");
  make("reco clusters.h5 --until tracks -o steps.h5");
  const auto tracks = open("whole.h5").read<tpc::Tracks>();
  REQUIRE_FALSE(tracks.purity.empty());
  CHECK_SAME_TABLE(open("steps.h5").read<tpc::Tracks>(), tracks);
  CHECK_THAT(output_of("reco samples/tpc.raw --conditions bent.h5 -o other.h5"), ContainsSubstring("distortion map"));

  write_tables(folder / "map.h5", tpc::FieldMap{{0, 0}, {0, 0}, {0, 0}, {0, 0}, {0, 0}, {1, 1}});
  CHECK(
      refusal("reco samples/tpc.raw --conditions map.h5 -o out.h5").starts_with("driftlane: map.h5: field_map row 1"));
}

TEST_CASE_METHOD(Tool, "Conditions come from the input, --conditions, --config and --set, in rising precedence") {
  const auto write_stating = [&](const Path& name, float bz_tesla) {
    io::TableWriter file(folder / name);
    io::stored(tpc::Conditions{.bz_tesla = bz_tesla}).write(file);
    file.write(tpc::Digits{});
    file.commit();
  };
  write_stating("in.h5", 0.1F);
  write_stating("conditions.h5", 0.2F);
  write_text(folder / "my.toml", "tpc.bz_tesla = 0.3");

  const std::string plain = "reco in.h5 --until clusters -o out.h5";
  CHECK_THAT(output_of(plain), ContainsSubstring("field 0.1 T, drift velocity 0.516"));
  CHECK_THAT(output_of(plain + " --conditions conditions.h5"), ContainsSubstring("field 0.2 T"));
  CHECK_THAT(output_of(plain + " --config my.toml --conditions conditions.h5"), ContainsSubstring("field 0.3 T"));
  CHECK_THAT(output_of(plain + " --set tpc.bz_tesla=0.4 --config my.toml"), ContainsSubstring("field 0.4 T"));
  CHECK(open("out.h5").number("bz_tesla") == 0.4F);
}

TEST_CASE_METHOD(Tool, "Digits with labels give the library's cluster labels") {
  const io::TableReader input = open("samples/tpc.h5");
  const tpc::FoundClusters expected =
      tpc::ClusterFinder(Device::cpu())(input.read<tpc::Digits>(), {}, input.read<tpc::DigitLabels>());
  REQUIRE(expected.labels.size() > 0);
  make("reco samples/tpc.h5 --until clusters -o out.h5");
  CHECK_SAME_TABLE(open("out.h5").read<tpc::ClusterLabels>(), expected.labels);
}

TEST_CASE_METHOD(Tool, "Pad gains come from --conditions or the input, and go to the output") {
  const tpc::PadGains gains{std::vector<float>(std::size_t{tpc::n_sectors} * tpc::pads_per_sector, 2)};
  write_tables(folder / "gains.h5", gains);
  make("reco samples/tpc.raw --conditions gains.h5 --until digits -o digits.h5");
  CHECK_THAT(output_of("reco digits.h5 --until clusters -o out.h5"), ContainsSubstring("pad gains"));
  const tpc::Clusters expected =
      tpc::ClusterFinder(Device::cpu())(open("digits.h5").read<tpc::Digits>(), {.pad_gains = gains});
  CHECK_SAME_TABLE(open("out.h5").read<tpc::Clusters>(), expected);
  CHECK_SAME_TABLE(open("out.h5").read<tpc::PadGains>(), gains);

  write_tables(folder / "few.h5", tpc::PadGains{{1, 1}});
  CHECK_THAT(refusal("reco digits.h5 --conditions few.h5 -o a.h5"), ContainsSubstring("few.h5: pad_gains has 2 rows"));
}

TEST_CASE_METHOD(Tool, "Digits after the end of the frame are counted") {
  write_tables(folder / "in.h5", tpc::Digits{{0, 0, 0}, {0, 0, 0}, {5, 5, 5}, {9, 5000, 6000}, {50, 50, 50}});
  CHECK_THAT(run("reco in.h5 --until clusters --set cluster.orbits=2 -o out.h5").err,
             ContainsSubstring("in.h5: left out 2 digits after the end of the frame"));
}

TEST_CASE_METHOD(Tool, "--timing names each stage that ran") {
  CHECK_THAT(output_of("reco samples/tpc.h5 -o out.h5 --repeat 2 --threads 3 --timing tpc.json"),
             ContainsSubstring("on 3 threads"));
  CHECK_THAT(read_text(folder / "tpc.json"), Matches(R"(\{"clusters":[-.e\d]+,"tracks":[-.e\d]+,"v0s":[-.e\d]+\}\n)"));
  make("reco samples/pixel -o out.h5 --until digis --timing pixel.json");
  CHECK_THAT(read_text(folder / "pixel.json"), Matches(R"(\{"digis":[-.e\d]+\}\n)"));
}

TEST_CASE_METHOD(Tool, "Several page files are one frame, and damage is reported by file") {
  const std::string pages = read_text(folder / "samples/tpc.raw");
  std::size_t middle = 0;
  for (const std::string& page : split_pages(pages)) {
    if (middle >= pages.size() / 2 && page.size() > rdh_size) break;
    middle += page.size();
  }
  write_text(folder / "a.raw", pages.substr(0, middle));
  write_text(folder / "b.raw", pages.substr(middle));

  make("reco samples/tpc.raw --until clusters -o one.h5");
  make("reco b.raw a.raw --until clusters -o two.h5");
  CHECK_SAME_TABLE(open("two.h5").read<tpc::Clusters>(), open("one.h5").read<tpc::Clusters>());

  overwrite<std::uint16_t>(folder / "b.raw", rdh::memory_size, rdh_size + 1);
  const Outcome damaged = run("reco a.raw b.raw --until clusters -o damaged.h5");
  CHECK(damaged.status == 0);
  CHECK_THAT(damaged.err, ContainsSubstring("b.raw: damaged page at offset 0, CRU "));
  CHECK(open("damaged.h5").read<tpc::PageFaults>().buffer[0] == 1);

  resize_file(folder / "b.raw", rdh_size / 2);
  CHECK_THAT(refusal("reco a.raw b.raw -o cut.h5"), ContainsSubstring("driftlane: b.raw: "));
}

TEST_CASE_METHOD(Tool, "Tracks that know their collision give V0s, and unusable ones are reported") {
  // Two tracks that leave (10, 0, 0) to either side of the x axis, and one that is not a number.
  TrackCovariance cov{};
  for (const int diagonal : {0, 2, 5, 9, 14}) cov[diagonal] = 1e-4F;
  const Tracks tracks{.x = {10, 10, 10},
                      .alpha = {0, 0, 0},
                      .y = {0, 0, NAN},
                      .z = {0, 0, 0},
                      .snp = {0.2F, -0.2F, 0},
                      .tgl = {0, 0, 0},
                      .q_pt = {1, -1, 1},
                      .cov = {cov, cov, cov},
                      .collision = {0, 0, 0}};
  write_tables(folder / "in.h5", tracks, Collisions{.x = {0}, .y = {0}, .z = {0}, .bz_tesla = {-0.5F}});

  const Outcome outcome = run("reco in.h5 -o out.h5");
  REQUIRE(outcome.status == 0);
  CHECK_THAT(outcome.out, ContainsSubstring("field -0.5 T"));
  CHECK_THAT(outcome.err, ContainsSubstring("in.h5: left out 1 track with unusable values: row 2"));
  const auto v0s = open("out.h5").read<V0s>();
  REQUIRE(v0s.size() == 1);
  CHECK(v0s.neg[0] == 1);
  CHECK(std::abs(v0s.x[0] - 10) < 0.01);
  CHECK_SAME_TABLE(open("out.h5").read<Tracks>(), tracks);
}

TEST_CASE_METHOD(Tool, "Samples below the digits' threshold survive a stop at the decoded digits") {
  make("simulate tpc -o low.h5 --set sim_tpc.collisions=1 --set sim_tpc.time_bins=600 --set sim_tpc.threshold=1.5");
  make("encode low.h5 --set encode.threshold=0 --set pages.first_orbit=77 -o low.raw");
  CHECK(output_of("reco low.raw --until clusters -o direct.h5").find("first orbit 77;") != std::string::npos);
  make("reco low.raw --until digits -o digits.h5");
  make("reco digits.h5 --until clusters -o stepped.h5");
  CHECK_SAME_TABLE(open("stepped.h5").read<tpc::Clusters>(), open("direct.h5").read<tpc::Clusters>());
}

TEST_CASE_METHOD(Tool, "Unusable or missing collisions are blamed on their own file") {
  const auto write = [&](const Path& name, const Collisions& collisions) {
    io::TableWriter file(folder / name);
    file.write(collisions);
    file.commit();
  };
  write("nan.h5", {{0}, {0}, {std::numeric_limits<float>::quiet_NaN()}, {0}});
  write("none.h5", {});
  CHECK(refusal("reco samples/tpc.raw --collisions nan.h5 -o out.h5" + with_field)
            .starts_with("driftlane: nan.h5: collisions row 0"));
  CHECK(run("reco samples/tpc.raw --collisions none.h5 -o out.h5" + with_field)
            .err.starts_with("driftlane: none.h5: has no collisions for 1 frame"));
}

TEST_CASE_METHOD(Tool, "An input given twice, and output that cannot be written, are errors") {
  CHECK(refusal("reco samples/tpc.raw samples/tpc.raw -o out.h5", 2).ends_with("is given twice\n"));
  CHECK(refusal("devices >/dev/full").ends_with("cannot be written\n"));
}

} // namespace
} // namespace driftlane::test
