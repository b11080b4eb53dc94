#include "io/pixel_readout_tables.hpp"

#include <fmt/format.h>

#include <set>

namespace driftlane::io {
namespace {

/// The whole of a column, whose values must be from `low` to below `end`.
Column<std::uint32_t> read_within(const TableReader& file, std::string_view table, std::string_view column,
                                  std::size_t low, std::size_t end) {
  file.require_column(table, column);
  auto values = file.read<std::uint32_t>(table, column, {0, file.table_rows(table)});
  const auto* const bad = std::ranges::find_if(values, [=](std::size_t value) { return value < low || value >= end; });
  if (bad == values.end()) return values;
  throw FileError(file.path(), fmt::format("{} is {} in row {}, but must be from {} to {}", column_path(table, column),
                                           *bad, bad - values.begin(), low, end - 1));
}

bool has_with_modules(const TableReader& file, std::string_view table, const pixel::Conditions& conditions) {
  if (file.has_table(table) && conditions.modules.size() == 0)
    throw FileError(file.path(), fmt::format("its {} needs the table modules, in this file or an earlier one", table));
  return file.has_table(table);
}

[[noreturn]] void refuse_repeat(const TableReader& file, std::string_view table, std::size_t row) {
  throw FileError(file.path(), fmt::format("{} row {} repeats an earlier one", table, row));
}

} // namespace

void read_cabling(const TableReader& file, pixel::Conditions& conditions) {
  constexpr std::string_view table = pixel::Cabling::name;
  constexpr std::size_t most_feds = 256, chips_per_module = 16,
                        slots_per_fed = std::size_t{pixel::links_per_fed} * pixel::rocs_per_link;
  if (!has_with_modules(file, table, conditions)) return;
  const pixel::Modules& modules = conditions.modules;
  if (modules.raw_id.empty())
    throw FileError(file.path(), "its cabling needs modules/raw_id, which tells how the chips are turned");
  const auto within = [&](std::string_view column, std::size_t low, std::size_t n) {
    return read_within(file, table, column, low, low + n);
  };
  const auto fed = within("fed", pixel::first_fed, most_feds), link = within("link", 1, pixel::links_per_fed),
             roc = within("roc", 1, pixel::rocs_per_link);
  const auto module = within("module", 0, modules.size()), chip = within("chip", 0, chips_per_module);
  const auto is_bad =
      file.has_column(table, "is_bad") ? within("is_bad", 0, 2) : Column(std::vector<std::uint32_t>(fed.size()));

  const std::set feds(fed.begin(), fed.end());
  const std::size_t n_slots = feds.empty() ? 0 : (*feds.rbegin() - pixel::first_fed + 1) * slots_per_fed + 1;
  std::vector<std::uint32_t> links(n_slots, pixel::no_module), rocs = links, raw_ids = links, chips = links,
                                                               numbers = links;
  std::vector<std::uint8_t> are_bad(n_slots, 1);
  std::size_t highest = 0;
  for (std::size_t row = 0; row < fed.size(); ++row) {
    const std::size_t slot =
        (fed[row] - pixel::first_fed) * slots_per_fed + std::size_t{link[row] - 1} * pixel::rocs_per_link + roc[row];
    if (numbers[slot] != pixel::no_module) refuse_repeat(file, table, row);
    links[slot] = link[row], rocs[slot] = roc[row], chips[slot] = chip[row], numbers[slot] = module[row];
    raw_ids[slot] = modules.raw_id[module[row]];
    are_bad[slot] = is_bad[row];
    highest = std::max(highest, slot);
  }
  conditions.feds.assign(feds.begin(), feds.end());
  conditions.cabling = {std::move(links),
                        std::move(rocs),
                        std::move(raw_ids),
                        std::move(chips),
                        std::move(numbers),
                        std::move(are_bad),
                        std::vector<std::uint8_t>(n_slots),
                        static_cast<std::uint32_t>(highest)};
}

void read_gains(const TableReader& file, pixel::Conditions& conditions) {
  constexpr std::string_view table = pixel::Gains::name, scales = "gain_scales";
  if (!has_with_modules(file, table, conditions)) return;
  const std::size_t n_modules = conditions.modules.size(), n_columns = conditions.topology.n_cols,
                    n_rows = conditions.topology.n_rows;
  const std::size_t n = file.table_rows(table), n_blocks = n / (n_modules * n_columns);
  if (n_blocks == 0 || n != n_modules * n_columns * n_blocks || n_rows % n_blocks != 0) {
    throw FileError(
        file.path(),
        fmt::format("gains has {} rows, but needs one for each block of rows in each of the {} columns of {} modules",
                    n, n_columns, n_modules));
  }
  const auto module = read_within(file, table, "module", 0, n_modules),
             column = read_within(file, table, "col", 0, n_columns);
  const auto block = read_within(file, table, "block", 0, n_blocks);
  const auto gain = read_within(file, table, "gain_code", 0, 256),
             pedestal = read_within(file, table, "pedestal_code", 0, 256);
  std::vector<std::uint8_t> codes(2 * n);
  std::vector<bool> is_taken(n);
  for (std::size_t row = 0; row < n; ++row) {
    const std::size_t place = (module[row] * n_columns + column[row]) * n_blocks + block[row];
    if (is_taken[place]) refuse_repeat(file, table, row);
    is_taken[place] = true;
    codes[2 * place] = gain[row], codes[2 * place + 1] = pedestal[row];
  }
  std::vector<std::uint32_t> begin(n_modules), end(n_modules);
  for (std::size_t i = 0; i < n_modules; ++i) begin[i] = 2 * n / n_modules * i, end[i] = 2 * n / n_modules * (i + 1);
  const auto scale = [&](std::string_view name) {
    file.require_column(scales, name);
    const auto values = file.read<float>(scales, name, {0, file.table_rows(scales)});
    if (values.size() != 1 || !std::isfinite(values[0]))
      throw FileError(file.path(), column_path(scales, name) + " must be one finite number");
    return values[0];
  };
  conditions.gains = {.begin = std::move(begin),
                      .end = std::move(end),
                      .n_columns = std::vector(n_modules, static_cast<std::int32_t>(n_columns)),
                      .codes = std::move(codes),
                      .gain_min = scale("gain_min"),
                      .gain_step = scale("gain_step"),
                      .pedestal_min = scale("pedestal_min"),
                      .pedestal_step = scale("pedestal_step"),
                      .rows_per_block = static_cast<std::uint32_t>(n_rows / n_blocks)};
}

} // namespace driftlane::io
