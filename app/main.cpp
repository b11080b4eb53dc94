#include "app/commands.hpp"
#include "app/report.hpp"
#include "app/signals.hpp"
#include "io/hdf5.hpp"

#include <cstdio>
#include <exception>
#include <new>

int main(int argc, char** argv) {
  using namespace driftlane::app;
  driftlane::io::skip_hdf5_clean_up_at_exit();
  try {
    handle_signals();
    run_command_line(Words(argv, argv + argc));
    if (std::fflush(stdout) != 0) throw driftlane::Error("the standard output cannot be written");
    return 0;
  } catch (const UsageError& error) {
    warn(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    warn("out of memory");
    return 1;
  } catch (const std::exception& error) {
    warn(error.what());
    return 1;
  }
}
