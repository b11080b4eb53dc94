#include "stages.hpp"
#include "tpc/raw/decode.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

Samples without_voids(Executor& executor, const Samples& samples) {
  const auto kept = compact(executor, samples.size(), [stamps = samples.stamp.view()](Lanes at) {
    return at.load(stamps) != Samples::void_stamp;
  });
  return {take(executor, samples.stamp, kept), take(executor, samples.signal, kept)};
}

class Decoder final : public detail::DecoderEngine {
public:
  explicit Decoder(int device) : executor_(device), pads_(executor_) {}

  tpc::DecodedDigits run(const tpc::Pages& pages) override {
    const Executor::Call call(executor_);
    auto [samples, faults] = decode(executor_, pads_, pages);
    if (faults.size() > 0) samples = without_voids(executor_, samples);
    return {to_digits(executor_, pads_, samples), std::move(faults)};
  }

private:
  Executor executor_;
  PadTables pads_;
};

} // namespace

std::unique_ptr<detail::DecoderEngine> make_decoder(int device) { return std::make_unique<Decoder>(device); }

} // namespace driftlane::DRIFTLANE_BACK_END
