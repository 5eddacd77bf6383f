#include "runners/worker/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <sstream>
#include <system_error>

#include "base/standalone/reaper.h"

namespace tunefork {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t log_bytes = 1 << 16;
constexpr std::streamsize part_bytes = 1 << 20;
constexpr auto time_to_dump_stacks = std::chrono::milliseconds(500);

// Adds what the pipe holds to the log, of which only the end is kept. False once every writer has gone.
bool drain(int pipe, std::string& log) {
  std::array<char, log_bytes> buffer{};
  const ssize_t count = read(pipe, buffer.data(), buffer.size());
  if (count > 0) log.append(buffer.data(), count);
  if (log.size() > log_bytes) log.erase(0, log.size() - log_bytes);
  return count != 0;
}

void send_in_parts(const MemoryFile& trace, int channel) {
  std::ifstream file(trace.path(), std::ios::binary);
  std::string part(part_bytes, '\0');
  while (file.read(part.data(), part_bytes).gcount() > 0)
    send_message(channel, {"trace", part.substr(0, file.gcount())});
}

[[noreturn]] void be_child(const Interpreter& interpreter, const Message& order, int output,
                           const MemoryFile& job, const MemoryFile& trace) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // If memory runs out, the kernel should take the job, and not its worker or the runner.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  // An interpreter that is already running has its own copy of the environment, and reads this list.
  std::string names;
  for (std::size_t i = 2; i < order.size(); ++i) {
    const std::string name = order[i].substr(0, order[i].find('='));
    setenv(name.c_str(), order[i].c_str() + name.size() + 1, 1);
    names += name + " ";
  }
  setenv("TUNEFORK_JOB_VARIABLES", names.c_str(), 1);
  interpreter.run(job.path(), trace.path());
}

}  // namespace

MemoryFile::MemoryFile(const std::string& contents) : descriptor_(memfd_create("tunefork", 0)) {
  if (descriptor_.get() < 0) throw std::system_error(errno, std::generic_category(), "memfd_create");
  std::ofstream(path(), std::ios::binary) << contents;
}

std::string MemoryFile::path() const { return "/proc/self/fd/" + std::to_string(descriptor_.get()); }

std::string MemoryFile::contents() const {
  std::ostringstream bytes;
  bytes << std::ifstream(path(), std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

void run_in_child(const Interpreter& interpreter, const Message& order, int channel) {
  const MemoryFile job(order.at(1));
  const MemoryFile trace;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  const Descriptor output(ends[0]);
  const pid_t child = interpreter.fork_child();
  if (child == 0) be_child(interpreter, order, ends[1], job, trace);
  close(ends[1]);
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  const Ward group(-child);

  std::string log;
  std::array<pollfd, 2> watched{{{.fd = output.get(), .events = POLLIN}, {.fd = channel, .events = POLLIN}}};
  auto kill_at = Clock::time_point::max();
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    poll(watched.data(), watched.size(), watched[0].fd < 0 ? 1 : 50);
    if (watched[0].revents != 0 && !drain(output.get(), log)) watched[0].fd = -1;
    if (watched[1].revents != 0) {
      kill(child, SIGUSR1);  // the driver answers with the stack of every thread
      kill_at = Clock::now() + time_to_dump_stacks;
      watched[1].fd = -1;
    }
    if (Clock::now() > kill_at) kill(child, SIGKILL);
  }
  kill(-child, SIGKILL);
  if (readable(output.get(), 0)) drain(output.get(), log);
  send_in_parts(trace, channel);
  send_message(channel, {"done", std::to_string(status), log});
}

}  // namespace tunefork
