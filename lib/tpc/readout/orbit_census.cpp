#include <driftlane/tpc/pages.hpp>

#include <algorithm>
#include <utility>

namespace driftlane::tpc {

void OrbitCensus::add(const PageHeader& page) {
  Count& count = counts_[page.orbit];
  count.links.set(page.link);
  ++count.n_pages;
}

bool OrbitCensus::is_lone(std::uint32_t orbit) const {
  const auto entry = counts_.find(orbit);
  const std::uint32_t before = std::prev(entry == counts_.begin() ? counts_.end() : entry)->first;
  const std::uint32_t after = (std::next(entry) == counts_.end() ? counts_.begin() : std::next(entry))->first;
  return entry->second.n_pages == 1 && orbit - before > frame_length_ && after - orbit > frame_length_;
}

std::set<std::uint32_t> OrbitCensus::lone_orbits() const {
  std::set<std::uint32_t> lone;
  for (const auto& [orbit, count] : counts_) {
    if (is_lone(orbit)) lone.insert(orbit);
  }
  if (lone.size() == counts_.size()) lone.clear();
  return lone;
}

std::uint32_t OrbitCensus::first_orbit() const {
  std::size_t most_links = 0;
  for (const auto& [orbit, count] : counts_) most_links = std::max(most_links, count.links.count());
  // Every link opens a frame with a page, while a fault hits one link, or one CRU's two.
  const std::size_t quorum = most_links < 4 ? 1 : 2 + most_links / 100;
  const std::set<std::uint32_t> lone = lone_orbits();
  std::vector<std::uint32_t> trusted;
  for (const auto& [orbit, count] : counts_) {
    if (count.links.count() >= quorum && !lone.contains(orbit)) trusted.push_back(orbit);
  }
  if (trusted.empty()) return 0;

  // The counter wraps, so orbits lie on a circle, and the earliest is the one after the widest gap.
  std::uint32_t earliest = trusted.front(), widest_gap = 0;
  for (std::uint32_t before = trusted.back(); const std::uint32_t orbit : trusted) {
    if (const std::uint32_t gap = orbit - std::exchange(before, orbit); gap > widest_gap) {
      widest_gap = gap;
      earliest = orbit;
    }
  }
  return earliest;
}

} // namespace driftlane::tpc
