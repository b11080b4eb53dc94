#include "app/timings.hpp"

#include <nlohmann/json.hpp>

namespace driftlane::app {

void Timings::add(std::string_view table, std::size_t rows, double seconds) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(totals_, table, &Total::table);
  Total& total = found != totals_.end() ? *found : totals_.emplace_back(Total{table});
  total.rows += rows;
  total.seconds += seconds;
}

void Timings::print() const {
  for (const Total& stage : totals_) print_stage(stage.table, stage.rows, stage.seconds);
}

void Timings::write(const io::PendingFile& file) const {
  auto object = nlohmann::ordered_json::object();
  for (const Total& stage : totals_) object[std::string(stage.table)] = stage.seconds;
  const std::string text = object.dump() + '\n';
  file.write(std::as_bytes(std::span(text)));
}

} // namespace driftlane::app
