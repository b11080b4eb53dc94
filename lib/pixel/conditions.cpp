#include <driftlane/pixel/conditions.hpp>

#include <algorithm>
#include <cmath>

namespace driftlane::pixel {
namespace {

void require_rows(std::string_view table, std::size_t n_rows, std::size_t needed, std::size_t n_modules) {
  if (n_rows == needed) return;
  throw InputError(std::string(table) + " has " + std::to_string(n_rows) + " rows, but " + std::to_string(n_modules) +
                   " modules need " + std::to_string(needed));
}

void check_sizes(const Column<std::uint16_t>& sizes, int largest, int per_chip, const std::string& name) {
  const auto is_unfit = [&](int size) { return size > largest || (per_chip > 0 && size % per_chip != 0); };
  if (is_unfit(largest)) throw InputError("the topology's " + name + " is no whole number of chips");
  const auto* const found = std::ranges::find_if(sizes, is_unfit);
  if (found == sizes.end()) return;
  throw InputError("module " + std::to_string(found - sizes.begin()) + " has " + name + " = " + std::to_string(*found) +
                   ", but the topology allows whole chips up to " + std::to_string(largest));
}

void check_rows(std::string_view what, const Column<std::uint16_t>& rows, std::size_t n) {
  const auto* const found = std::ranges::find_if(rows, [n](std::size_t row) { return row >= n; });
  if (found != rows.end())
    throw InputError(std::string(what) + " " + std::to_string(*found) + ", but there are " + std::to_string(n) +
                     ", counted from 0");
}

bool is_present(const Modules& modules, std::size_t module) {
  return modules.n_rows.empty() || modules.n_rows[module] > 0;
}

} // namespace

Topology Topology::phase1() {
  return {.layers = {{96, 224, 352, 512, 112, 112, 112, 112, 112, 112},
                     {2000, 4000, 4000, 4000, 4000, 4000, 4000, 4000, 4000, 4000}},
          .n_rows = module_rows,
          .n_cols = module_columns,
          .rows_per_chip = chip_rows,
          .cols_per_chip = chip_columns,
          .outer_cols_are_big = true,
          .largest_size = 1023,
          .drops_repeats = true,
          .modules_per_ladder = 8,
          .module_length = 6.7F,
          .endcap_correction = 1.5F};
}

Topology Topology::phase2() {
  std::vector<std::uint16_t> n_modules{108, 216, 180, 252};
  for (int side = 0; side < 2; ++side) {
    n_modules.insert(n_modules.end(), 8, 108);
    n_modules.insert(n_modules.end(), 4, 176);
  }
  std::vector<std::int32_t> cuts(n_modules.size(), 4000);
  const auto then = [](std::vector<float> listed, float longer) {
    listed.resize(10, longer);
    return listed;
  };
  return {.layers = {std::move(n_modules), std::move(cuts)},
          .errors = {then({11.5e-4F, 12e-4F, 8.8e-4F}, 3.5e-4F),
                     then({37.5e-4F, 23e-4F, 25e-4F, 25e-4F, 23e-4F, 23e-4F, 21e-4F, 21e-4F, 24e-4F}, 12.5e-4F),
                     then({20e-4F, 20e-4F}, 6e-4F), then({21e-4F}, 18e-4F)},
          .n_rows = 1344,
          .n_cols = 434,
          .modules_per_ladder = 9,
          .module_length = 4.345F};
}

Topology Topology::phase2_split() {
  Topology topology = phase2();
  std::vector<std::uint16_t> n_modules(topology.layers.n_modules.begin(), topology.layers.n_modules.end());
  n_modules.front() *= 2;
  topology.layers.n_modules = std::move(n_modules);
  return topology;
}

void use_run3_constants(Conditions& conditions) {
  Gains& gains = conditions.gains;
  gains.electrons_per_vcal = gains.layer1_electrons_per_vcal = 1;
  gains.offset = gains.layer1_offset = 0;
  Layers& layers = conditions.topology.layers;
  layers.charge_cut = std::vector<std::int32_t>(layers.size(), 4000);
}

void check_conditions(const Conditions& conditions) {
  const Topology& topology = conditions.topology;
  const Modules& modules = conditions.modules;
  const auto check_shapes = [](const auto&... table) { (check_shape(table), ...); };
  check_shapes(conditions.cabling, conditions.gains, topology.layers, topology.errors, modules, conditions.error_bins,
               conditions.charge_bins, conditions.ladders, conditions.dead_modules, conditions.layer_pairs);
  check_settings(topology);
  check_settings(conditions.uniform_gain);
  check_settings(conditions.material);
  if (is_stated(conditions.bz_tesla) && std::abs(conditions.bz_tesla) > 10)
    throw InputError("the field is " + std::to_string(conditions.bz_tesla) + ", but must be in tesla; CMS's is 3.8");

  const std::size_t n = modules.size();
  const auto in_layers = topology.layers.total_modules();
  if (n == 0 || n >= no_module || n != in_layers) {
    throw InputError("the conditions have " + std::to_string(n) + " modules and their layers " +
                     std::to_string(in_layers) + "; both must be one number from 1 to 9998");
  }
  check_rows("dead_modules names module", conditions.dead_modules.module, n);
  const LayerPairs& pairs = conditions.layer_pairs;
  for (const auto& column : {pairs.inner, pairs.outer})
    check_rows("layer_pairs names layer", column, topology.layers.size());
  if (!std::ranges::equal(pairs.inner, pairs.outer, std::not_equal_to{}))
    throw InputError("layer_pairs pairs a layer with itself");
  check_sizes(modules.n_rows, topology.n_rows, topology.rows_per_chip, "n_rows");
  check_sizes(modules.n_cols, topology.n_cols, topology.cols_per_chip, "n_cols");
  if (modules.sigma_x.size() != modules.sigma_y.size())
    throw InputError("modules need both sigma_x and sigma_y, or neither");
  if (conditions.error_bins.size() + conditions.charge_bins.size() == 0) return;
  require_rows(ErrorBins::name, conditions.error_bins.size(), n * ErrorBins::per_module, n);
  require_rows(ChargeBins::name, conditions.charge_bins.size(), n * ChargeBins::per_module, n);
  if (modules.sx2.empty() || modules.sy1.empty() || modules.sy2.empty())
    throw InputError("with error_bins, modules need the columns sx2, sy1 and sy2");
}

void derive_average_geometry(Conditions& conditions) {
  check_conditions(conditions);
  const Topology& topology = conditions.topology;
  const Modules& modules = conditions.modules;
  std::size_t n_barrel = 0; // Whole layers, since an absent module says nothing of itself.
  for (std::size_t first = 0; const std::size_t n : topology.layers.n_modules) {
    const std::span are_barrel(modules.is_barrel.data() + std::exchange(first, first + n), n);
    if (std::ranges::any_of(are_barrel, std::identity{})) n_barrel = first;
  }
  const float overhang = topology.module_length / 2 - 0.2F; // The rim holds no pixels.
  std::vector<float> x, y, z, r, min_z, max_z;
  for (std::size_t first = 0; first < n_barrel; first += topology.modules_per_ladder) {
    std::vector<Vector3> centres;
    for (std::size_t i = first; i < std::min(first + topology.modules_per_ladder, n_barrel); ++i) {
      if (is_present(modules, i)) centres.push_back(modules.centre[i]);
    }
    if (centres.empty()) centres.emplace_back();
    const auto mean = [&](auto value) {
      return static_cast<float>(std::transform_reduce(centres.begin(), centres.end(), 0.0, std::plus{}, value) /
                                static_cast<double>(centres.size()));
    };
    const auto z_of = [](const Vector3& centre) { return centre[2]; };
    x.push_back(mean([](const Vector3& centre) { return centre[0]; }));
    y.push_back(mean([](const Vector3& centre) { return centre[1]; }));
    z.push_back(mean(z_of));
    r.push_back(mean([](const Vector3& centre) { return std::sqrt(centre[0] * centre[0] + centre[1] * centre[1]); }));
    min_z.push_back(z_of(std::ranges::min(centres, {}, z_of)) - overhang);
    max_z.push_back(z_of(std::ranges::max(centres, {}, z_of)) + overhang);
  }
  conditions.ladders = {std::move(x), std::move(y), std::move(z), std::move(r), std::move(min_z), std::move(max_z)};

  float forward = 0, backward = 0;
  for (std::size_t i = n_barrel; i < modules.size(); ++i) {
    if (!is_present(modules, i) || modules.layer[i] != 1) continue;
    forward = std::max(forward, modules.centre[i][2] - topology.endcap_correction);
    backward = std::min(backward, modules.centre[i][2] + topology.endcap_correction);
  }
  conditions.endcaps = {{forward, backward}};
}

} // namespace driftlane::pixel
