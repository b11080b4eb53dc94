#include "app/tool.hpp"
#include "io/pixel_folder.hpp"
#include "io/pixel_tables.hpp"
#include "pixel/detector.hpp"

namespace driftlane::test {
namespace {

template <class... Tables>
void write_with(const Path& path, const pixel::Conditions& conditions, const Tables&... tables) {
  io::TableWriter file(path);
  io::stored(conditions).write(file);
  (file.write(tables), ...);
  file.commit();
}

TEST_CASE_METHOD(Tool, "A pixel folder of many batches gives the library's hits, at once or in steps") {
  const auto batch = sim::simulate_pixels({.events = 3, .pile_up = 2});
  std::vector<pixel::RawEvent> events(600); // Most are empty, and so is the last batch.
  for (std::size_t i = 0; i < 380; i += 20) events[i] = batch.views()[i % 3];
  io::write_pixel_folder(folder / "long", events, batch.conditions);
  const HitsAndDigis expected = find_in(Device::cpu(), events, batch.conditions);
  REQUIRE(expected.size() > 0);

  make("reco long --device cpu,cpu -o hits.h5");
  make("reco long --until digis -o digis.h5");
  make("reco digis.h5 -o steps.h5");
  CHECK_SAME_TABLE(open("digis.h5").read<pixel::Digis>(), expected.digis);
  for (const std::string name : {"hits.h5", "steps.h5"}) {
    CHECK_SAME_TABLE(open(name).read<pixel::Hits>(), pixel::Hits(expected));
    CHECK_SAME_TABLE(open(name).read<pixel::Ladders>(), expected.ladders);
    CHECK(std::ranges::equal(column_of(open(name), "module_offsets", "first_hit"), expected.index.modules));
    CHECK(std::ranges::equal(column_of(open(name), "layer_offsets", "first_hit"), expected.index.layers));
    CHECK(std::ranges::equal(column_of(open(name), "phi_offsets", "first_entry"), expected.index.phi_bins));
    CHECK(std::ranges::equal(column_of(open(name), "phi_index", "hit"), expected.index.by_phi));
  }
}

TEST_CASE_METHOD(Tool, "The cmssw rules take their tables from --conditions") {
  const pixel::Conditions conditions = with_error_tables(io::read_pixel_conditions(folder / "samples/pixel"));
  write_with(folder / "tables.h5", conditions);
  const std::string reco = "reco samples/pixel --set pixel.rules=cmssw -o out.h5";
  CHECK_THAT(refusal(reco), ContainsSubstring("the cmssw rules need"));
  CHECK_THAT(refusal(reco + " --conditions samples/tpc.h5"), ContainsSubstring("tpc.h5: has no pixel conditions"));
  write_tables(folder / "short.h5", pixel::ErrorBins{{1}, {1}, {1}});
  CHECK_THAT(refusal(reco + " --conditions short.h5"), ContainsSubstring("short.h5: error_bins has 1 rows"));
  write_tables(folder / "half.h5", conditions.error_bins);
  CHECK_THAT(refusal(reco + " --conditions half.h5"), ContainsSubstring("half.h5: charge_bins has 0 rows"));
  pixel::Conditions broken = conditions;
  set(broken.modules.ape_xx, 3, std::numeric_limits<float>::quiet_NaN());
  write_with(folder / "nan.h5", broken);
  CHECK_THAT(refusal(reco + " --conditions nan.h5"), ContainsSubstring("nan.h5: modules/ape_xx is nan in row 3"));
  copy(folder / "tables.h5", folder / "cut.h5");
  resize_file(folder / "cut.h5", file_size(folder / "cut.h5") / 2);
  CHECK_THAT(refusal(reco + " --conditions cut.h5"), ContainsSubstring("cut.h5: "));

  make(reco + " --conditions tables.h5");
  const io::PixelEvents raw(folder / "samples/pixel");
  make("reco samples/pixel --conditions tables.h5 --until digis -o digis.h5");
  make("reco digis.h5 -o steps.h5");
  CHECK_FALSE(open("steps.h5").has_column("hits", "status")); // The rules stay the standalone's.
  CHECK_SAME_TABLE(open("out.h5").read<pixel::Hits>(),
                   pixel::Hits(find_in(Device::cpu(), raw.events(), conditions, pixel::Rules::cmssw)));
}

TEST_CASE_METHOD(Tool,
                 "A table of counts gives hits under the cmssw rules, and digis outside the detector are reported") {
  pixel::Conditions conditions = two_modules();
  conditions.modules.sigma_x = conditions.modules.sigma_y = {};
  conditions.topology.errors = pixel::Topology::phase2().errors;
  write_with(folder / "in.h5", conditions, pixel::InputDigis{{{}, {1, 1, 0}, {7, 8, 160}, {7, 7, 7}, {1, 0, 9}}});
  const Outcome outcome = run("reco in.h5 -o out.h5");
  CHECK_THAT(outcome.err, ContainsSubstring("left out 1 digi with unusable values: row 2"));
  CHECK(values(open("out.h5").read<pixel::Hits>().charge) == std::vector{3250 + 1750});
  CHECK(open("out.h5").has_column("hits", "status"));

  write_tables(folder / "bare.h5", pixel::InputDigis{{{}, {1}, {7}, {7}, {9}}});
  CHECK_THAT(refusal("reco bare.h5 -o out.h5"), ContainsSubstring("bare.h5: has no table modules"));
  make("reco bare.h5 --conditions in.h5 -o out.h5");
}

TEST_CASE_METHOD(Tool, "Phase-1 counts need Phase-1's gains") {
  const pixel::Conditions conditions = io::read_pixel_conditions(folder / "samples/pixel");
  const io::PixelEvents raw(folder / "samples/pixel");
  write_tables(folder / "counts.h5",
               pixel::InputDigis{pixel::HitFinder(Device::cpu()).unpack(raw.events(), conditions)});
  make("reco samples/pixel -o expected.h5");
  CHECK_THAT(refusal("reco counts.h5 --conditions expected.h5 --set pixel.rules=Standalone -o out.h5"),
             ContainsSubstring("need its gains"));
  make("reco counts.h5 --conditions samples/pixel -o out.h5");
  CHECK_SAME_TABLE(open("out.h5").read<pixel::Hits>(), open("expected.h5").read<pixel::Hits>());
}

} // namespace
} // namespace driftlane::test
