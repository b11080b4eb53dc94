#include "core/engine.hpp"
#include "tpc/readout/decode.hpp"

#include <driftlane/tpc/pages.hpp>

namespace driftlane::DRIFTLANE_BACK_END::readout {
namespace {

void remove_voids(Executor& executor, tpc::Digits& digits) {
  const auto kept =
      compact(executor, static_cast<int>(digits.size()),
              [sectors = executor.input(digits.sector)](Lanes at) { return at.load(sectors) < tpc::n_sectors; });
  for_each_column(digits, [&](const auto& /*info*/, auto& column) {
    const auto all = column;
    executor.for_lanes(kept.size(),
                       [kept = kept.view(), from = executor.input(all), to = executor.output(column, kept.size())](
                           Lanes at) { at.store(to, gather(from, at.load(kept))); });
  });
}

class Decoder final : public EngineOf<tpc::Decoder> {
public:
  Decoder(const DeviceContext& device, NoSettings /*settings*/) : executor_(device), pads_(executor_) {}

  tpc::DecodedDigits run(const tpc::Pages& pages) override {
    const Executor::Call call(executor_);
    PagePortions source(executor_, pages, index_);
    tpc::DecodedDigits digits;
    const auto out = [&, n = checked_count(source.n_samples(), "digits")](auto& column) {
      return executor_.output(column, n);
    };
    const DigitViews<> table{out(digits.sector), out(digits.row), out(digits.pad), out(digits.time), out(digits.adc)};
    executor_.for_portions(source.portions().size(), [&](Executor& executor, int number) {
      source.decode(executor, pads_, source.portions()[number], table);
    });
    digits.faults = source.faults();
    digits.triggers = source.triggers();
    if (digits.faults.size() > 0) remove_voids(executor_, digits);
    return digits;
  }

private:
  Executor executor_;
  PadTables pads_;
  zs::PageIndex index_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::readout

DRIFTLANE_ENGINE(tpc::Decoder, readout::Decoder)
