#include "app/timing_file.hpp"

#include <nlohmann/json.hpp>

namespace driftlane::app {

void write_timings(const io::PendingFile& file, const Timings& timings) {
  auto object = nlohmann::ordered_json::object();
  for (const StageTotal& stage : timings) object[std::string(stage.table)] = stage.seconds;
  const std::string text = object.dump() + '\n';
  file.write(std::as_bytes(std::span(text)));
}

} // namespace driftlane::app
