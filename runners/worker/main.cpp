// tunefork-worker PYTHON LIBPYTHON DRIVERS            serves the rank whose socket is its standard input
// tunefork-worker PYTHON LIBPYTHON DRIVERS JOB TRACE  runs one Job file alone, and writes a Trace file
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/standalone/reaper.h"
#include "runners/worker/child.h"
#include "runners/worker/launcher_variables.h"

namespace tunefork {
namespace {

void forget_launcher() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    for (const char* prefix : launcher_variables) {
      if (text.starts_with(prefix)) names.emplace_back(text.substr(0, text.find('=')));
    }
  }
  for (const std::string& name : names) unsetenv(name.c_str());
}

// The socket at which a job's ranks meet when this worker runs the first of them. It stays open from job to
// job, so nobody races for a port and no rank arrives before it listens.
int open_meeting_point() {
  const bool several_nodes = std::getenv("TUNEFORK_SEVERAL_NODES") != nullptr;
  sockaddr_in address{.sin_family = AF_INET,
                      .sin_addr = {htonl(several_nodes ? INADDR_ANY : INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, generic, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot open a port for the ranks to meet at");
  }
  setenv("TUNEFORK_MEETING_POINT", std::to_string(listener).c_str(), 1);
  return ntohs(address.sin_port);
}

// Not every launcher passes the runner's environment on to other nodes, so the runner sends it. The loader
// reads some of it, and only at a program's start.
void restart_in_runners_environment(char** arguments) {
  constexpr const char* mark = "TUNEFORK_HAS_ENVIRONMENT";
  if (std::getenv(mark) != nullptr) return;
  for (const bool overrides : {true, false}) {
    const std::optional<Message> variables = receive_message(STDIN_FILENO);
    if (!variables) throw std::runtime_error("the runner has gone");
    for (std::size_t i = 1; i + 1 < variables->size(); i += 2)
      setenv((*variables)[i].c_str(), (*variables)[i + 1].c_str(), static_cast<int>(overrides));
  }
  setenv(mark, "1", 1);
  execv(arguments[0], arguments);
  throw std::system_error(errno, std::generic_category(), "cannot start again");
}

// conda's torch finds MKL through the RPATH of the python program, which this one lacks. The loader reads its
// path only at a program's start.
void restart_beside(const std::string& library, char** arguments) {
  const std::string folder = library.substr(0, library.rfind('/'));
  const char* inherited = std::getenv("LD_LIBRARY_PATH");
  const std::string path = inherited == nullptr || *inherited == 0 ? "" : inherited + std::string(":");
  if (folder.empty() || (":" + path).ends_with(":" + folder + ":")) return;
  setenv("LD_LIBRARY_PATH", (path + folder).c_str(), 1);
  execv(arguments[0], arguments);
  throw std::system_error(errno, std::generic_category(), "cannot start again");
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

// A stored job file holds no calls. tunefork, which lies beside this program, adds them.
void translate(const char* job, const MemoryFile& translated) {
  const std::string program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("tunefork");
  const pid_t child = fork();
  if (child == 0) {
    dup2(open(translated.path().c_str(), O_WRONLY), STDOUT_FILENO);
    execl(program.c_str(), program.c_str(), "translate", job, nullptr);
    _exit(127);
  }
  int status = 1;
  waitpid(child, &status, 0);
  if (status != 0) throw std::runtime_error(program + " did not translate " + job);
}

int serve(Interpreter& interpreter) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  start_reaper();
  const int channel = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
  dup2(Descriptor(open("/dev/null", O_RDONLY)).get(), STDIN_FILENO);
  forget_launcher();
  const int port = open_meeting_point();
  const char* gpus = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::string visible = gpus == nullptr ? "" : gpus;

  const MemoryFile greeting;
  if (!interpreter.prepare(greeting.path())) return 1;
  send_message(channel, {"ready", greeting.contents(), host_name(), std::to_string(port), visible});
  while (const auto order = receive_message(channel)) {
    // A "stop" is for a job that has ended by now.
    if (order->at(0) == "run") run_in_child(interpreter, *order, channel);
  }
  return 0;
}

}  // namespace
}  // namespace tunefork

int main(int count, char** arguments) try {
  if (count != 4 && count != 6) {
    std::fputs("usage: tunefork-worker PYTHON LIBPYTHON DRIVERS [JOB TRACE]\n", stderr);
    return 2;
  }
  if (count == 4) tunefork::restart_in_runners_environment(arguments);
  tunefork::restart_beside(arguments[2], arguments);
  tunefork::Interpreter interpreter(arguments[1], arguments[2], arguments[3]);
  // Not exit(): the destructors of the stack's libraries would run without their interpreter.
  if (count == 4) _exit(tunefork::serve(interpreter));
  const tunefork::MemoryFile job;
  tunefork::translate(arguments[4], job);
  if (!interpreter.prepare("/dev/null")) _exit(1);
  interpreter.run(job.path(), arguments[5]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tunefork-worker: %s\n", error.what());
  _exit(1);
}
