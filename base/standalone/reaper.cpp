#include "base/standalone/reaper.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <set>
#include <utility>

namespace tunefork {
namespace {

struct Notice {
  pid_t target;
  int admitted;
};

int to_reaper = -1;
pid_t reaper = 0;

void notify(const Notice& notice) { send(to_reaper, &notice, sizeof notice, MSG_NOSIGNAL); }

[[noreturn]] void keep_watch(int notices) {
  setsid();  // out of reach of a signal to the whole group
  prctl(PR_SET_NAME, "reaper");
  // Whoever reads the program's output waits for the last writer.
  const int nowhere = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);

  std::set<pid_t> wards;
  for (Notice notice{}; read(notices, &notice, sizeof notice) > 0;) {
    if (notice.admitted != 0) {
      wards.insert(notice.target);
    } else {
      wards.erase(notice.target);
    }
  }
  // Launchers and installers end their own children if they are given the time.
  for (const pid_t target : wards) kill(target, target < 0 ? SIGKILL : SIGTERM);
  for (int naps = 0; naps < 100 && !wards.empty(); ++naps) {
    usleep(20'000);
    std::erase_if(wards, [](pid_t target) { return kill(target, 0) != 0; });
  }
  for (const pid_t target : wards) kill(target, SIGKILL);
  _exit(0);
}

}  // namespace

void start_reaper() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  reaper = fork();
  close(ends[reaper == 0 ? 1 : 0]);
  if (reaper == 0) keep_watch(ends[0]);
  to_reaper = ends[1];
  // A child that kept the socket open would keep the reaper waiting for it.
  pthread_atfork(nullptr, nullptr, [] { close(std::exchange(to_reaper, -1)); });
  std::atexit([] {
    if (close(std::exchange(to_reaper, -1)) == 0 && reaper > 0) waitpid(reaper, nullptr, 0);
  });
}

Ward::Ward(pid_t target) : target_(target) { notify({target, 1}); }

Ward::~Ward() { notify({target_, 0}); }

}  // namespace tunefork
