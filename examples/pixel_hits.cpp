// From pixel digis to hits, in a detector of one's own: a single sensor, 5 cm from the beam.

#include <driftlane/driftlane.hpp>

#include <cstdio>

namespace dl = driftlane;

int main() try {
  using dl::pixel::Vector2, dl::pixel::Vector3;
  dl::pixel::Conditions conditions{.uniform_gain = {.electrons_per_count = 100, .mode = -1},
                                   .topology = {.layers = {.n_modules = {1}, .charge_cut = {500}},
                                                .errors = {{0.002F}, {0.003F}, {0}, {0}},
                                                .n_rows = 200,
                                                .n_cols = 100},
                                   .modules = {.is_barrel = {1},
                                               .layer = {1},
                                               .shift = {Vector2{}},
                                               .charge_width = {Vector2{}},
                                               .origin = {Vector3{0, 0, -5}},
                                               .centre = {Vector3{5, 0, 0}},
                                               .u = {Vector3{0, 1, 0}},
                                               .v = {Vector3{0, 0, 1}}},
                                   .pitch_x = 0.005F,
                                   .pitch_y = 0.01F};
  dl::pixel::derive_average_geometry(conditions);

  // A column can view memory that the caller keeps.
  const std::vector<std::uint16_t> module{0, 0, 0}, row{119, 120, 30}, col{59, 60, 7}, adc{60, 60, 2};
  using Words = dl::Column<std::uint16_t>;
  const dl::pixel::Digis digis{
      .module = Words::view(module), .row = Words::view(row), .col = Words::view(col), .adc = Words::view(adc)};

  dl::pixel::HitFinder find{dl::Device::cpu(), {.rules = dl::pixel::Rules::cmssw}};
  const auto hits = find.build_hits(find.cluster(find.calibrate(digis, conditions), conditions), conditions);

  for (std::size_t i = 0; i < hits.size(); ++i) {
    std::printf("%d electrons at (%.2f, %.2f, %.2f) cm\n", hits.charge[i], hits.x[i], hits.y[i], hits.z[i]);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
