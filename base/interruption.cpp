#include "base/interruption.h"

#include <atomic>
#include <csignal>

#include "base/errors.h"

namespace tunefork {
namespace {

std::atomic<bool> signalled = false;

extern "C" void interrupt(int signal) {
  signalled = true;
  std::signal(signal, SIG_DFL);
}

}  // namespace

void catch_interruptions() {
  std::signal(SIGINT, interrupt);
  std::signal(SIGTERM, interrupt);
}

bool interrupted() { return signalled; }

void stop_if_interrupted() {
  if (signalled) throw CannotJudge("the run was interrupted");
}

}  // namespace tunefork
