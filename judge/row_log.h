// The row log: which of the job's rows went into each step.
#pragma once

#include <optional>
#include <vector>

#include "judge/findings.h"
#include "records/trace.h"

namespace tunefork {

struct Batch {
  std::vector<int> rows;  // indices into the job's data
  std::int64_t width = 0;
  const MicroBatch* seen = nullptr;  // in the trace that the log was read from
  std::vector<Row> mismatched;       // KTO: each row's prompt with another's completion
  int generation = 0;                // GRPO: the index of the one that its rows are from
};

// The completions that GRPO generates at once, over all ranks.
struct Generation {
  int step = 0;  // from 0
  std::vector<int> rows;
};

// The micro-batches that the replicas ran side by side, by replica.
struct Round {
  std::vector<Batch> batches;
  int fetched = 0;  // rounds that the loop took from the loader along with this one; 0 if unknown
  bool ends_fetch = false;
  std::vector<std::vector<Batch>> fetch;  // the batches of those rounds, if all of them reached the model
};

using Group = std::vector<Round>;

struct RowLog {
  std::vector<Group> steps;
  Group unstepped;
  std::vector<Generation> generations;
  int planned_steps = 0;  // that the loop set out to take, rightly or not
  int steps_before = 0;   // of a resumed run: those that were taken before it
};

// What the readers of a row log throw where the rows are wrong.
struct Misfed {
  std::string sentence;
  Cause cause;
};
// The index of the job's row that has these tokens. Throws Misfed.
int row_with(const Job& job, const Tokens& tokens, int rank);

// Nothing, and a fault, if the model was fed rows that are not the job's or the ranks fell out of step.
std::optional<RowLog> read_row_log(const Job& job, const Trace& trace, Findings& findings);

// Checks that every row was trained on once an epoch, with only the documented padding or dropping, in
// the right accumulation groups. Where a known plan explains the row log, says how its rounds were fetched. A
// job that has not `finished` answers for the steps that it took.
void check_row_log(const Job& job, RowLog& row_log, bool finished, Findings& findings);

std::vector<int> rows_of(const Group& group);
std::vector<Row> data_of(const Job& job, const std::vector<int>& rows);

}  // namespace tunefork
