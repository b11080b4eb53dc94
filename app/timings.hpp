#pragma once

#include "app/report.hpp"
#include "io/files.hpp"

#include <mutex>
#include <vector>

namespace driftlane::app {

/// What each stage has made and the time that it took, summed over the parts. Several threads may add to it at once.
class Timings {
public:
  void add(std::string_view table, std::size_t rows, double seconds);

  /// The summary's line for each stage, in the order in which they ran.
  void print() const;
  /// As one JSON object.
  void write(const io::PendingFile& file) const;

private:
  struct Total {
    std::string_view table;
    std::size_t rows = 0;
    double seconds = 0;
  };

  std::mutex mutex_;
  std::vector<Total> totals_;
};

} // namespace driftlane::app
