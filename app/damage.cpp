#include "app/damage.hpp"

#include "app/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace driftlane::app {
namespace {

constexpr std::size_t most_listed = 5;

std::size_t first_row_of(std::string_view table, const Part& part) {
  const auto found = part.place.rows.find(table);
  return found == part.place.rows.end() ? 0 : found->second.first;
}

} // namespace

template <class Describe> void Damage::Tally::add(std::size_t n, const Describe& describe) {
  for (std::size_t i = 0; i < n && listed.size() < most_listed; ++i) listed.push_back(describe(i));
  count += n;
}

void Damage::add_page_faults(const tpc::PageFaults& faults, std::uint32_t frame) {
  // Missing links come last, and get one line together.
  const auto n_links = static_cast<std::size_t>(std::ranges::count(faults.cause, tpc::PageFault::missing_link));
  const std::size_t n_pages = faults.size() - n_links;
  page_faults_.add(n_pages, [&](std::size_t row) {
    return fmt::format("{}: {} at offset {}, CRU {}: {}", input_.options.inputs[faults.buffer[row]].string(),
                       faults.cause[row] == tpc::PageFault::missing_page ? "page" : "damaged page", faults.offset[row],
                       faults.cru[row], tpc::describe(faults.cause[row]));
  });
  page_faults_.add(n_links > 0 ? 1 : 0, [&](std::size_t /*only*/) {
    return fmt::format("{}: frame {} has no page from {} of the {} links; the first is of CRU {}", input_.name(), frame,
                       n_links, tpc::n_links, faults.cru[n_pages]);
  });
  if (pages_must_be_sound_) throw Error(page_faults_.listed.front());
}

void Damage::add_gaps_in(const std::set<std::uint32_t>& frames) {
  for (std::uint32_t before = *frames.begin(); const std::uint32_t frame : frames) {
    page_faults_.add(frame - before > 1 ? 1 : 0, [&](std::size_t /*only*/) {
      return fmt::format("{}: has no page between frames {} and {}", input_.name(), before, frame);
    });
    before = frame;
  }
  if (pages_must_be_sound_ && page_faults_.count > 0) throw Error(page_faults_.listed.front());
}

void Damage::add(const Part& part) {
  for (const io::AnyTable& table : part.outputs) {
    if (table.name == tpc::PageFaults::name && input_.raw_kind == raw_pages)
      add_page_faults(io::typed<tpc::PageFaults>(table), part.place.number.value_or(0));
    if (table.name == pixel::Errors::name) n_error_words_ += table.size();
    if (table.name != pixel::FragmentErrors::name) continue;
    const auto faults = io::typed<pixel::FragmentErrors>(table);
    fragment_errors_.add(faults.size(), [&](std::size_t row) {
      return fmt::format("{}: {} the fragment of FED {} in event {}, which has error {}", input_.name(),
                         faults.is_dropped[row] != 0 ? "dropped" : "kept", pixel::first_fed + faults.fed[row],
                         first_row_of(io::events_table, part) + faults.event[row], faults.type[row]);
    });
  }
  std::set<std::pair<std::string_view, std::string_view>> seen; // Later steps leave out the same rows again.
  for (const Omission& omission : part.omissions) {
    const bool are_points = omission.table == tpc::Clusters::name && part.place.rows.contains(tpc::Points::name);
    const std::pair key{are_points ? tpc::Points::name : omission.table, omission.why};
    if (omission.count == 0 || !seen.insert(key).second) continue;
    Tally& tally = omissions_[key];
    tally.add(omission.rows.size(),
              [&](std::size_t i) { return fmt::to_string(first_row_of(omission.table, part) + omission.rows[i]); });
    tally.count += omission.count - omission.rows.size();
  }
}

void Damage::report() const {
  const auto list = [](const Tally& tally, std::string_view table) {
    for (const std::string& line : tally.listed) warn(line);
    if (tally.count > most_listed) warn(fmt::format("and {} more; see the table {}", tally.count - most_listed, table));
  };
  list(page_faults_, tpc::PageFaults::name);
  list(fragment_errors_, pixel::FragmentErrors::name);
  if (n_error_words_ > 0)
    warn(fmt::format("{}: {}; see the table {}", input_.name(), counted(n_error_words_, "error word"),
                     pixel::Errors::name));
  for (const auto& [key, tally] : omissions_) {
    const auto [table, why] = key;
    const std::string rows = fmt::format(": {} {}{}", tally.count == 1 ? "row" : "rows", fmt::join(tally.listed, ", "),
                                         tally.count > most_listed ? ", ..." : "");
    warn(fmt::format("{}: left out {} {}{}", input_.name(), counted(tally.count, table.substr(0, table.size() - 1)),
                     why, tally.listed.empty() ? "" : rows));
  }
}

} // namespace driftlane::app
