// Which conditions a run takes, and what it makes of an input that was made with others.

#include "app/tool.hpp"
#include "sim/tpc.hpp"
#include "sim/tracks.hpp"

#include <driftlane/driftlane.hpp>

#include <catch2/generators/catch_generators.hpp>

namespace driftlane::test {
namespace {

tpc::FieldMap uniform_map(float bz_tesla) {
  return {{0, 260, 0, 260}, {0, 0, 0, 0}, {-1, -1, 260, 260}, {0, 0, 0, 0}, {0, 0, 0, 0}, std::vector(4, bz_tesla)};
}

TEST_CASE_METHOD(Tool, "A field that nobody stated is neither assumed nor written") {
  CHECK_THAT(refusal("reco samples/tpc.raw -o out.h5"), ContainsSubstring("tpc.raw: states no field"));
  make("reco samples/tpc.raw --until clusters -o clusters.h5");
  CHECK_FALSE((open("clusters.h5").number("bz_tesla") || open("clusters.h5").number("drift_cm_per_bin")));
  CHECK_THAT(refusal("reco clusters.h5 -o out.h5"), ContainsSubstring("clusters.h5: states no field"));
  CHECK_THAT(output_of("reco clusters.h5 -o out.h5" + with_field),
             ContainsSubstring("0.516 cm per time bin (assumed)"));
}

TEST_CASE_METHOD(Tool, "A field map alone states the field, and must agree with one that is set") {
  write_tables(folder / "map.h5", uniform_map(-0.2F));
  make("reco samples/tpc.h5 --conditions map.h5 -o alone.h5");
  make("reco samples/tpc.h5 --conditions map.h5 --bz-tesla -0.2 -o both.h5");
  CHECK(open("alone.h5").number("bz_tesla") == -0.2F);
  CHECK_SAME_TABLE(open("alone.h5").read<V0s>(), open("both.h5").read<V0s>());
  CHECK_THAT(refusal("reco samples/tpc.h5 --conditions map.h5 -o out.h5" + with_field),
             ContainsSubstring("but the field map has -0.2 T"));
}

TEST_CASE_METHOD(Tool, "A value in the wrong unit is called that") {
  const std::string setting = GENERATE("bz_tesla=-5", "bz_tesla=2", "drift_cm_per_bin=2.65");
  CHECK_THAT(refusal("reco samples/tpc.h5 -o out.h5 --set tpc." + setting), ContainsSubstring("a mistake of units"));
}

TEST_CASE_METHOD(Tool, "The unedited output of settings changes nothing") {
  write_text(folder / "my.toml", output_of("settings"));
  make("simulate tpc -o in.h5 --set sim_tpc.collisions=1 --set sim_tpc.time_bins=600 --set tpc.bz_tesla=-0.2 "
       "--set tpc.drift_cm_per_bin=0.526 --set detector.cluster_error_y=0.01");
  make("reco in.h5 -o plain.h5");
  make("reco in.h5 --config my.toml -o configured.h5");
  CHECK(open("configured.h5").attributes() == open("plain.h5").attributes());
  CHECK_SAME_TABLE(open("configured.h5").read<tpc::Tracks>(), open("plain.h5").read<tpc::Tracks>());
}

TEST_CASE_METHOD(Tool, "A rerun with another condition or setting equals a fresh run, and keeps the other settings") {
  write_tables(folder / "map.h5", uniform_map(0.51F));
  const std::string change =
      GENERATE("--set tpc.bz_tesla=-0.5", "--set tpc.drift_cm_per_bin=0.526", "--conditions map.h5",
               "--set track.min_clusters=100", "--set collision.min_tracks=25", "--detector alice_run3");
  CAPTURE(change);
  const std::string from_pages = "reco samples/tpc.raw --set tpc.bz_tesla=0.5 --set track.chi2_gate=12 ";
  make(from_pages + "-o first.h5");
  make(from_pages + change + " -o fresh.h5");
  const std::string said = output_of("reco first.h5 -o again.h5 " + change);
  CHECK((said.find("so they are redone") == std::string::npos) == change.starts_with("--detector"));
  const io::TableReader fresh = open("fresh.h5"), again = open("again.h5");
  CHECK_SAME_TABLE(again.read<tpc::Tracks>(), fresh.read<tpc::Tracks>());
  CHECK_SAME_TABLE(again.read<Collisions>(), fresh.read<Collisions>());
  CHECK_SAME_TABLE(again.read<V0s>(), fresh.read<V0s>());
  CHECK(again.tables() == fresh.tables());
  CHECK(again.attributes() == fresh.attributes());
}

TEST_CASE_METHOD(Tool, "A change that the input cannot follow is refused with its cause") {
  make("reco samples/tpc.raw -o first.h5" + with_field);
  make("convert first.h5 --tables tracks -o tracks.h5");
  CHECK_THAT(refusal("reco tracks.h5 --bz-tesla -0.5 -o out.h5"),
             ContainsSubstring("its tracks were made with another bz_tesla, and it has no table"));
  CHECK_THAT(refusal("reco first.h5 --set cluster.peak_cut=5 -o out.h5"),
             ContainsSubstring("made with cluster.peak_cut = 3, not 5"));
  CHECK_THAT(refusal("reco first.h5 --from tracks --set track.min_clusters=100 -o out.h5"),
             ContainsSubstring("--from keeps them"));
  make("reco tracks.h5 --set cluster.peak_cut=3 -o out.h5" + with_field);

  const auto event = sim::simulate_tracks({.collisions = 2});
  write_tables(folder / "assigned.h5", event.collisions, event.tracks);
  CHECK_THAT(refusal("reco assigned.h5 --bz-tesla -0.5 -o out.h5"), ContainsSubstring("fitted in a field of 0.5 T"));
}

TEST_CASE_METHOD(Tool, "True collisions and particles go along, and the summary says so") {
  CHECK_THAT(output_of("reco samples/tpc.h5 -o first.h5"),
             ContainsSubstring("using the true collisions in samples/tpc.h5"));
  CHECK_THAT(output_of("reco first.h5 --from clusters -o again.h5"), ContainsSubstring("using the true collisions"));
  CHECK_SAME_TABLE(open("again.h5").read<sim::Particles>(), open("samples/tpc.h5").read<sim::Particles>());

  CHECK_THAT(output_of("reco first.h5 --set collision.min_tracks=4 -o found.h5"),
             !ContainsSubstring("true collisions"));
  CHECK_FALSE(open("found.h5").has_column("particles", "collision"));
}

TEST_CASE_METHOD(Tool, "A result of version 0.1.0 opens whole, and a run goes on from it") {
  copy(Path(DRIFTLANE_RELEASED_FILES) / "0.1.0.h5", folder / "old.h5");
  make("convert old.h5 -o copy.h5");
  make("reco old.h5 --until cascades -o cascades.h5");
  const io::TableReader old = open("old.h5");
  REQUIRE(old.text("program_version") == "0.1.0");
  REQUIRE(old.table_rows("v0s") > 0);
  for (const io::Choice& table : old.choose()) {
    const io::RowRange rows{0, old.table_rows(table.table)};
    for (const std::string name : {"copy.h5", "cascades.h5"})
      CHECK(open(name).read(table, rows) == old.read(table, rows));
  }
  make("reco old.h5 --bz-tesla -0.5 -o flipped.h5");
  const auto charge = [](const io::TableReader& file) {
    const auto tracks = file.read<tpc::Tracks>();
    return tracks.q_pt[std::ranges::max_element(tracks.tgl) - tracks.tgl.begin()];
  };
  CHECK(charge(open("flipped.h5")) * charge(old) < 0);
}

} // namespace
} // namespace driftlane::test
