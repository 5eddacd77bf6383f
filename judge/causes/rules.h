// The known wrong rules for turning an accumulation group's rows into a gradient.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "judge/causes/causes.h"
#include "judge/row_log.h"
#include "reference/oracle.h"

namespace tunefork {

// Where two fit the same evidence, the earlier is named.
enum class Rule {
  rank_mean,
  added_mean_of_means,
  mean_of_means,
  counted_by_generation,
  not_divided,
  times_ranks,
  divided_twice,
  divided_by_ranks,
  short_window,
  first_label_counted,
  first_label_not_counted,
  counted_by_fetch,
  last_round_not_synchronised,
  never_synchronised,
  synchronised_by_fetch,
  last_round_only,
  stale_gradients,
  pools_before_first_pad,
  pools_last_position,
  documents_attend,
  padding_shifts_positions,
  labels_not_shifted,
  labels_shifted_twice,
  end_masked,
  mask_ignored,
  header_trained,
  balance_not_divided,
  balance_times_ranks,
  balance_twice,
  balance_dropped,
  balance_counts_padding,
  balance_of_probabilities,
  balance_of_shares,
  batched,
  default_attention,
  raw_logits,
  tie_ignored,
  tied_again,
  loss_not_scaled,
  head_not_synchronised,
  recomputed,
  adapter_bypassed,
  adapter_after_embedding,
  cached,
  evaluation_drops_ranks,
  generation_average,
  reference_is_policy,
  sampler_is_policy,
  prompt_padding_counts,
  alpha_flipped,
  temperature_ignored,
  last_ranks_dropped,
  masked_completions_counted,
  tail_counted_from_prompt,
  weight_misses_end,
  margins_mixed,
  gathered_reference_stays,
  norms_summed_again,
  split_adapter_not_synchronised,
};

using Rules = std::set<Rule>;  // none is the right way

Causes causes_of(const Rules& rules);

// Every set of `size` rules that could make a difference to this job.
std::vector<Rules> suspects(const Job& job, int size);

Misreading misreading_of(const Job& job, const Rules& rules);

// The labels that a supervised job's divisor counts in one micro-batch.
double labels_in(const Job& job, const Batch& batch, const Rules& rules);
using Count = std::function<double(const Batch&)>;

// The factor by which each micro-batch's summed loss enters the gradient that `replica` ends up with:
// [round][replica]. The right one is the same for all: one over the labels of the whole accumulation group.
std::vector<std::vector<double>> shares(const Job& job, const Group& group, const Rules& rules, int replica,
                                        const Count& count);

}  // namespace tunefork
