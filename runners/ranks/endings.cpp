#include "runners/ranks/endings.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "base/errors.h"
#include "base/process.h"

namespace tunefork {
namespace {

bool lost_a_neighbour(const RankTrace& rank) {
  const auto mentions = [&](const char* text) { return rank.exception.find(text) != std::string::npos; };
  return mentions("Connection closed") || mentions("Connection reset") ||
         mentions("Connection was likely closed") || mentions("Broken pipe") ||
         mentions("remote process exited") || mentions("DistNetworkError");
}

// What a scheduler, a user or the kernel ends a process with. No defect raises them.
constexpr std::array signals_from_outside{SIGKILL, SIGTERM, SIGINT, SIGHUP};

// The stacks that faulthandler wrote, or else the end of the log.
std::string stacks_in(const std::string& log) {
  const std::size_t start =
      std::min({log.find("Fatal Python error"), log.find("Thread 0x"), log.find("Current thread 0x")});
  return start == std::string::npos ? last_lines(log, 30) : log.substr(start);
}

}  // namespace

void blame_start(const std::string& output) {
  const std::string last = last_lines(output, 1);
  for (const int signal : signals_from_outside) {
    if (last == strsignal(signal))
      throw CannotJudge("a worker was ended from outside as it started: " + last);
  }
  if (is_about_a_full_disk(last)) throw CannotJudge("a worker could not start: " + last);
  throw DoesNotImport(last_lines(output, 40));
}

RankTrace trace_of(const Mailbox& mail, std::optional<Ending> if_stopped) {
  RankTrace trace = parse_rank_trace(mail.trace);
  trace.log = mail.log;
  if (trace.ending != Ending::died) return trace;
  trace.traceback = stacks_in(trace.log);
  const int status = mail.status;
  if (if_stopped) {
    trace.ending = *if_stopped;
  } else if (WIFSIGNALED(status)) {
    trace.exception = fmt::format("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
    if (std::ranges::count(signals_from_outside, WTERMSIG(status)) > 0) trace.ending = Ending::killed;
  } else {
    trace.exception = fmt::format("exit status {}", WEXITSTATUS(status));
    // The driver announces a phase before it calls the stack.
    if (trace.phase.empty()) trace.ending = Ending::broken;
  }
  return trace;
}

std::optional<int> first_failure(const std::vector<RankTrace>& ranks, const std::vector<int>& order) {
  const auto blame = [&](int rank) {
    if (ranks[rank].ending == Ending::finished) return 0;
    if (ranks[rank].ending == Ending::stopped) return 1;
    return lost_a_neighbour(ranks[rank]) ? 2 : 3;
  };
  const auto worst = std::ranges::max_element(order, {}, blame);
  if (worst == order.end() || blame(*worst) == 0) return std::nullopt;
  return *worst;
}

}  // namespace tunefork
