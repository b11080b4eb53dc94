#pragma once

namespace driftlane::app {

/// From now on SIGINT, SIGTERM and SIGHUP remove the unfinished outputs before they end the program, and a limit on
/// file sizes fails a write as a full disk does.
void handle_signals();

} // namespace driftlane::app
