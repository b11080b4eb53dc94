#include "app/tool.hpp"
#include "io/raw_files.hpp"

#include <driftlane/driftlane.hpp>

#include <array>
#include <random>

namespace driftlane::test {
namespace {

constexpr std::array<std::uint32_t, 3> frame_numbers{0, 1, 3};

/// Joins three simulations, "0.h5", "1.h5" and "3.h5", as those frames of "frames.h5". Frame 2 has only collisions.
struct Simulations : Tool {
  Simulations() {
    io::TableWriter joined(folder / "frames.h5");
    joined.set_attribute("bz_tesla", 0.5);
    for (std::uint32_t number = 0; number <= frame_numbers.back(); ++number) {
      const std::string name = std::to_string(number) + ".h5";
      write_text(folder / "seed.toml", "sim_tpc.seed = " + std::to_string(10 + number));
      make("simulate tpc --config seed.toml --set sim_tpc.collisions=1 --set sim_tpc.time_bins=700 "
           "--set sim_tpc.multiplicity=10 --set sim_tpc.strangeness=60 -o " +
           name);
      const io::TableReader single = open(name);
      io::FramePlace place{number};
      joined.write(single.read<Collisions>(), place);
      if (std::ranges::count(frame_numbers, number) == 0) continue;
      joined.write(single.read<tpc::Digits>(), place);
      joined.write(single.read<tpc::DigitLabels>(), place);
    }
    joined.commit();
  }
};

/// A test's own folder with links to those files, which are made only once.
struct ThreeFrames : Tool {
  ThreeFrames() {
    static const Simulations shared;
    for (const Path name : {"0.h5", "1.h5", "3.h5", "frames.h5"}) create_symlink(shared.folder / name, folder / name);
  }

