#include "app/tool.hpp"
#include "io/raw_files.hpp"

#include <driftlane/driftlane.hpp>

#include <catch2/generators/catch_generators.hpp>

namespace driftlane::test {
namespace {

using Values = std::vector<double>;

/// A frame with a digit in each of CRUs 0, 10 and 20: those three pages, without the empty ones.
std::vector<std::string> three_pages(std::uint32_t first_orbit) {
  const auto bytes = tpc::encode({{0, 1, 2}, {0, 0, 0}, {5, 5, 5}, {9, 9, 9}, {50, 50, 50}}, {}, first_orbit);
  std::vector<std::string> pages = split_pages({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  std::erase_if(pages, [](const std::string& page) { return get<std::uint16_t>(page, rdh::memory_size) == rdh_size; });
  REQUIRE(pages.size() == 3);
  return pages;
}

/// The empty pages of the other links.
std::string other_links(std::uint32_t first_orbit) {
  const auto bytes = tpc::encode({{0, 1, 2}, {0, 0, 0}, {5, 5, 5}, {9, 9, 9}, {50, 50, 50}}, {}, first_orbit);
  std::string chain;
  for (const std::string& page : split_pages({reinterpret_cast<const char*>(bytes.data()), bytes.size()}))
    chain += page.size() == rdh_size ? page : "";
  return chain;
}

TEST_CASE_METHOD(Tool, "A corrupted orbit costs only its page") {
  const auto first = three_pages(1000);
  auto second = three_pages(1256);
  put(second[1], rdh::orbit, GENERATE(3U, 992U, 9000U, 0x8000'04E8U));
  const std::string before = first[0] + second[0] + first[1] + second[2];
  write_text(folder / "a.raw", first[2] + other_links(1000) + other_links(1256));
  write_text(folder / "b.raw", before + second[1]);

  const std::string reco = "reco a.raw b.raw --until digits -o out.h5";
  const std::string complaint = "driftlane: b.raw: damaged page at offset " + std::to_string(before.size()) +
                                ", CRU 10: it lies outside the time frame\n";
  CHECK(refusal(reco + " --set pages.damage_is_fatal=true") == complaint);
  CHECK(run(reco).err == complaint);
  const io::TableReader out = open("out.h5");
  CHECK(column_of(out, "digits", "frame") == Values{0, 0, 0, 1, 1});
  CHECK(column_of(out, "digits", "time") == Values(5, 9));
  CHECK(column_of(out, "page_faults", "frame") == Values{1});
  CHECK(column_of(out, "page_faults", "buffer") == Values{1});
  CHECK(out.read<tpc::PageFaults>().offset[0] == before.size());

  make("reco out.h5 --until clusters -o later.h5");
  CHECK_SAME_TABLE(open("later.h5").read<tpc::PageFaults>(), out.read<tpc::PageFaults>());
}

TEST_CASE_METHOD(Tool, "Missing links and frames are damage") {
  const auto pages = three_pages(1000);
  const std::string whole = pages[0] + pages[1] + pages[2] + other_links(1000);
  write_text(folder / "whole.raw", whole);
  write_text(folder / "cut.raw", whole.substr(pages[0].size() + pages[1].size()));
  write_text(folder / "later.raw", three_pages(1512)[0] + other_links(1512));
  CHECK(run("reco whole.raw --until digits -o out.h5").err.empty());
  CHECK_THAT(run("reco cut.raw --until digits -o out.h5").err,
             ContainsSubstring("frame 0 has no page from 2 of the 720 links"));
  CHECK(column_of(open("out.h5"), "page_faults", "cru") == Values{0, 10});
  CHECK_THAT(refusal("reco whole.raw later.raw --until digits --set pages.damage_is_fatal=true -o out.h5"),
             ContainsSubstring("has no page between frames 0 and 2"));
}

TEST_CASE_METHOD(Tool, "Each frame keeps its run, counter and first orbit") {
  std::string file;
  for (const std::uint32_t counter : {70'001, 70'263}) {
    std::string item = tf_item("TPC", "RAWDATA", three_pages(32 * counter)[0], 32 * counter);
    put(item, tf::first_orbit + 4, counter);
    put<std::uint32_t>(item, tf::first_orbit + 8, 544'122);
    file += time_frame(item);
  }
  write_text(folder / "in.tf", file);
  make("reco in.tf --until clusters -o clusters.h5");
  make("reco clusters.h5 -o out.h5" + with_field);
  CHECK_SAME_TABLE(open("out.h5").read<io::TimeFrames>(),
                   (io::TimeFrames{{544'122, 544'122}, {70'001, 70'263}, {32 * 70'001, 32 * 70'263}, {1, 1}, {0, 0}}));
}

TEST_CASE_METHOD(Tool, "A time-frame file with no usable page is refused") {
  std::string older = three_pages(1000)[0];
  put<std::uint32_t>(older, rdh::detector_field, 1);
  write_text(folder / "in.tf",
             time_frame(tf_item("TPC", "RAWDATA", older) + tf_item("ITS", "RAWDATA", three_pages(1000)[0])));
  CHECK_THAT(refusal("reco in.tf --until digits -o out.h5"), ContainsSubstring("in.tf: has no ZS page of the TPC"));
}

TEST_CASE_METHOD(Tool, "In a time-frame file, a damaged page costs only itself, though it is a whole item") {
  auto pages = three_pages(1000);
  pages[1][0] = 99;
  const auto item = [&](int page) { return tf_item("TPC", "RAWDATA", pages[page], 998); };
  write_text(folder / "in.tf", time_frame(item(0) + item(1) + item(2)));
  const std::size_t offset = time_frame(item(0)).size() + tf::payload;
  CHECK_THAT(run("reco in.tf --until digits -o out.h5").err,
             ContainsSubstring("in.tf: damaged page at offset " + std::to_string(offset) + ", CRU 10: its header"));
  CHECK(column_of(open("out.h5"), "digits", "sector") == Values{0, 2});
  CHECK(column_of(open("out.h5"), "digits", "time") == Values(2, 9 + 891));
}

TEST_CASE_METHOD(Tool, "pages.first_orbit sets time bin 0") {
  write_text(folder / "in.raw", three_pages(1000)[0]);
  make("reco in.raw --set pages.first_orbit=742 --until digits -o out.h5");
  CHECK(column_of(open("out.h5"), "digits", "frame") == Values{1});
  CHECK(column_of(open("out.h5"), "digits", "time") == Values{9 + 891});
}

TEST_CASE_METHOD(Tool, "Trigger words come out as a table") {
  constexpr std::uint16_t valid_physics_trigger = 0x9123;
  std::string triggered = three_pages(1256)[0];
  // The last page of an orbit ends in a trigger word and the ZS header, of 16 bytes each.
  put(triggered, get<std::uint16_t>(triggered, rdh::memory_size) - 32, valid_physics_trigger);
  write_text(folder / "in.raw", three_pages(1000)[0] + triggered);
  make("reco in.raw -o out.h5 --until " + GENERATE(as<std::string>(), "digits", "clusters"));
  const auto triggers = open("out.h5").read<tpc::Triggers>();
  REQUIRE(triggers.size() == 1);
  CHECK(triggers.orbit[0] == 1256);
  CHECK(triggers.entries[0][0] == valid_physics_trigger);
  CHECK(column_of(open("out.h5"), "triggers", "frame") == Values{1});
}

} // namespace
} // namespace driftlane::test
