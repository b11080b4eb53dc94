#include "app/tool.hpp"

#include <driftlane/driftlane.hpp>

#include <catch2/generators/catch_generators.hpp>

namespace driftlane::test {
namespace {

TEST_CASE_METHOD(Tool, "A missing, empty, truncated or foreign file gets one line") {
  const std::string tables = read_text(folder / "samples/tpc.h5");
  const std::string pages = read_text(folder / "samples/tpc.raw");
  write_text(folder / "empty.h5", "");
  write_text(folder / "cut.h5", tables.substr(0, tables.size() / 2));
  write_text(folder / "cut.raw", pages.substr(0, pages.size() - 10));
  write_text(folder / "foreign.h5", std::string(10'000, 'x'));
  write_text(folder / "foreign.txt", std::string(10'000, 'x'));
  create_directory(folder / "bare");

  for (const std::string command : {"reco -o out.h5 ", "info "}) {
    CHECK_THAT(refusal(command + "none.h5"), ContainsSubstring("none.h5: cannot be read: No such file"));
    CHECK_THAT(refusal(command + "empty.h5"), ContainsSubstring("empty.h5: the file is empty"));
    CHECK_THAT(refusal(command + "cut.h5"), ContainsSubstring("cut.h5: the HDF5 file is damaged or truncated"));
    CHECK_THAT(refusal(command + "cut.raw"), ContainsSubstring("cut.raw: "));
    CHECK_THAT(refusal(command + "foreign.h5"), ContainsSubstring("foreign.h5: not an HDF5 file"));
    CHECK_THAT(refusal(command + "foreign.txt"), ContainsSubstring("foreign.txt: "));
    CHECK_THAT(refusal(command + "bare"), ContainsSubstring("bare/") && ContainsSubstring(".bin: cannot be read"));
  }
  CHECK_THAT(refusal("encode samples/tpc.raw -o out.raw"), ContainsSubstring("tpc.raw: not an HDF5 file"));
}

TEST_CASE_METHOD(Tool, "Unusable tables get one line") {
  const TrackParameters track{{0}, {0}, {0}, {0}, {0}, {0}, {1}, {TrackCovariance{}}};
  const Collisions bare{.x = {0}, .y = {0}, .z = {0}};
  const Collisions in_field{.x = {0}, .y = {0}, .z = {0}, .bz_tesla = {0.5F}};
  std::string field;
  const auto refusal_of = [&](const auto&... tables) {
    write_tables(folder / "in.h5", tables...);
    return refusal("reco in.h5 -o out.h5" + field);
  };
  CHECK_THAT(refusal_of(bare), ContainsSubstring("in.h5: has no table from which to make v0s"));
  CHECK_THAT(refusal_of(track, bare), ContainsSubstring("in.h5: the column tracks/collision or tracks/time0"));
  CHECK_THAT(refusal_of(Tracks{track, {0}}, bare), ContainsSubstring("in.h5: the column collisions/bz_tesla"));
  CHECK_THAT(refusal_of(Tracks{track, {7}}, in_field), ContainsSubstring("in.h5: tracks/collision is 7 in row 0"));
  field = with_field;
  CHECK_THAT(refusal_of(tpc::Digits{}, bare), ContainsSubstring("in.h5: the column collisions/time is missing"));
  CHECK_THAT(refusal_of(tpc::Digits{{99}, {0}, {0}, {0}, {5}}), ContainsSubstring("driftlane: in.h5: "));
}

TEST_CASE_METHOD(Tool, "A wrong setting gets one line") {
  const auto refusal_of = [&](const std::string& option) {
    return refusal("reco samples/tpc.raw -o out.h5 " + option);
  };
  CHECK_THAT(refusal_of("--set v0.dca_mx=1"), ContainsSubstring("unknown setting v0.dca_mx; did you mean v0.dca_max?"));
  CHECK_THAT(refusal_of("--set peak_cut=1"), ContainsSubstring("did you mean cluster.peak_cut?"));
  CHECK_THAT(refusal_of("--set colour=red"), ContainsSubstring("'driftlane settings' lists them all"));
  CHECK_THAT(refusal_of("--set v0.cos_pa_min=2"), ContainsSubstring("must be a number from -1 to 1"));
  CHECK_THAT(refusal_of("--set v0.cos_pa_min=nan"), ContainsSubstring("must be a number"));
  CHECK_THAT(refusal_of("--set cluster.dip=1.5"), ContainsSubstring("must be a whole number"));
  CHECK_THAT(refusal_of("--set v0.method=best"), ContainsSubstring("must be one of: aliroot"));

  write_text(folder / "my.toml", "[v0]\nr_mux = 3\n");
  CHECK_THAT(refusal_of("--config my.toml"), ContainsSubstring("my.toml:2: unknown setting v0.r_mux"));
  write_text(folder / "my.toml", "[v0]\nr_max = [1, 2]\n");
  CHECK_THAT(refusal_of("--config my.toml"), ContainsSubstring("my.toml:2: v0.r_max is"));
  write_text(folder / "my.toml", "[v0\n");
  CHECK_THAT(refusal_of("--config my.toml"), ContainsSubstring("my.toml: line 1 is not TOML"));
}

TEST_CASE_METHOD(Tool, "What cannot be done gets one line") {
  const std::string reco = "reco samples/tpc.raw -o out.h5 ";
  CHECK_THAT(refusal(reco + "--preset loose", 2), ContainsSubstring("thesis"));
  CHECK_THAT(refusal(reco + "--device abacus"), ContainsSubstring("abacus"));
  write_tables(folder / "other.h5", pixel::DeadModules{{1}});
  CHECK_THAT(refusal(reco + "--conditions other.h5"), ContainsSubstring("other.h5: has no conditions"));
  CHECK_THAT(refusal("reco samples/tpc.h5 --from tracks -o out.h5"), ContainsSubstring("tpc.h5: has no table tracks"));
  CHECK_THAT(refusal("reco samples/tpc.raw -o none/out.h5"), ContainsSubstring("none/out.h5: cannot be written"));
}

TEST_CASE_METHOD(Tool, "Wrong usage exits with 2") {
  const auto [arguments, hint] = GENERATE(table<std::string, std::string>({
      {"", "no command"},
      {"rico", "rico"},
      {"simulate", "required"},
      {"reco samples/tpc.raw", "--output"},
      {"reco samples/tpc.raw -o out.h5 --fast", "--fast"},
      {"reco samples/tpc.raw -o out.h5 --threads 0", "--threads"},
      {"reco samples/tpc.raw -o out.h5 --set v0.r_max", "KEY=VALUE"},
      {"reco samples/tpc.raw -o out.h5 --until hits", "for TPC data"},
      {"reco samples/tpc.raw -o out.h5 --from digits", "HDF5"},
      {"reco samples/tpc.raw -o out.h5 --timing ./out.h5", "same file"},
      {"reco samples/tpc.raw samples/tpc.h5 -o out.h5", "only input"},
      {"reco samples/tpc.h5 -o out.h5 --from clusters --until digits", "later stage"},
      {"reco samples/pixel -o out.h5 --until tracks", "for pixel data"},
      {"encode samples/tpc.h5 -o out.raw --zs 5", "--zs"},
  }));
  CHECK_THAT(refusal(arguments, 2), ContainsSubstring(hint));
}

TEST_CASE_METHOD(Tool, "A build without Python says what needs it") {
  create_directory(folder / "bin");
  copy(Path(DRIFTLANE_TOOL), folder / "bin/driftlane"); // Away from the package that the build may have.
  write_text(folder / "AO2D.root", "root");
  for (const std::string arguments : {"reco AO2D.root -o out.h5", "reco samples/tpc.h5 -o out.parquet",
                                      "report samples/tpc.h5 -o out.html", "map samples/tpc.h5 -o out"}) {
    const Outcome outcome = shell("bin/driftlane " + arguments);
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, ContainsSubstring("this needs the Python package"));
  }
  CHECK(shell("bin/driftlane convert samples/tpc.h5 --tables collisions -o out.h5").status == 0);
}

TEST_CASE_METHOD(Tool, "No command replaces what it could not have written") {
  copy(folder / "samples/tpc.raw", folder / "pages.raw");
  copy(folder / "samples/tpc.h5", folder / "digits.h5");
  copy(folder / "samples/pixel", folder / "pixel");
  remove(folder / "pixel/truth.h5");
  write_text(folder / "notes.h5", "my notes");
  for (const std::string arguments :
       {"reco --until digits -o pages.raw samples/tpc.raw", "reco -o digits.h5 samples/tpc.h5",
        "reco samples/tpc.h5 -o notes.h5", "reco samples/tpc.h5 -o out.h5 --timing pages.raw",
        "encode -o digits.h5 samples/tpc.h5", "simulate tpc -o pages.raw", "simulate pixel -o pixel",
        "convert -o notes.h5 digits.h5", "report -o digits.h5 samples/tpc.h5"}) {
    CHECK_THAT(refusal(arguments), ContainsSubstring("exists, and is no result of this command"));
  }
  CHECK(read_text(folder / "pages.raw") == read_text(folder / "samples/tpc.raw"));

  write_text(folder / "out.h5", ""); // As mktemp leaves it.
  for (int run = 0; run < 2; ++run) {
    make("reco digits.h5 --until clusters -o out.h5 --timing out.json");
    make("encode digits.h5 -o out.raw");
  }
}

TEST_CASE_METHOD(Tool, "Output never replaces an input") {
  copy(folder / "samples/tpc.h5", folder / "in.h5");
  copy(folder / "samples/pixel", folder / "pixel");
  for (const std::string arguments :
       {"reco in.h5 -o ./in.h5", "reco in.h5 -o out.h5 --timing in.h5", "encode in.h5 -o in.h5",
        "reco samples/tpc.raw --collisions in.h5 -o in.h5", "reco pixel -o pixel/gain.bin"}) {
    CHECK_THAT(refusal(arguments), ContainsSubstring("is an input of this run"));
  }
  CHECK(open("in.h5").has<tpc::Digits>());
}

TEST_CASE_METHOD(Tool, "A run that fails leaves an earlier output whole") {
  make("reco samples/tpc.h5 --until clusters -o out.h5");
  const std::string earlier = read_text(folder / "out.h5");
  write_text(folder / "foreign.raw", std::string(10'000, 'x'));
  CHECK_THAT(refusal("reco foreign.raw -o out.h5" + with_field), ContainsSubstring("foreign.raw"));

  const auto before = folder.names();
  // HDF5 itself leaks a chunk when it cannot write one.
  const Outcome no_room =
      shell("ulimit -f 64; ASAN_OPTIONS=detect_leaks=0 " + command("reco samples/tpc.h5 -o out.h5"));
  CHECK(no_room.status == 1);
  CHECK_THAT(no_room.err, Catch::Matchers::Matches("driftlane: out.h5: cannot be written: .*File too large.*\n"));
  CHECK(folder.names() == before);
  CHECK(read_text(folder / "out.h5") == earlier);
}

TEST_CASE_METHOD(Tool, "A file system with no locks works, and one that fails late costs no earlier output") {
  const std::string reco = "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 LD_PRELOAD='" DRIFTLANE_FAILING_FILES
                           "' " +
                           command("reco samples/tpc.h5 --until clusters -o out.h5");
  REQUIRE(shell(reco).status == 0);
  const std::string earlier = read_text(folder / "out.h5");
  const auto before = folder.names();
  const Outcome outcome =
      shell("FAILING_CALL=" + GENERATE(as<std::string>(), "fsync", "close") + " " + reco + " --set cluster.peak_cut=9");
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, ContainsSubstring("out.h5: cannot be written: Disk quota exceeded"));
  CHECK((read_text(folder / "out.h5") == earlier && folder.names() == before));
}

} // namespace
} // namespace driftlane::test
