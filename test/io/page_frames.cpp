#include "io/helpers.hpp"
#include "io/page_files.hpp"
#include "io/raw_files.hpp"
#include "io/tf_files.hpp"

#include <catch2/generators/catch_generators.hpp>

namespace driftlane::test {
namespace {

using Orbits = std::vector<std::uint32_t>;

class RawFiles {
public:
  void add(const std::string& content) {
    paths.push_back(folder_ / std::to_string(paths.size()));
    write_text(paths.back(), content);
  }

  void add_pages(const Orbits& orbits) {
    std::string chain;
    for (const std::uint32_t orbit : orbits) chain += empty_page(orbit);
    add(chain);
  }

  /// A line for each frame: its number, its first orbit, and the orbits of the pages that are read for it.
  [[nodiscard]] std::string listing(const std::vector<io::PageFrame>& frames) const {
    std::ostringstream text;
    for (const io::PageFrame& frame : frames) {
      const io::LoadedPages loaded(paths, frame);
      text << frame.number << " from " << frame.first_orbit << ':';
      for (const auto buffer : loaded.pages().buffers) {
        tpc::for_each_page(buffer, [&](const tpc::PageHeader& page) { text << ' ' << page.orbit; });
      }
      text << '\n';
    }
    return text.str();
  }

  [[nodiscard]] std::string cut_into_tens(std::optional<std::uint32_t> first_orbit = std::nullopt) const {
    return listing(io::frames_of_page_files(paths, 10, first_orbit));
  }

  std::vector<Path> paths;

private:
  ScratchFolder folder_;
};

TEST_CASE_METHOD(RawFiles, "Page files are cut by orbit, and frames with no pages are skipped") {
  add_pages({112, 101, 100, 141, 109});
  add_pages({110, 140});
  CHECK(cut_into_tens() == "0 from 100: 101 100 109\n1 from 110: 112 110\n4 from 140: 141 140\n");
  CHECK(cut_into_tens(95) == "0 from 95: 101 100\n1 from 105: 112 109 110\n4 from 135: 141 140\n");
}

TEST_CASE_METHOD(RawFiles, "The orbit counter may wrap between frames or inside one") {
  add_pages({7, 0xFFFF'FFFD, 2, 6});
  CHECK(cut_into_tens() == "0 from 4294967293: 4294967293 2 6\n1 from 7: 7\n");
}

TEST_CASE_METHOD(RawFiles, "A lone page far from all others neither starts the frames nor makes one") {
  add_pages({5, 100, 101, 0x8000'0065, 110});
  add_pages({500});
  CHECK(cut_into_tens() == "0 from 100: 5 100 101 2147483749 500\n1 from 110: 110\n");
}

TEST_CASE_METHOD(RawFiles, "Pages that are all alone make frames") {
  add_pages({100, 500});
  CHECK(cut_into_tens() == "0 from 100: 100\n40 from 500: 500\n");
}

TEST_CASE_METHOD(RawFiles, "Pages before a given first orbit make no frame") {
  add_pages({98, 99, 100});
  CHECK(cut_into_tens(100) == "0 from 100: 98 99 100\n");
  CHECK(cut_into_tens(200) == "0 from 200: 98 99 100\n");
}

TEST_CASE_METHOD(RawFiles, "Faults get their offsets in the file") {
  add_pages({100});
  add_pages({110, 100, 110, 100, 100});
  const io::LoadedPages loaded(paths, io::frames_of_page_files(paths, 10).front());
  const tpc::PageFaults faults = loaded.in_files({.buffer = {0, 1, 1, 1},
                                                  .offset = {0, 0, rdh_size, 2 * rdh_size},
                                                  .cru = {0, 0, 0, 0},
                                                  .cause = std::vector(4, tpc::PageFault::overrun)});
  CHECK(std::ranges::count(faults.cause, tpc::PageFault::missing_link) == tpc::n_links - 1);
  CHECK(std::vector(faults.offset.begin(), faults.offset.begin() + 4) ==
        std::vector<std::uint64_t>{0, rdh_size, 3 * rdh_size, 4 * rdh_size});
}

TEST_CASE_METHOD(RawFiles, "Time-frame files give their TPC pages, frame by frame") {
  add(time_frame(tf_item("TPC", "RAWDATA", empty_page(33), 32) + tf_item("ITS", "RAWDATA", empty_page(1), 7) +
                 tf_item("TPC", "RAWDATA", "", 0) + tf_item("TPC", "IDCS", "other") +
                 tf_item("TPC", "RAWDATA", empty_page(35) + empty_page(34), 32)) +
      time_frame(tf_item("ITS", "RAWDATA", "other")));
  add(time_frame(tf_item("TPC", "RAWDATA", empty_page(9))));
  CHECK(io::has_o2_signature(paths.front()));
  CHECK(listing(io::frames_of_tf_files(paths)) == "0 from 32: 33 35 34\n2 from 9: 9\n");
}

TEST_CASE_METHOD(RawFiles, "A data header may be an older, shorter one, and have others after it") {
  std::string old = tf_item("TPC", "RAWDATA", "", 32).substr(0, tf::first_orbit);
  put<std::uint32_t>(old, tf::header_size, old.size());
  put<std::uint32_t>(old, tf::flags, 1);
  put<std::uint64_t>(old, tf::payload_size, rdh_size);
  add(time_frame(old + tf_item("", "", "") + empty_page(33)));
  CHECK(listing(io::frames_of_tf_files(paths)) == "0 from 33: 33\n");
}

TEST_CASE_METHOD(RawFiles, "A time-frame file cut anywhere is refused") {
  const std::string whole = time_frame(tf_item("TPC", "RAWDATA", empty_page(0)));
  add(whole);
  for (std::size_t size = whole.size() - 1; size > 0; --size) {
    resize_file(paths.front(), size);
    REQUIRE_THROWS_WITH(io::frames_of_tf_files(paths), ContainsSubstring("truncated"));
  }
}

TEST_CASE_METHOD(RawFiles, "A time-frame file with inconsistent headers is refused") {
  const std::size_t data = time_frame("").size();
  const std::size_t frame_size = tf::payload + 8;
  const auto [offset, value, complaint] = GENERATE_COPY(table<std::size_t, std::uint32_t, std::string>({
      {tf::description, 0, "byte 0 should open a time frame"},
      {tf::payload, 2, "format version 2"},
      {frame_size, 0, "byte 0 does not fit"},
      {frame_size, data + 1, "byte 256 does not fit"},
      {frame_size + 4, 0xFFFF'FFFF, "truncated"},
      {data, 0, "byte 256 has a damaged header"},
      {data + tf::header_size, 0, "damaged header"},
      {data + tf::header_size, 64, "no data header"},
      {data + tf::header_size, 0xFFFF'FFFF, "truncated"},
      {data + tf::flags, 1, "damaged header"},
      {data + tf::type, 0, "no data header"},
      {data + tf::payload_size + 4, 0xFFFF'FFFF, "truncated"},
      {data + tf::first_orbit, 31, "has the first orbit 32, but its time frame has 31"},
  }));
  const std::string item = tf_item("TPC", "RAWDATA", empty_page(32), 32);
  std::string file = time_frame(item + item);
  put(file, offset, value);
  add(file);
  CHECK_THROWS_WITH(io::frames_of_tf_files(paths), ContainsSubstring(complaint));
}

} // namespace
} // namespace driftlane::test
