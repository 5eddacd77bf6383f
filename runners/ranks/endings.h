// How each rank of a job ended, and which ending explains the others.
#pragma once

#include <optional>
#include <stdexcept>
#include <vector>

#include "records/trace.h"

namespace tunefork {

// The stack is installed, and importing it fails. That is the stack's fault: exit status 1.
struct DoesNotImport : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// For a worker that ended with this output before it was ready. Throws DoesNotImport, or CannotJudge if it
// was killed or found the disk full.
[[noreturn]] void blame_start(const std::string& output);

// What a worker has sent about its job.
struct Mailbox {
  std::shared_ptr<Spool> trace;
  int status = 0;  // as waitpid gives it
  std::string log;
};

// `if_stopped` is the ending of a rank that was told to stop.
RankTrace trace_of(const Mailbox& mail, std::optional<Ending> if_stopped);

// The first rank in `order` that failed by itself, rather than because a neighbour had gone.
std::optional<int> first_failure(const std::vector<RankTrace>& ranks, const std::vector<int>& order);

}  // namespace tunefork
