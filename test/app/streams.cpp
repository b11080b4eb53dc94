// Frames that follow each other, and conditions that change on the way.

#include "app/tool.hpp"

#include <driftlane/driftlane.hpp>

#include <catch2/generators/catch_generators.hpp>

namespace driftlane::test {
namespace {

constexpr double frame_bins = 1782;

const std::string from_pages = "reco stream.raw --set cluster.orbits=4" + with_field;

/// Its folder has stream.h5, three frames of four orbits, and their pages stream.raw.
struct WithStream : Tool {
  WithStream() {
    static const struct Maker : Tool {
      Maker() {
        make(
            "simulate tpc -o stream.h5 --set sim_tpc.frames=3 --set sim_tpc.time_bins=1782 --set sim_tpc.collisions=10 "
            "--set sim_tpc.multiplicity=12 --set sim_tpc.strangeness=10");
        make("encode stream.h5 -o stream.raw");
      }
    } maker;
    for (const char* const name : {"stream.h5", "stream.raw"}) create_symlink(maker.folder / name, folder / name);
  }

  /// Of the collisions, from the stream's start.
  [[nodiscard]] std::vector<double> times_in(const Path& name) const {
    std::vector<double> times = column_of(open(name), "collisions", "time");
    for (std::size_t row = 0; const double frame : column_of(open(name), "collisions", "frame"))
      times[row++] += frame * frame_bins;
    return times;
  }

