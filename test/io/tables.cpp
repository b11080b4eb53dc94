#include "io/helpers.hpp"

#include <driftlane/tpc/pages.hpp>
#include <driftlane/tpc/tracks.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <cmath>
#include <numeric>

namespace driftlane::test {
namespace {

Tracks two_tracks() {
  std::vector<TrackCovariance> cov(2);
  std::iota(cov[0].begin(), cov[0].end(), 0.5F);
  std::iota(cov[1].begin(), cov[1].end(), 20.0F);
  return {{{1, 2}, {3, 4}, {5, 6}, {7, NAN}, {0.1F, -0.0F}, {0.3F, 0.4F}, {1, -1}, std::move(cov)}, {1, 0}};
}

Collisions two_collisions() { return {.x = {0, 1}, .y = {2, 3}, .z = {4, 5}, .bz_tesla = {0.5F, -0.5F}}; }

/// Two digits, with `pad` left to the caller.
void put_digits_but_pad(io::Sink& file) {
  put_column<std::int64_t>(file, "digits", "sector", {0, 35});
  put_column<double>(file, "digits", "row", {0, 151});
  put_column<std::int16_t>(file, "digits", "time", {7, 300});
  put_column<double>(file, "digits", "adc", {0.1, 1023});
}

template <class T> tpc::Digits digits_with_pads(const std::vector<T>& pads) {
  const ScratchFolder folder;
  const auto sink = io::create_hdf5(folder / "a.h5");
  io::Sink& file = *sink;
  put_digits_but_pad(file);
  put_column(file, "digits", "pad", pads);
  put_column<float>(file, "digits", "not_needed", {1, 2, 3});
  file.commit();
  return io::TableReader(folder / "a.h5").read<tpc::Digits>();
}

TEST_CASE("Tables come back bit for bit") {
  const ScratchFolder folder;
  const tpc::PageFaults faults{{3}, {0x1'0000'2000}, {359}, {tpc::PageFault::overrun}};
  write_tables(folder / "a.h5", two_tracks(), two_collisions(), faults, tpc::Clusters{});

  const io::TableReader file(folder / "a.h5");
  CHECK_SAME_TABLE(file.read<Tracks>(), two_tracks());
  CHECK_SAME_TABLE(file.read<Collisions>(), two_collisions());
  CHECK_SAME_TABLE(file.read<tpc::PageFaults>(), faults);
  CHECK(file.read<tpc::Clusters>().size() == 0);

  CHECK(file.read("tracks", "cov", {}).type().name() == "float32 x 15");
  CHECK(file.read("tracks", "collision", {}).type().name() == "int64");
  CHECK_FALSE(file.has_column("collisions", "time"));
  CHECK(file.number("format_version") == 1);
}

TEST_CASE("A long index column survives its conversion in blocks") {
  std::vector<std::uint32_t> rows(2'100'001);
  std::iota(rows.begin(), rows.end(), 0);
  const tpc::TrackClusters table{Column<std::uint32_t>::view(rows), Column<std::uint32_t>::view(rows)};
  const ScratchFolder folder;
  write_tables(folder / "a.h5", table);
  CHECK_SAME_TABLE(io::TableReader(folder / "a.h5").read<tpc::TrackClusters>(), table);
}

TEST_CASE("Any numeric type that holds the values is read") {
  const tpc::Digits expected{{0, 35}, {0, 151}, {2, 255}, {7, 300}, {0.1F, 1023}};
  CHECK_SAME_TABLE(digits_with_pads<std::int32_t>({2, 255}), expected);
  CHECK_SAME_TABLE(digits_with_pads<std::uint64_t>({2, 255}), expected);
  CHECK_SAME_TABLE(digits_with_pads<float>({2, 255}), expected);
}

TEST_CASE("A value that its column cannot hold is refused with its place") {
  CHECK_THROWS_WITH(digits_with_pads<int>({1, 300}), ContainsSubstring("a.h5: digits/pad is 300 in row 1"));
  CHECK_THROWS_WITH(digits_with_pads<std::int8_t>({-1, 3}), ContainsSubstring("digits/pad is -1 in row 0"));
  CHECK_THROWS_WITH(digits_with_pads<double>({1, 1.5}), ContainsSubstring("digits/pad is 1.5 in row 1"));
  CHECK_THROWS_WITH(digits_with_pads<float>({1, NAN}), ContainsSubstring("nan in row 1"));
}

TEST_CASE("A column of the wrong length or shape is refused") {
  using Pair = std::array<int, 2>;
  CHECK_THROWS_WITH(digits_with_pads<int>({1, 2, 3}), ContainsSubstring("digits/pad has 3 rows, but the table has 2"));
  CHECK_THROWS_WITH(digits_with_pads<Pair>({{1, 2}, {3, 4}}), ContainsSubstring("digits/pad must have one dimension"));
}

TEST_CASE("A missing table or column is named") {
  const ScratchFolder folder;
  const auto writer = io::create_hdf5(folder / "a.h5");
  put_digits_but_pad(*writer);
  writer->commit();
  const io::TableReader file(folder / "a.h5");
  CHECK_THROWS_WITH(file.read<tpc::Digits>(), ContainsSubstring("a.h5: the column digits/pad is missing"));
  CHECK_THROWS_WITH(file.read<tpc::Clusters>(), ContainsSubstring("a.h5: has no table clusters"));
}

TEST_CASE("Indices are checked against their table") {
  const ScratchFolder folder;
  write_tables(folder / "one.h5", two_tracks(), Collisions{.x = {0}, .y = {0}, .z = {0}});
  const io::TableReader file(folder / "one.h5");
  CHECK_THROWS_WITH(file.read<Tracks>(), ContainsSubstring("tracks/collision is 1 in row 0, out of range"));
}

TEST_CASE("Frames are appended, and read back one by one") {
  const ScratchFolder folder;
  io::TableWriter writer(folder / "a.h5");
  for (const std::uint32_t number : {0, 2, 3}) {
    io::FramePlace place{number};
    writer.write(two_collisions(), place);
    writer.write(number == 2 ? Tracks{} : two_tracks(), place);
  }
  writer.commit();

  const io::TableReader file(folder / "a.h5");
  CHECK(column_of(file, "tracks", "frame") == std::vector<double>{0, 0, 3, 3});
  CHECK(column_of(file, "tracks", "collision") == std::vector<double>{1, 0, 5, 4});
  const io::FrameRows& tracks = file.frames(Tracks::name);
  const io::FrameRows& collisions = file.frames(Collisions::name);
  CHECK(tracks.size() == 2);
  CHECK_SAME_TABLE(file.read<Tracks>(3), two_tracks());
  CHECK(file.read<Tracks>(2).size() == 0);
  CHECK_THROWS_WITH(
      file.read(io::declared<Tracks>(), tracks.at(3), {{"collisions", collisions.at(2)}}),
      ContainsSubstring("tracks/collision is 5 in row 2, out of range for the 2 rows of collisions from 2"));
}

TEST_CASE("Frames that are longer than a block are found whole") {
  const tpc::PadGains table{std::vector<float>(1'100'000)};
  const ScratchFolder folder;
  io::TableWriter writer(folder / "a.h5");
  for (const std::uint32_t number : {0, 1, 7}) {
    io::FramePlace place{number};
    writer.write(table, place);
  }
  writer.commit();
  const io::FrameRows frames = io::TableReader(folder / "a.h5").frames(tpc::PadGains::name);
  CHECK(frames.size() == 3);
  CHECK(frames.at(7).first == 2'200'000);
  CHECK(frames.at(7).size == 1'100'000);
}

TEST_CASE("Indices go beyond 32 bits in a file") {
  constexpr std::size_t far = 5'000'000'000;
  const tpc::DigitLabels labels{{0, 9}, {1, 0xFFFF'FFFF'FFFF'FFFF}};
  const ScratchFolder folder;
  io::TableWriter writer(folder / "a.h5");
  io::FramePlace place{4, {{"digits", {far, 10}}}};
  writer.write(labels, place);
  writer.commit();

  const io::TableReader file(folder / "a.h5");
  CHECK(column_of(file, "digit_labels", "digit") == std::vector<double>{far, far + 9});
  CHECK_SAME_TABLE(io::typed<tpc::DigitLabels>(file.read(io::declared<tpc::DigitLabels>(), {0, 2}, place.rows)),
                   labels);
}

TEST_CASE("Attributes give the conditions and the format's version") {
  const ScratchFolder folder;
  const auto file_with = [&](const std::string& name, const io::Attribute& value) {
    io::TableWriter writer(folder / "a.h5");
    writer.set_attribute(name, value);
    writer.commit();
    return io::TableReader(folder / "a.h5");
  };
  io::ConditionsByFrame conditions;
  CHECK_FALSE(conditions.read(file_with("seed", 1)));
  CHECK(conditions.read(file_with("bz_tesla", -0.2)));
  CHECK(conditions.in(0).bz_tesla == -0.2F);
  CHECK(conditions.in(0).drift_cm_per_bin == tpc::Conditions{}.drift_cm_per_bin);

  CHECK_THROWS_WITH(conditions.read(file_with("bz_tesla", "high")), ContainsSubstring("not a single number"));
  CHECK_THROWS_WITH(conditions.read(file_with("bz_tesla", 50)), ContainsSubstring("a.h5: tpc.bz_tesla is 50"));
  CHECK_THROWS_WITH(file_with("format_version", 2), ContainsSubstring("format version is 2"));
}

TEST_CASE("An HDF5 file cut anywhere is refused") {
  const ScratchFolder folder;
  write_tables(folder / "a.h5", two_tracks());
  resize_file(folder / "a.h5", file_size(folder / "a.h5") * GENERATE(1, 50, 99) / 100);
  CHECK_THROWS_WITH(io::TableReader(folder / "a.h5"), ContainsSubstring("a.h5: the HDF5 file is damaged or truncated"));
}

} // namespace
} // namespace driftlane::test
