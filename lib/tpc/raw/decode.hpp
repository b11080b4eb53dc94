#pragma once

#include "tpc/samples.hpp"

#include <driftlane/tpc/pages.hpp>

namespace driftlane::DRIFTLANE_BACK_END {

struct DecodedPages {
  Samples samples; ///< With void ones only if there are faults.
  tpc::PageFaults faults;
};

DecodedPages decode(Executor& executor, const PadTables& pads, const tpc::Pages& pages);

} // namespace driftlane::DRIFTLANE_BACK_END
