#include "io/pixel_folder.hpp"
#include "io/helpers.hpp"
#include "sim/pixel.hpp"

#include <catch2/generators/catch_generators.hpp>

namespace driftlane::test {
namespace {

/// A folder of three small events.
class PixelFolder {
public:
  PixelFolder() { io::write_pixel_folder(folder.path(), batch().views(), batch().conditions); }

  static const sim::PixelBatch& batch() {
    static const sim::PixelBatch batch = sim::simulate_pixels({.events = 3, .pile_up = 2});
    return batch;
  }

  /// Reads the whole folder, and returns the number of events.
  [[nodiscard]] std::size_t read() const {
    std::ignore = io::read_pixel_conditions(folder.path());
    return io::PixelEvents(folder.path()).events().size();
  }

  ScratchFolder folder;
};

/// The rows of the first modules only: the files pad the gains' ranges.
pixel::Gains first_rows(const pixel::Gains& gains, std::size_t count) {
  return {.begin = Column<std::uint32_t>::view({gains.begin.data(), count}),
          .end = Column<std::uint32_t>::view({gains.end.data(), count}),
          .n_columns = Column<std::int32_t>::view({gains.n_columns.data(), count})};
}

TEST_CASE_METHOD(PixelFolder, "Pixel conditions come back from their folder") {
  const pixel::Conditions& written = batch().conditions;
  const pixel::Conditions found = io::read_pixel_conditions(folder.path());
  CHECK_SAME_TABLE(found.modules, written.modules);
  CHECK_SAME_TABLE(found.cabling, written.cabling);
  CHECK_SAME_TABLE(found.ladders, written.ladders);
  CHECK_SAME_TABLE(found.endcaps, written.endcaps);
  CHECK_SAME_TABLE(first_rows(found.gains, written.gains.size()), written.gains);
  CHECK(std::ranges::equal(found.gains.codes, written.gains.codes));
  CHECK(found.feds == written.feds);

  const auto scalars = [](const pixel::Conditions& c) {
    return std::tuple(c.barrel_thickness, c.endcap_thickness, c.pitch_x, c.pitch_y, c.beam_spot.x, c.beam_spot.y,
                      c.beam_spot.z, c.cabling.highest_slot, c.gains.gain_min, c.gains.gain_step, c.gains.pedestal_min,
                      c.gains.pedestal_step, c.gains.rows_per_block, c.gains.dead_code, c.gains.noisy_code);
  };
  CHECK(scalars(found) == scalars(written));
}

TEST_CASE_METHOD(PixelFolder, "Pixel events come back from their folder") {
  const auto same_fragment = [](const pixel::Fragment& a, const pixel::Fragment& b) {
    return a.fed == b.fed && std::ranges::equal(a.bytes, b.bytes);
  };
  const auto same_event = [&](const auto& a, const auto& b) { return std::ranges::equal(a, b, same_fragment); };
  CHECK(std::ranges::equal(io::PixelEvents(folder.path()).events(), batch().views(), same_event));
}

TEST_CASE_METHOD(PixelFolder, "The files have the standalone's layout") {
  CHECK(file_size(folder / "beamspot.bin") == 44);
  CHECK(file_size(folder / "cablingMap.bin") == 1'497'732);
  CHECK(file_size(folder / "gain.bin") == 24'052 + batch().conditions.gains.codes.size());
  REQUIRE(file_size(folder / "cpefast.bin") == 211'612);

  const std::array<std::uint32_t, 11> layer_starts{0, 96, 320, 672, 1184, 1296, 1408, 1520, 1632, 1744, 1856};
  const std::vector<std::byte> geometry = io::read_bytes(folder / "cpefast.bin");
  CHECK(std::ranges::equal(std::span(geometry).last(160).first(44), std::as_bytes(std::span(layer_starts))));
}

TEST_CASE_METHOD(PixelFolder, "A missing, truncated or overlong pixel file is named") {
  const std::string name =
      GENERATE("raw.bin", "fedIds.bin", "cablingMap.bin", "gain.bin", "cpefast.bin", "beamspot.bin");
  const std::size_t size = file_size(folder / name);
  resize_file(folder / name, size + 1);
  CHECK_THROWS_WITH(read(), ContainsSubstring(name + ": "));
  resize_file(folder / name, size - 1);
  CHECK_THROWS_WITH(read(), ContainsSubstring(name + ": truncated"));
  remove(folder / name);
  CHECK_THROWS_WITH(read(), ContainsSubstring(name + ": cannot be read"));
}

TEST_CASE_METHOD(PixelFolder, "An inconsistent pixel file is refused with the cause") {
  const auto [name, offset, value, cause] = GENERATE(table<std::string, std::size_t, std::uint32_t, std::string>({
      {"raw.bin", 8, 0xFFFFFFF8, "4294967288 bytes are needed for a fragment"},
      {"raw.bin", 8, 12, "not a multiple of 8"},
      {"fedIds.bin", 0, 0xFFFFFFFF, "bytes are needed for the FED ids"},
      {"fedIds.bin", 4, 7, "FED 7 is outside"},
      {"fedIds.bin", 8, 1200, "FED 1200 is listed twice"},
      {"cablingMap.bin", 5 * 230'400 + 4, 1856, "of module 1856"},
      {"cablingMap.bin", 1'440'000, 57'600, "highest slot"},
      {"gain.bin", 12, 0xFFFFFFFF, "module 0 has bytes"},
      {"gain.bin", 24'032, 0, "0 rows"},
      {"gain.bin", 24'048, 0xFFFFFFFF, "bytes are needed for the codes"},
      {"cpefast.bin", 16, 0xFFFFFFFF, "bytes are needed for the modules"},
      {"cpefast.bin", 211'612 - 120, 1000, "its layers have 1000"},
  }));
  REQUIRE(read() == 3);
  overwrite(folder / name, offset, value);
  CHECK_THROWS_WITH(read(), ContainsSubstring(name + ": ") && ContainsSubstring(cause));
}

TEST_CASE("A detector that the format cannot describe leaves no files") {
  const ScratchFolder folder;
  CHECK_THROWS_AS(io::write_pixel_folder(folder.path(), {}, {}), InputError);
  CHECK(folder.names().empty());
}

} // namespace
} // namespace driftlane::test
