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

TEST_CASE_METHOD(Tool, "A corrupted orbit costs only its page") {
  const auto first = three_pages(1000);
  auto second = three_pages(1256);
  put(second[1], rdh::orbit, GENERATE(3U, 9000U, 0x8000'04E8U));
  const std::string before = first[0] + second[0] + first[1] + second[2];
  write_text(folder / "a.raw", first[2]);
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