  void check_same(const Path& a, const Path& b, std::optional<std::uint32_t> frame = std::nullopt) const {
    CAPTURE(a, b);
    CHECK_SAME_TABLE(open(a).read<tpc::Clusters>(frame), open(b).read<tpc::Clusters>(frame));
    CHECK_SAME_TABLE(open(a).read<tpc::Tracks>(frame), open(b).read<tpc::Tracks>(frame));
    CHECK_SAME_TABLE(open(a).read<Collisions>(frame), open(b).read<Collisions>(frame));
    CHECK_SAME_TABLE(open(a).read<V0s>(frame), open(b).read<V0s>(frame));
  }
};

bool are_near(const std::vector<double>& a, const std::vector<double>& b, double bins) {
  return std::ranges::equal(a, b, [bins](double x, double y) { return std::abs(x - y) < bins; });
}

TEST_CASE_METHOD(WithStream, "A stream gives the collisions of one long frame, whatever the frames' length") {
  const std::string orbits = GENERATE("3", "4");
  make("reco stream.raw --set collision.min_tracks=10 -o long.h5" + with_field);
  make(from_pages + "--set collision.min_tracks=10 -o cut.h5 --set cluster.orbits=" + orbits);
  std::vector<double> times = column_of(open("cut.h5"), "collisions", "time");
  for (std::size_t row = 0; const double frame : column_of(open("cut.h5"), "collisions", "frame"))
    times[row++] += std::ceil(frame * std::stoi(orbits) * tpc::bins_per_orbit);
  CHECK(are_near(times, times_in("long.h5"), 0.4));
  const auto since = column_of(open("cut.h5"), "frame_spans", "since"),
             until = column_of(open("cut.h5"), "frame_spans", "until");
  const auto start_of = [&](std::size_t frame) {
    return std::ceil(static_cast<double>(frame) * std::stoi(orbits) * tpc::bins_per_orbit);
  };
  for (std::size_t frame = 1; frame < since.size(); ++frame)
    CHECK(start_of(frame) + since[frame] == start_of(frame - 1) + until[frame - 1]);
  const auto n_tracks = static_cast<double>(open("long.h5").table_rows("tracks"));
  CHECK(std::abs(static_cast<double>(open("cut.h5").table_rows("tracks")) - n_tracks) < 0.015 * n_tracks);
}

TEST_CASE_METHOD(WithStream, "A compressed stream gives the same as its pages, whole and frame by frame") {
  make(from_pages + "-o direct.h5");
  make(from_pages + "--until compressed -o packed.h5");
  make("reco packed.h5 -o later.h5");
  check_same("direct.h5", "later.h5");
  make("reco packed.h5 --frame 1 -o one.h5");
  make(from_pages + "--frame 1 -o one_direct.h5");
  check_same("one_direct.h5", "one.h5");
}

TEST_CASE_METHOD(WithStream, "A stream is the same in steps, on several devices, and frame by frame") {
  const std::string given = GENERATE("", "--collisions stream.h5 ");
  make(from_pages + given + "-o whole.h5");
  REQUIRE(open("whole.h5").table_rows("v0s") > 20);
  make(from_pages + given + "--device cpu,cpu -o shared.h5");
  check_same("shared.h5", "whole.h5");
  make(from_pages + given + "--frame 1 -o one.h5");
  check_same("one.h5", "whole.h5", 1);
  make("reco one.h5 -o again.h5 " + given);
  CHECK_SAME_TABLE(open("again.h5").read<V0s>(1), open("whole.h5").read<V0s>(1));
  for (const char* const table : {"digits", "clusters", "tracks"}) {
    make(from_pages + "-o step.h5 --until " + table);
    make("reco step.h5 -o again.h5 " + given);
    check_same("again.h5", "whole.h5");
  }
  make("reco whole.h5 --from clusters -o again.h5 " + given);
  check_same("again.h5", "whole.h5");
}

TEST_CASE_METHOD(WithStream, "A frame that depends on all before it is not reconstructed alone") {
  const std::string orbits = GENERATE("2", "5");
  CHECK_THAT(refusal(from_pages + "--frame 1 -o one.h5 --set cluster.orbits=" + orbits, 2),
             ContainsSubstring("even number"));
}

TEST_CASE_METHOD(WithStream, "True collisions and labels go with their clusters into the next frame") {
  make("reco stream.h5 -o out.h5");
  const io::TableReader out = open("out.h5");
  CHECK(are_near(times_in("out.h5"), times_in("stream.h5"), 0.001));
  CHECK(out.read<Collisions>(1).time[0] < 0);
  const auto tracks = out.read<tpc::Tracks>();
  const auto of_particle = column_of(out, "particles", "collision"),
             of_collision = column_of(out, "collisions", "frame");
  std::size_t n_in_frame = 0;
  for (std::size_t row = 0; const double frame : column_of(out, "tracks", "frame")) {
    const std::uint64_t label = tracks.label[row++];
    n_in_frame += label != tpc::Tracks::no_label && of_collision.at(of_particle.at(label)) == frame ? 1 : 0;
  }
  CHECK(n_in_frame > 0.99 * tracks.size());
}

TEST_CASE_METHOD(WithStream, "The user's own columns stay with their clusters") {
  make(from_pages + "--until clusters -o plain.h5");
  const io::TableReader plain = open("plain.h5");
  io::TableWriter writer(folder / "own.h5");
  writer.set_attributes(plain.attributes());
  for (const io::Choice& choice : plain.choose()) {
    io::AnyTable table = plain.read(choice, plain.rows_of(choice.table, std::nullopt));
    if (const io::AnyColumn* const row = table.find("row")) table.set("mine", io::AnyColumn(*row));
    writer.append(table);
  }
  writer.commit();
  make("reco own.h5 --until tracks -o out.h5");
  CHECK(column_of(open("out.h5"), "clusters", "mine") == column_of(open("out.h5"), "clusters", "row"));
}

TEST_CASE_METHOD(WithStream, "Collisions are flagged where a frame has no neighbour") {
  make(from_pages + "-o whole.h5");
  CHECK(std::ranges::count(open("whole.h5").read<Collisions>(1).is_cut, 1) == 0);
  make(from_pages + "--frame 1 --until clusters -o clusters.h5");
  make("reco clusters.h5 -o alone.h5");
  const auto collisions = open("alone.h5").read<Collisions>(1);
  REQUIRE(std::ranges::count(collisions.is_cut, 1) > 0);
  for (std::size_t row = 0; const float time : collisions.time)
    CHECK((collisions.is_cut[row++] != 0) == (time < 0 || time > frame_bins - 250 / 0.516));
  CHECK(std::ranges::count(open("alone.h5").read<tpc::Tracks>(1).is_cut, 1) > 10);
}

TEST_CASE_METHOD(WithStream, "Conditions change from frame to frame, by a table or by a file for each") {
  io::TableWriter table(folder / "table.h5"), later(folder / "later.h5");
  table.append({"frame_conditions", {{"frame", Column<int>{0, 2}}, {"time_offset", Column<float>{0, 5}}}});
  table.commit();
  later.set_attribute("time_offset", 5.0);
  later.write(tpc::PadGains{std::vector(std::size_t{tpc::n_sectors} * tpc::pads_per_sector, 1.0F)});
  later.commit();
  make(from_pages + "-o usual.h5");
  make(from_pages + "--conditions table.h5 -o by_table.h5");
  make(from_pages + "--conditions stream.h5 --conditions later.h5@2 -o by_file.h5");
  check_same("by_table.h5", "usual.h5", 1);
  CHECK(std::abs(times_in("by_table.h5").back() - (times_in("usual.h5").back() - 5)) < 0.1);
  check_same("by_file.h5", "by_table.h5");
  CHECK(open("by_file.h5").frames("pad_gains").begin()->first == 2);
  CHECK_THAT(output_of("reco by_file.h5 -o again.h5"), !ContainsSubstring("redone"));
  check_same("again.h5", "by_file.h5");
  CHECK_THAT(output_of("reco by_table.h5 --set tpc.time_offset=0 -o again.h5"), ContainsSubstring("redone"));
}

TEST_CASE_METHOD(Tool, "A drift velocity that is clearly off is refused if assumed, and warned of if stated") {
  make("simulate tpc -o slow.h5 --set tpc.drift_cm_per_bin=0.506");
  make("encode slow.h5 -o slow.raw");
  const std::string reco = "reco slow.raw -o out.h5" + with_field;
  CHECK_THAT(refusal(reco), ContainsSubstring("as in --set tpc.drift_cm_per_bin=0.50"));
  CHECK_THAT(refusal(reco + "--until tracks"), ContainsSubstring("Nobody stated"));
  CHECK_THAT(refusal(reco + "--collisions slow.h5"), ContainsSubstring("Nobody stated"));
  make("reco slow.raw --until compressed -o stored.h5" + with_field);
  CHECK_THAT(refusal("reco stored.h5 -o out.h5"), ContainsSubstring("Nobody stated"));
  const Outcome stated = run(reco + "--set tpc.drift_cm_per_bin=0.516"), right = run(reco + "--conditions slow.h5");
  CHECK(stated.status == 0);
  CHECK_THAT(stated.err, ContainsSubstring("its tracks tell a drift velocity of 0.50"));
  CHECK_THAT(right.out, ContainsSubstring("the tracks tell a drift velocity of 0.50"));
  CHECK(right.err.empty());
}

} // namespace
} // namespace driftlane::test
