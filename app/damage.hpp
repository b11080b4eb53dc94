#pragma once

#include "app/input.hpp"
#include "app/steps.hpp"

namespace driftlane::app {

/// What a run had to leave out. It keeps only the few items that it will list.
class Damage {
public:
  /// If `pages_must_be_sound`, `add` throws for the first page fault.
  Damage(const Input& input, bool pages_must_be_sound) : input_(input), pages_must_be_sound_(pages_must_be_sound) {}

  /// A part's place must have the rows of all its tables.
  void add(const Part& part);
  /// `frames` are those that have pages.
  void add_gaps_in(const std::set<std::uint32_t>& frames);

  /// On stderr; silent if there is nothing.
  void report() const;

private:
  struct Tally {
    std::size_t count = 0;
    std::vector<std::string> listed;

    /// Counts `n` items, of which `describe(i)` tells.
    template <class Describe> void add(std::size_t n, const Describe& describe);
  };

  void add_page_faults(const tpc::PageFaults& faults, std::uint32_t frame);

  const Input& input_;
  bool pages_must_be_sound_;
  Tally page_faults_, fragment_errors_;
  std::size_t n_error_words_ = 0;
  std::map<std::pair<std::string_view, std::string_view>, Tally> omissions_; // By table and cause.
};

} // namespace driftlane::app
