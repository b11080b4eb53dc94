#include "app/signals.hpp"

#include "io/files.hpp"

#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace driftlane::app {

void handle_signals() {
  static sem_t has_come;
  static std::atomic<int> ending;
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_DFL); // Python ignores it.

  // A thread that waits for them may take locks, which a handler may not.
  sem_init(&has_come, 0, 0);
  std::thread([] {
    while (sem_wait(&has_come) != 0) {
    }
    io::PendingFile::abandon_all();
    std::signal(ending, SIG_DFL);
    std::raise(ending);
  }).detach();
  const auto wake = [](int number) {
    ending = number;
    sem_post(&has_come);
  };
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, wake) == SIG_IGN) std::signal(number, SIG_IGN); // As under nohup.
  }
}

} // namespace driftlane::app
