#include "app/tool.hpp"

#include <driftlane/driftlane.hpp>

namespace driftlane::test {
namespace {

TEST_CASE_METHOD(Tool, "A compressed file has only the bytes, and gives all that its clusters would") {
  make("reco samples/tpc.raw -o direct.h5" + with_field);
  make("reco samples/tpc.raw --until compressed -o packed.h5" + with_field);
  for (const char* const table : {"clusters", "tracks", "track_clusters", "outer_tracks"})
    CHECK(!open("packed.h5").has_table(table));
  make("reco packed.h5 -o later.h5");
  CHECK_SAME_TABLE(open("later.h5").read<tpc::Clusters>(), open("direct.h5").read<tpc::Clusters>());
  CHECK_SAME_TABLE(open("later.h5").read<V0s>(), open("direct.h5").read<V0s>());
  CHECK(!open("later.h5").has_table("compressed"));

  make("reco direct.h5 --until compressed -o from_tracks.h5");
  CHECK_SAME_TABLE(open("from_tracks.h5").read<tpc::Compressed>(), open("packed.h5").read<tpc::Compressed>());
  make("reco from_tracks.h5 -o anew.h5");
  CHECK_SAME_TABLE(open("anew.h5").read<Collisions>(), open("direct.h5").read<Collisions>());
  make("reco packed.h5 --from compressed --until tracks --set tpc.drift_cm_per_bin=0.51 -o recalibrated.h5");
  CHECK_THAT(refusal("reco packed.h5 --until compressed -o again.h5"), ContainsSubstring("is compressed already"));
  CHECK_THAT(refusal("reco packed.h5 --set cluster.peak_cut=5 -o again.h5"),
             ContainsSubstring("were made with cluster.peak_cut"));
}

TEST_CASE_METHOD(Tool, "The tool says what compression has dropped, and what damage has cost") {
  const Outcome dropping =
      run("reco samples/tpc.h5 --until compressed --set compress.drop_looper_legs=true -o packed.h5");
  CHECK_THAT(dropping.err, ContainsSubstring("clusters on the middle legs of loopers"));
  CHECK_THAT(dropping.err, ContainsSubstring("will not hold its digit_labels"));
  auto damaged = open("packed.h5").read<tpc::Compressed>();
  std::vector rows(damaged.bytes.begin(), damaged.bytes.end());
  rows[rows.size() / 2][0] ^= 1;
  write_tables(folder / "damaged.h5", tpc::Compressed{std::move(rows)});
  const Outcome outcome = run("reco damaged.h5 --until clusters -o rest.h5");
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, ContainsSubstring("clusters in damaged or missing blocks"));
  write_tables(folder / "gone.h5", tpc::Compressed{}, io::TimeFrames{{1}, {1}, {0}, {4}, {0}});
  CHECK_THAT(run("reco gone.h5 --until clusters -o none.h5").err,
             ContainsSubstring("no compressed clusters of frame 0"));
}

TEST_CASE_METHOD(Tool, "Clusters that version 1 of the format holds come back") {
  const Path stored = Path(DRIFTLANE_RELEASED_FILES) / "compressed-1";
  for (const std::string name : {"exact", "rounded", "unsorted"}) {
    make("reco " + (stored / (name + ".h5")).string() + " --until clusters -o back.h5");
    CHECK_SAME_TABLE(open("back.h5").read<tpc::Clusters>(),
                     io::TableReader(stored / (name + ".expected.h5")).read<tpc::Clusters>());
  }
}

} // namespace
} // namespace driftlane::test
