#pragma once

#include "tpc/readout/page_index.hpp"
#include "tpc/readout/samples.hpp"

#include <driftlane/tpc/pages.hpp>

namespace driftlane::DRIFTLANE_BACK_END::readout {

/// The pages of a frame, to be decoded in portions. Different portions may be decoded at the same time.
class PagePortions {
public:
  PagePortions(Executor& executor, const tpc::Pages& pages, zs::PageIndex& index);

  /// Their elements are pages.
  [[nodiscard]] const std::vector<Portion>& portions() const { return portions_; }

  /// As the pages' headers claim.
  [[nodiscard]] std::size_t n_samples() const { return samples_before_.back(); }

  /// It has void samples where a page is damaged.
  [[nodiscard]] Samples decode(Executor& executor, const PadTables& pads, const Portion& portion);

  /// Fills the portion's rows of a table of `n_samples()` digits. Where a page is damaged, their sector is 36.
  void decode(Executor& executor, const PadTables& pads, const Portion& portion, const DigitViews<>& table);

  /// Once every portion is decoded.
  [[nodiscard]] tpc::PageFaults faults() const;
  [[nodiscard]] const tpc::Triggers& triggers() const { return index_->triggers; }

private:
  template <class Sink>
  void decode_to(const Sink& sink, Executor& executor, const PadTables& pads, const Portion& portion);

  const zs::PageIndex* index_;
  std::vector<View<const std::uint8_t>> buffers_;
  std::vector<std::size_t> samples_before_{0};
  std::vector<Portion> portions_;
  std::vector<tpc::PageFault> verdicts_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::readout
