// tunefork-confine SCRATCH confined|unconfined [WRITABLE]... -- COMMAND...
//
// Runs the command, if confined over a scratch layer. No process of it outlives this one, which SIGTERM ends.
// It writes to SCRATCH/refused why it cannot confine the command, and to SCRATCH/exited once that has
// succeeded.
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fstream>

#include <fcntl.h>
#include "audit/confine/scratch_root.h"

namespace tunefork::confine {
namespace {

namespace fs = std::filesystem;

int status_of(int status) { return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status); }

void write_to(const char* file, const std::string& text) {
  require(std::ofstream(file).write(text.data(), std::ssize(text)).flush() ? 0 : -1,
          std::string("writing ") + file);
}

// For the children of this process.
void make_namespaces() {
  if (unshare(CLONE_NEWPID) == 0) return;
  const std::string user = std::to_string(geteuid());
  const std::string group = std::to_string(getegid());
  require(unshare(CLONE_NEWUSER | CLONE_NEWPID), "making a user namespace");
  write_to("/proc/self/setgroups", "deny");
  write_to("/proc/self/uid_map", user + " " + user + " 1");
  write_to("/proc/self/gid_map", group + " " + group + " 1");
}

// A script that succeeds may have left its training in the background.
int run_and_reap(char** command, int exited) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t first = fork();
  if (first == 0) {
    execvp(command[0], command);
    std::fprintf(stderr, "cannot start %s: %s\n", command[0], std::strerror(errno));
    _exit(127);
  }
  int status = 0;
  for (pid_t ended = 0; (ended = wait(&status)) > 0;) {
    if (ended == first && status != 0) return status_of(status);
    if (ended == first) require(write(exited, "0", 1), "noting the exit");
  }
  return 0;
}

std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", error)) {
    std::string line;
    std::getline(std::ifstream(entry.path() / "stat"), line);
    const std::size_t after_name = line.rfind(") ");
    if (after_name != std::string::npos && std::stoi(line.substr(after_name + 4)) == getpid())
      children.push_back(std::stoi(line));
  }
  return children;
}

// Orphans become this process's children, so each round reaches a generation further.
void kill_descendants() {
  do {
    for (const pid_t child : own_children()) kill(child, SIGKILL);
  } while (wait(nullptr) > 0);
}

int refuse(const fs::path& scratch, const std::exception& error) {
  std::ofstream(scratch / "refused") << error.what();
  return 125;
}

int confine(const fs::path& scratch, bool is_confined, const std::vector<fs::path>& writable,
            char** command) try {
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) sigaddset(&awaited, signal);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  if (is_confined) make_namespaces();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  const pid_t child = fork();
  require(child, "starting a process");
  if (child == 0) try {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      setsid();  // Ctrl-C is for tunefork
      sigprocmask(SIG_SETMASK, &before, nullptr);
      const int exited = open((scratch / "exited").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
      if (is_confined) enter_scratch_root(scratch, writable);
      _exit(run_and_reap(command, exited));
    } catch (const std::exception& error) {
      _exit(refuse(scratch, error));
    }

  int status = SIGKILL;
  while (sigwaitinfo(&awaited, nullptr) == SIGCHLD && waitpid(child, &status, WNOHANG) != child) {
  }
  kill_descendants();
  std::error_code error;
  if (is_confined)
    fs::remove_all(scratch / "layers", error);  // parts of which only this user namespace may open
  return status_of(status);
} catch (const std::exception& error) {
  return refuse(scratch, error);
}

}  // namespace
}  // namespace tunefork::confine

int main(int count, char** arguments) {
  char** const dashes = std::find(arguments, arguments + count, std::string_view("--"));
  if (dashes < arguments + 3 || dashes + 1 >= arguments + count) {
    std::fputs("usage: tunefork-confine SCRATCH confined|unconfined [WRITABLE]... -- COMMAND...\n", stderr);
    return 2;
  }
  return tunefork::confine::confine(arguments[1], arguments[2] != std::string_view("unconfined"),
                                    {arguments + 3, dashes}, dashes + 1);
}
