#include "pixel/calibration.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixels {
namespace {

constexpr std::size_t phase1_modules = 1856;

Buffer<GainBlocks> locate_gains(Executor& executor, const pixel::Conditions& conditions) {
  const pixel::Gains& gains = conditions.gains;
  const pixel::Topology& topology = conditions.topology;
  if (gains.rows_per_block == 0 || std::cmp_greater(gains.rows_per_block, topology.n_rows))
    throw InputError("gains: rows per block must be from 1 to " + std::to_string(topology.n_rows));
  const int n_modules = static_cast<int>(conditions.modules.size());
  auto blocks = executor.allocate<GainBlocks>(n_modules);
  executor.for_lanes(n_modules, [begins = executor.condition(gains.begin), ends = executor.condition(gains.end),
                                 n_columns = executor.condition(gains.n_columns), n = static_cast<int>(gains.size()),
                                 n_codes = checked_count(gains.codes.size(), "gain codes"),
                                 rows = OptionalInput(executor, conditions.modules.n_rows, topology.n_rows),
                                 needed_columns = OptionalInput(executor, conditions.modules.n_cols, topology.n_cols),
                                 rows_per_block = static_cast<int>(gains.rows_per_block),
                                 to = blocks.view()](Lanes at) {
    const Mask is_listed = at.index() < n;
    const Int begin = gather(begins, at.index(), is_listed), end = gather(ends, at.index(), is_listed);
    const Int columns = gather(n_columns, at.index(), is_listed);
    const Int stride = to_int(to_float(end - begin) / to_float(columns));
    const Mask is_sound = is_listed && begin >= 0 && end >= begin && end <= n_codes && end - begin < 1 << 19 &&
                          !has_bits(begin | stride, 1) && columns >= needed_columns.load(at) &&
                          (stride >> 1) * rows_per_block >= rows.load(at);
    scatter(to, at.index(), {select(is_sound, begin >> 1, -1), stride >> 1}, at.active());
  });
  return blocks;
}

} // namespace

Calibration::Calibration(Executor& executor, const pixel::Conditions& conditions, pixel::Rules rules)
    : first_incomplete_(executor.filled(1, pixel::no_module)) {
  const pixel::Gains& gains = conditions.gains;
  if (gains.size() == 0) {
    if (conditions.uniform_gain == pixel::UniformGain{} &&
        conditions.topology.layers.total_modules() == phase1_modules) {
      throw InputError(
          "counts from the Phase-1 detector need its gains, and the conditions have only Phase-2's uniform gain; "
          "take the conditions from a pixel folder");
    }
    kernel_ = {.is_uniform = true, .uniform = conditions.uniform_gain};
    return;
  }
  if (reinterpret_cast<std::uintptr_t>(gains.codes.data()) % 2 != 0)
    throw InputError("gains: the codes must begin at an even address");
  blocks_ = locate_gains(executor, conditions);
  kernel_ = {.blocks = blocks_.view(),
             .codes = executor.condition(
                 std::span(reinterpret_cast<const std::uint16_t*>(gains.codes.data()), gains.codes.size() / 2)),
             .gain_min = gains.gain_min,
             .gain_step = gains.gain_step,
             .pedestal_min = gains.pedestal_min,
             .pedestal_step = gains.pedestal_step,
             .blocks_per_row = 1 / static_cast<float>(gains.rows_per_block),
             .dead_code = static_cast<int>(gains.dead_code),
             .noisy_code = static_cast<int>(gains.noisy_code),
             .layer1_end = conditions.topology.layers.n_modules[0],
             .factor = gains.electrons_per_vcal,
             .offset = gains.offset,
             .layer1_factor = gains.layer1_electrons_per_vcal,
             .layer1_offset = gains.layer1_offset,
             .saturates = rules == pixel::Rules::cmssw,
             .first_incomplete = first_incomplete_.view()};
}

void Calibration::check(const Executor& executor) const {
  if (const int module = executor.read(first_incomplete_.view()); module != int{pixel::no_module})
    throw InputError("gains: module " + std::to_string(module) + " has pixels, but its codes are incomplete");
}

void Calibration::apply(Executor& executor, const Pixels& pixels) const {
  const Chunks chunks(pixels.size(), CalibratePixels::chunk);
  executor.for_warps(chunks.count(), [chunks, calibrate = kernel_, all = pixels.views()](const Warp& warp, int chunk) {
    calibrate(warp, all, chunks.begin(chunk), chunks.end(chunk));
  });
  check(executor);
}

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
