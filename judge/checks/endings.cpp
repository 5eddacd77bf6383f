// Crashes and hangs.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "judge/causes/crashes.h"
#include "judge/causes/gpu_errors.h"
#include "judge/checks/checks.h"

namespace tunefork {
namespace {

std::string moment_of(const RankTrace& rank) {
  if (rank.phase == "training") return fmt::format("in step {}", rank.steps.size() + 1);
  return "while " + (rank.phase.empty() ? "starting" : rank.phase);
}

// On a real GPU gloo refuses much. On a CPU its other errors come from wrong calls, which NCCL would not take
// either.
bool needs_nccl(const Job& job, const RankTrace& rank) {
  if (job.sharing == Sharing::gloo)
    return RE2::PartialMatch(rank.exception, "[Gg]loo does not support|with Gloo|ProcessGroupGloo::");
  return job.devices != Devices::cuda && (is_fsdp(job.layout) || is_zero(job.layout)) &&
         RE2::PartialMatch(rank.exception, "Backend gloo does not support");
}

}  // namespace

std::string first_line(const std::string& text) {
  constexpr std::size_t longest = 300;
  std::string line = text.substr(0, std::min(text.find('\n'), longest));
  return line.size() == longest ? line + "..." : line;
}

bool is_finished(const Trace& trace) {
  return std::ranges::all_of(trace.ranks,
                             [](const RankTrace& rank) { return rank.ending == Ending::finished; });
}

int first_failure_of(const Trace& trace) {
  const auto unfinished = std::ranges::find_if(
      trace.ranks, [](const RankTrace& rank) { return rank.ending != Ending::finished; });
  return trace.first_failure.value_or(unfinished - trace.ranks.begin());
}

void rule_out_other_faults(const Job& job, const Trace& trace) {
  for (std::size_t index = 0; index < trace.ranks.size(); ++index) {
    const RankTrace& rank = trace.ranks[index];
    const auto blame = [&](const std::string& what) {
      throw CannotJudge(
          fmt::format("rank {} {}: {}\n{}", index, what, first_line(rank.exception), rank.traceback));
    };
    if (rank.ending == Ending::killed)
      throw CannotJudge(fmt::format(
          "rank {} was killed from outside, perhaps for want of memory or by a scheduler", index));
    if (is_about_a_full_disk(rank.exception)) blame("found the disk full");
    if (rank.exception.find("virtual GPUs lack") != std::string::npos)
      blame("needs what only a real GPU has");
    if (needs_nccl(job, rank)) blame("needs what gloo lacks, which stands in for NCCL here");
    if (rank.ending == Ending::broken && first_failure_of(trace) == static_cast<int>(index))
      blame(fmt::format("met a fault of tunefork's driver {}", moment_of(rank)));
  }
  if (const std::optional<MachineFault> fault = machine_fault_in(job, trace)) {
    throw CannotJudge(fmt::format("the machine is at fault, not the libraries: {}. Rank {} says: {}\n{}",
                                  fault->what, fault->rank, first_line(fault->line),
                                  trace.ranks[fault->rank].traceback));
  }
}

void check_finished(const Job& job, const Trace& trace, Findings& findings) {
  findings.count(std::ssize(trace.ranks));
  if (is_finished(trace)) return;
  const int first = first_failure_of(trace);
  const RankTrace& rank = trace.ranks.at(first);
  if (rank.ending == Ending::hung || rank.ending == Ending::stopped) {
    // Any of them may be the one that the others wait for.
    std::string stacks;
    for (std::size_t i = 0; i < trace.ranks.size(); ++i) {
      if (trace.ranks[i].ending == Ending::hung)
        stacks += fmt::format("Rank {}:\n{}\n", i, trace.ranks[i].traceback);
    }
    return findings.ended(
        Outcome::hang, fmt::format("Rank {} was still running at the time-out, {}.", first, moment_of(rank)),
        cause_of_hang(job, stacks), stacks);
  }
  if (ended_by_watchdog(rank)) {
    const Cause known = cause_of_hang(job, rank.traceback);
    return findings.ended(
        Outcome::hang,
        fmt::format("NCCL's watchdog ended rank {} {}, since a collective did not complete.", first,
                    moment_of(rank)),
        known == Cause::unexplained ? Cause::collective_never_completes : known, rank.traceback);
  }
  const std::string error = error_of(rank);
  findings.ended(Outcome::crash,
                 rank.ending == Ending::died
                     ? fmt::format("Rank {} died with {} {}{}", first, rank.exception, moment_of(rank),
                                   error == rank.exception ? "." : ": " + first_line(error))
                     : fmt::format("Rank {} raised {}: {}", first, moment_of(rank), first_line(error)),
                 cause_of_crash(job, rank), rank.traceback);
}

}  // namespace tunefork
