#include "judge/alignment/examples.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "fixtures/rows.h"

namespace tunefork {
namespace {

std::vector<Batch> pairs_in(const Job& job, const Step& step, int rank) {
  const auto is_rejected = [&](const Tokens& tokens) {
    return std::ranges::any_of(job.materials.data,
                               [&](const Row& row) { return rejected_row(row).tokens == tokens; });
  };
  std::vector<Batch> batches;
  std::multiset<Tokens> rejected;
  std::multiset<Tokens> due;
  for (const MicroBatch& seen : step.batches) {
    Batch batch{.width = seen.width, .seen = &seen};
    for (const Tokens& tokens : seen.rows) {
      if (is_rejected(tokens)) {
        rejected.insert(tokens);
      } else {
        due.insert(
            rejected_row(job.materials.data[batch.rows.emplace_back(row_with(job, tokens, rank))]).tokens);
      }
    }
    if (!batch.rows.empty()) batches.push_back(std::move(batch));
  }
  if (rejected != due)
    throw Misfed{
        fmt::format("Rank {} fed the model chosen and rejected completions of different pairs.", rank),
        Cause::rows_altered};
  return batches;
}

// KTOTrainer's guide: "each prompt with a mismatched completion drawn from elsewhere in the batch".
Row mismatched_row(const Job& job, const Step& step, const Row& own) {
  const Tokens prompt = prompt_of(own);
  for (const Row& other : make_uncut_rows(job)) {
    Row mismatched = completed_prompt(prompt, completion_of(other));
    if (job.sft.max_length > 0) cut_to(job.sft.max_length, mismatched);
    if (mismatched.tokens != own.tokens && std::ranges::count(step.ungraded_rows, mismatched.tokens) > 0)
      return mismatched;
  }
  // The data set's last batch may hold no other.
  if (row_count(job) % job.batch == 1 && std::ranges::count(step.ungraded_rows, own.tokens) > 0) return own;
  throw Misfed{
      fmt::format("To estimate the KL divergence, the prompt {} is not given another row's completion.",
                  prompt),
      Cause::rows_altered};
}

int completion_with(const Job& job, const Tokens& tokens, int rank) {
  const std::vector<Row>& rows = job.materials.data;
  const auto masked = std::ranges::find_if(
      rows, [&](const Row& row) { return is_masked(job, row) && prompt_of(row) == tokens; });
  return as_fed(job,
                masked != rows.end() ? static_cast<int>(masked - rows.begin()) : row_with(job, tokens, rank));
}

}  // namespace

std::vector<Batch> examples_in(const Job& job, const Step& step, int rank) {
  if (has_pairs(job.alignment.objective)) return pairs_in(job, step, rank);
  std::vector<Batch> batches;
  for (const MicroBatch& seen : step.batches) {
    Batch& batch = batches.emplace_back(Batch{.width = seen.width, .seen = &seen});
    for (const Tokens& tokens : seen.rows) batch.rows.push_back(completion_with(job, tokens, rank));
  }
  if (!has_mismatched_rows(job.alignment)) return batches;
  // Only now, since a row that is altered shows a wrong completion more plainly.
  for (Batch& batch : batches) {
    for (const int row : batch.rows)
      batch.mismatched.push_back(mismatched_row(job, step, job.materials.data[row]));
  }
  return batches;
}

Row rejected_row(const Row& pair) { return completed_prompt(prompt_of(pair), pair.rejected); }

bool is_masked(const Job& job, const Row& row) {
  return job.alignment.grpo.masks_truncated && row.tokens.back() != eos_id;
}

int as_fed(const Job& job, int row) {
  const std::vector<Row>& rows = job.materials.data;
  if (!is_masked(job, rows[row])) return row;
  const auto is_alike = [&](const Row& other) {
    return is_masked(job, other) && prompt_of(other) == prompt_of(rows[row]);
  };
  return static_cast<int>(std::ranges::find_if(rows, is_alike) - rows.begin());
}

}  // namespace tunefork
