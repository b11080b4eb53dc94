#include "app/signals.hpp"

#include "io/files.hpp"

#include <csignal>
#include <thread>

namespace driftlane::app {

void handle_signals() {
  std::signal(SIGXFSZ, SIG_IGN);

  sigset_t endings;
  sigemptyset(&endings);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited{};
    sigaction(number, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaddset(&endings, number); // As under nohup.
  }
  // A thread that waits for them may take locks, which a handler may not.
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  std::thread([endings] {
    int number = 0;
    sigwait(&endings, &number);
    io::PendingFile::abandon_all();
    pthread_sigmask(SIG_UNBLOCK, &endings, nullptr);
    std::raise(number);
  }).detach();
}

} // namespace driftlane::app
