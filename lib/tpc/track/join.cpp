#include "tpc/track/join.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

template <class T> void copy_rows(Executor& executor, const Column<T>& from, View<T> to, std::size_t shift) {
  executor.for_each(static_cast<int>(from.size()), [=, values = executor.input(from)](int i) {
    to[i] = values[i];
    if constexpr (std::same_as<T, std::uint32_t>) to[i] += static_cast<T>(shift);
  });
}

/// Moves one column of all the parts into `all`. If it `names_tracks`, those are counted through the parts.
template <class ColumnOf>
void join_column(Executor& executor, std::vector<tpc::FoundTracks>& parts, tpc::FoundTracks& all, bool names_tracks,
                 const ColumnOf& column_of) {
  std::size_t size = 0, first_track = 0;
  for (auto& part : parts) size += column_of(part).size();
  auto to = executor.output(column_of(all), checked_count(size, "rows"));
  for (auto& part : parts) {
    copy_rows(executor, column_of(part), to, first_track);
    to = to + column_of(part).size();
    if (names_tracks) first_track += part.size();
    column_of(part) = {};
  }
}

} // namespace

tpc::FoundTracks joined(Executor& executor, std::vector<tpc::FoundTracks> parts) {
  using Found = tpc::FoundTracks;
  std::erase_if(parts, [](const Found& part) { return part.size() + part.skipped_clusters.size() == 0; });
  if (parts.size() <= 1) return parts.empty() ? Found{} : std::move(parts[0]);
  Found all;
  const auto join_table = [&](const auto& table_of) {
    for_each_column(table_of(all), [&](const auto& info, auto& /*column*/) {
      join_column(executor, parts, all, info.name == "track",
                  [&](Found& part) -> auto& { return table_of(part).*info.member; });
    });
  };
  join_table([](Found& part) -> auto& { return part.clusters; });
  join_table([](Found& part) -> auto& { return part.residuals; });
  join_table([](Found& part) -> auto& { return part.outer; });
  join_table([](Found& part) -> tpc::Tracks& { return part; }); // Last, since the others need the parts' sizes.
  join_column(executor, parts, all, false, [](Found& part) -> auto& { return part.skipped_clusters; });

  const int n_skipped = static_cast<int>(all.skipped_clusters.size());
  auto order = count_to(executor, n_skipped);
  output_rows(
      executor, all.skipped_clusters,
      sort_by(executor, order, 31, [rows = executor.input(all.skipped_clusters)](Int i) { return gather(rows, i); }));
  return all;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
