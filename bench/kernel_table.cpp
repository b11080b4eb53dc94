#include "kernel_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <vector>

namespace driftlane::bench {
namespace {

using Cost = lib::Traffic::KernelCost;

/// The kernel's struct, or the function that holds its lambda: the first name in its type that is no namespace and no
/// part of a launch. A mangled name is its length and then its letters, and `S` or `T` begin references to earlier
/// ones.
std::string short_name(const std::string& type) {
  static const std::regex number("[ST][0-9A-Z]*_|L[a-z][0-9]+E|([0-9]+)");
  static const std::regex passed_over("driftlane|offload|BackEnd|Executor|_GLOBAL__N_1|tracking|clustering|readout|"
                                      "for_[a-z]+|(run|make)_jobs|fit_chains");
  std::smatch found;
  for (auto rest = type.begin(); std::regex_search(rest, type.end(), found, number);) {
    rest = found[0].second;
    if (!found[1].matched) continue;
    const std::string name = type.substr(rest - type.begin(), std::stoul(found[1]));
    if (!std::regex_match(name, passed_over)) return name;
    rest += std::ssize(name);
  }
  return type;
}

} // namespace

void print_kernels(const lib::Traffic& traffic) {
  constexpr std::size_t most_rows = 30;
  std::map<std::string, Cost> by_name;
  Cost total;
  for (const auto& [type, cost] : traffic.kernels) {
    for (Cost* const sum : {&by_name[short_name(std::string(type))], &total}) {
      sum->launches += cost.launches;
      sum->time += cost.time;
    }
  }
  std::vector<std::pair<std::string, Cost>> rows(by_name.begin(), by_name.end());
  std::ranges::sort(rows, std::greater{}, [](const auto& row) { return row.second.time; });
  rows.resize(std::min(rows.size(), most_rows));
  rows.emplace_back("all", total);

  fmt::print("\n| kernel | launches | ms | % |\n|---|---|---|---|\n");
  for (const auto& [name, cost] : rows) {
    fmt::print("| {} | {} | {:.2f} | {:.1f} |\n", name, cost.launches, 1e-6 * cost.time.count(),
               100.0 * cost.time.count() / total.time.count());
  }
}

} // namespace driftlane::bench