  template <Table... T> void check_same_tables(const Path& first, const Path& second) const {
    const auto check = [a = open(first), b = open(second)]<class One>(const One& /*type*/) {
      CAPTURE(One::name);
      REQUIRE(a.table_rows(One::name) > 0);
      CHECK_SAME_TABLE(a.read<One>(), b.read<One>());
      CHECK(column_of(a, One::name, "frame") == column_of(b, One::name, "frame"));
    };
    (check(T{}), ...);
  }
};

TEST_CASE_METHOD(ThreeFrames, "Each frame gives what it gives alone, with indices that are rows of the whole file") {
  CHECK_THAT(output_of("reco frames.h5 -o out.h5 --timing out.json"), ContainsSubstring("3 time frames"));
  CHECK_THAT(read_text(folder / "out.json"),
             Catch::Matchers::Matches(R"(\{"clusters":[-.e\d]+,"tracks":[-.e\d]+,"v0s":[-.e\d]+\}\n)"));

  const std::map<std::string, std::string> indexed_tables{
      {"cluster", "clusters"}, {"track", "tracks"}, {"neg", "tracks"}, {"pos", "tracks"}};
  std::map<std::pair<std::string, std::string>, std::vector<double>> expected;
  for (const std::uint32_t number : frame_numbers) {
    make("reco " + std::to_string(number) + ".h5 -o alone.h5");
    const io::TableReader alone = open("alone.h5");
    const auto shift_of = [&](const std::string& column) -> double {
      if (column == "frame" || column == "collision") return number; // Each frame has one collision.
      if (!indexed_tables.contains(column)) return 0;
      const std::vector<double>& frames = expected[{indexed_tables.at(column), "frame"}];
      return std::ranges::lower_bound(frames, number) - frames.begin();
    };
    for (const std::string table : {"clusters", "cluster_labels", "tracks", "track_clusters", "v0s"}) {
      REQUIRE(alone.table_rows(table) > 0);
      for (const std::string& column : alone.columns(table)) {
        if (column == "cov" || column.starts_with("true_")) continue; // The joined file has no particles.
        const double shift = shift_of(column);
        for (const double value : column_of(alone, table, column)) expected[{table, column}].push_back(value + shift);
      }
    }
  }
  const io::TableReader whole = open("out.h5");
  for (const auto& [name, values] : expected) {
    CAPTURE(name.first, name.second);
    CHECK(std::ranges::equal(column_of(whole, name.first, name.second), values));
  }
}

TEST_CASE_METHOD(ThreeFrames, "A run of several frames in steps equals one run") {
  // The counter wraps in frame 1.
  make("encode frames.h5 --set pages.first_orbit=4294967039 -o frames.raw");
  CHECK_THAT(output_of("info frames.raw"), ContainsSubstring("3 time frames\nframe 0, from orbit 4294967039: ") &&
                                               ContainsSubstring("frame 3, from orbit 511: "));
  make("reco frames.raw --collisions frames.h5 -o whole.h5");
  make("reco frames.raw --collisions frames.h5 --until digits -o digits.h5");
  make("reco digits.h5 --until clusters -o clusters.h5");
  make("reco clusters.h5 --until tracks -o tracks.h5");
  make("reco tracks.h5 --device scalar --threads 3 -o v0s.h5");
  check_same_tables<tpc::Clusters>("clusters.h5", "whole.h5");
  check_same_tables<tpc::TrackClusters>("tracks.h5", "whole.h5");
  check_same_tables<Collisions, tpc::Tracks, V0s>("v0s.h5", "whole.h5");

  make("reco frames.h5 -o direct.h5");
  check_same_tables<tpc::Clusters, V0s>("direct.h5", "whole.h5");
}

TEST_CASE_METHOD(ThreeFrames, "The frames can be listed, and one of them reconstructed") {
  make("encode frames.h5 -o frames.raw");
  make("reco 3.h5 -o alone.h5");
  V0s alone = open("alone.h5").read<V0s>();
  alone.true_mother = alone.true_pdg = {}; // The joined file has no particles.
  for (const std::string input : {"frames.h5", "frames.raw"}) {
    CHECK(output_of("reco --list-frames " + input) == "0\n1\n3\n");
    make("reco " + input + " --collisions frames.h5 --frame 3 -o picked.h5");
    CHECK_SAME_TABLE(open("picked.h5").read<V0s>(), alone);
    CHECK(column_of(open("picked.h5"), "collisions", "frame") == std::vector<double>{3});
    CHECK_THAT(refusal("reco " + input + " --frame 2 -o none.h5"), ContainsSubstring("no data in frame 2"));
  }
  CHECK(output_of("reco samples/pixel --list-frames").empty());
  CHECK_THAT(refusal("reco samples/pixel --frame 0 -o none.h5", 2), ContainsSubstring("for TPC data"));
}

TEST_CASE_METHOD(ThreeFrames, "Several devices share the frames, and give what one gives") {
  std::string names = "scalar,cpu";
  for (const DeviceStatus& device : Device::list()) {
    if (device.name == "offload:0" || device.name == "offload:1") names.insert(0, device.name + ",");
  }
  make("reco frames.h5 -o one.h5");
  for (const std::string& list : {names, names.substr(0, names.find(','))}) {
    make("reco frames.h5 -o shared.h5 --threads 1 --device " + list);
    check_same_tables<tpc::Clusters, tpc::ClusterLabels, tpc::Tracks, V0s>("one.h5", "shared.h5");
  }
  CHECK_THAT(refusal("reco frames.h5 -o out.h5 --device cpu,"), ContainsSubstring("there is no device ''"));
}

TEST_CASE_METHOD(ThreeFrames, "Pages give the same frames in any order, layout and container") {
  const std::string to_clusters = " --until clusters --set cluster.orbits=4 -o ";
  make("reco frames.h5" + to_clusters + "expected.h5");
  make("encode frames.h5 --set cluster.orbits=4 --set pages.first_orbit=100 -o frames.raw");
  std::vector<std::string> pages = split_pages(read_text(folder / "frames.raw"));
  std::ranges::shuffle(pages, std::mt19937(std::size(pages)));

  std::string chained;
  std::string slotted;
  std::array<std::string, 4> items;
  for (std::size_t count = 0; const std::string& page : pages) {
    if (count++ % 4 == 0) {
      slotted += in_slot(page);
    } else {
      chained += page;
    }
    const std::uint32_t frame = (get<std::uint32_t>(page, rdh::orbit) - 100) / 4;
    items.at(frame) += tf_item("TPC", "RAWDATA", page, frame == 1 ? tf::unknown_orbit : 100 + 4 * frame);
  }
  write_text(folder / "chained.raw", chained);
  write_text(folder / "slotted.raw", slotted);
  write_text(folder / "a.tf", time_frame(items[0]) + time_frame(items[1]));
  write_text(folder / "b", time_frame(items[2]) + time_frame(items[3]));

  make("reco slotted.raw chained.raw" + to_clusters + "raw.h5");
  check_same_tables<tpc::Clusters>("raw.h5", "expected.h5");
  make("reco a.tf b" + to_clusters + "tf.h5");
  check_same_tables<tpc::Clusters>("tf.h5", "expected.h5");

  CHECK_THAT(output_of("info b"), ContainsSubstring("frame 1, number 0 of run 0, from orbit 112: "));
  CHECK_THAT(refusal("reco a.tf chained.raw -o out.h5", 2), ContainsSubstring("cannot be mixed"));
  resize_file(folder / "b", file_size(folder / "b") - 1);
  CHECK_THAT(refusal("reco a.tf b -o out.h5"), ContainsSubstring("b: the item at byte 256 reaches beyond the end"));
}

TEST_CASE_METHOD(Tool, "Tables whose frames do not fit together are refused") {
  const tpc::Digits digit{{0}, {0}, {0}, {0}, {5}};
  const auto refusal_of = [&](std::uint32_t second_frame, std::uint32_t label_frame) {
    io::TableWriter file(folder / "in.h5");
    for (const std::uint32_t number : {5U, second_frame}) {
      io::FramePlace place{number};
      file.write(digit, place);
    }
    io::FramePlace place{label_frame};
    file.write(tpc::DigitLabels{{0}, {7}}, place);
    file.commit();
    return refusal("reco in.h5 --until clusters -o out.h5");
  };
  CHECK_THAT(refusal_of(4, 5), ContainsSubstring("in.h5: digits/frame falls from 5 to 4 in row 1"));
  CHECK_THAT(refusal_of(6, 7), ContainsSubstring("in.h5: digit_labels has rows of frame 7, but digits has none"));
  CHECK_THAT(refusal_of(6, 6), ContainsSubstring("in.h5: digit_labels/digit is 0 in row 0, out of range"));
}

TEST_CASE_METHOD(Tool, "encode keeps the frames' numbers, and warns of digits that spill into the next") {
  io::TableWriter file(folder / "in.h5");
  io::FramePlace place{2};
  file.write(tpc::Digits{{0, 0}, {0, 0}, {0, 0}, {890, 891}, {5, 5}}, place);
  file.commit();
  CHECK_THAT(run("encode in.h5 --set cluster.orbits=2 -o in.raw").err, ContainsSubstring("1 digit after the 2 orbits"));
  make("reco in.raw --set cluster.orbits=2 --until digits -o out.h5");
  CHECK(column_of(open("out.h5"), "digits", "frame") == std::vector<double>{2, 3});
  CHECK(column_of(open("out.h5"), "digits", "time") == std::vector<double>{890, 0});
}

} // namespace
} // namespace driftlane::test
