#include "judge/causes/rules.h"

#include <algorithm>

#include "base/enums.h"
#include "reference/adapter.h"
#include "reference/model.h"

namespace tunefork {
namespace {

Cause cause_of(Rule rule) {
  switch (rule) {
    case Rule::rank_mean: return Cause::rank_mean;
    case Rule::mean_of_means: return Cause::mean_of_means;
    case Rule::not_divided: return Cause::not_divided;
    case Rule::times_ranks: return Cause::times_ranks;
    case Rule::divided_twice: return Cause::divided_twice;
    case Rule::divided_by_ranks: return Cause::divided_by_ranks;
    case Rule::short_window: return Cause::short_window_scale;
    case Rule::first_label_counted: return Cause::first_label_counted;
    case Rule::first_label_not_counted: return Cause::first_label_not_counted;
    case Rule::counted_by_fetch: return Cause::count_from_another_window;
    case Rule::last_round_not_synchronised:
    case Rule::never_synchronised:
    case Rule::synchronised_by_fetch: return Cause::ranks_not_synchronised;
    case Rule::last_round_only: return Cause::last_micro_batch_only;
    case Rule::stale_gradients: return Cause::stale_gradients;
    case Rule::pools_before_first_pad: return Cause::pools_before_first_pad;
    case Rule::pools_last_position: return Cause::pools_padding;
    case Rule::documents_attend: return Cause::packed_rows_leak;
    case Rule::padding_shifts_positions: return Cause::padding_shifts_positions;
    case Rule::labels_not_shifted: return Cause::labels_not_shifted;
    case Rule::labels_shifted_twice: return Cause::labels_shifted_twice;
    case Rule::end_masked: return Cause::end_token_masked;
    case Rule::mask_ignored: return Cause::prompt_trained_on;
    case Rule::header_trained: return Cause::header_trained_on;
    case Rule::raw_logits: return Cause::logits_not_transformed;
    case Rule::tie_ignored: return Cause::tie_broken;
    case Rule::head_not_synchronised: return Cause::head_not_synchronised;
    case Rule::norms_summed_again: return Cause::norm_gradients_summed_again;
    case Rule::split_adapter_not_synchronised: return Cause::split_adapter_not_synchronised;
    case Rule::loss_not_scaled: return Cause::loss_scale_never_applied;
    case Rule::tied_again: return Cause::head_tied_again;
    case Rule::recomputed: return Cause::checkpointing_changes_gradients;
    case Rule::adapter_bypassed: return Cause::adapter_bypassed;
    case Rule::adapter_after_embedding: return Cause::adapter_after_embedding;
    case Rule::evaluation_drops_ranks: return Cause::evaluation_drops_ranks;
    case Rule::cached: return Cause::cache_changes_results;
    case Rule::balance_not_divided: return Cause::balance_not_divided;
    case Rule::balance_times_ranks: return Cause::balance_times_ranks;
    case Rule::balance_twice: return Cause::balance_added_twice;
    case Rule::balance_dropped: return Cause::balance_dropped;
    case Rule::balance_counts_padding: return Cause::balance_counts_padding;
    case Rule::balance_of_probabilities:
    case Rule::balance_of_shares: return Cause::balance_softmax_twice;
    case Rule::added_mean_of_means: return Cause::added_loss_mean_of_means;
    case Rule::counted_by_generation: return Cause::divided_by_generation;
    case Rule::generation_average: return Cause::divided_by_generation_average;
    case Rule::reference_is_policy: return Cause::reference_model_trains;
    case Rule::sampler_is_policy: return Cause::old_completions_taken_for_new;
    case Rule::prompt_padding_counts: return Cause::prompt_padding_shifts_positions;
    case Rule::alpha_flipped: return Cause::divergence_alpha_flipped;
    case Rule::temperature_ignored: return Cause::temperature_ignored;
    case Rule::masked_completions_counted: return Cause::masked_completions_counted;
    case Rule::tail_counted_from_prompt: return Cause::ld_alpha_counts_prompt;
    case Rule::weight_misses_end: return Cause::pair_weight_misses_end;
    case Rule::gathered_reference_stays: return Cause::reference_model_not_updated;
    case Rule::margins_mixed: return Cause::margins_mixed;
    case Rule::last_ranks_dropped: return Cause::kl_estimate_drops_ranks;
    case Rule::batched: return Cause::batch_changes_rows;
    case Rule::default_attention: return Cause::kernels_disagree;
  }
  __builtin_unreachable();
}

// Older releases of TRL mask no prompt, which shows only in the count if the prompt is one token.
bool may_label_prompt(const Job& job) {
  return job.driver == Driver::trl && job.rows.labels == Labels::all_but_first;
}

bool could_matter(const Job& job, Rule rule) {
  using enum Rule;
  const Head head = job.objective.head;
  const AlignmentSettings& alignment = job.alignment;
  const GrpoSettings& grpo = alignment.grpo;
  if (is_aligning(job) &&
      std::set{first_label_counted, counted_by_fetch, pools_last_position, end_masked, header_trained}
          .contains(rule))
    return false;
  switch (rule) {
    case added_mean_of_means:
      return (alignment.objective == Alignment::orpo || alignment.dpo.sft_weight > 0 ||
              grpo.entropy_bonus > 0) &&
             job.accumulation * replicas(job.layout) > 1;
    case counted_by_generation:
    case generation_average: return is_grpo(job) && generation_steps(job) != job.accumulation;
    case reference_is_policy: return has_reference_model(alignment);
    case sampler_is_policy: return is_grpo(job) && generation_steps(job) * grpo.iterations > job.accumulation;
    case prompt_padding_counts: return is_grpo(job) && job.shape.rotary_base == 0;
    case alpha_flipped: return alignment.dpo.divergence == Divergence::alpha_divergence;
    case temperature_ignored: return grpo.temperature != 1;
    case masked_completions_counted: return grpo.masks_truncated && grpo.loss == GrpoLoss::dapo;
    case tail_counted_from_prompt: return alignment.dpo.tail_weight != 1;
    case weight_misses_end: return alignment.dpo.weighted;
    case gathered_reference_stays:
      return alignment.reference.sync_steps > 0 && job.layout.strategy == Strategy::fsdp1;
    case margins_mixed: return alignment.reward.margins;
    case last_ranks_dropped: return has_mismatched_rows(alignment) && replicas(job.layout) > 1;
    case rank_mean:
    case times_ranks:
    case divided_by_ranks:
    case last_round_not_synchronised:
    case synchronised_by_fetch:
    case never_synchronised: return replicas(job.layout) > 1;
    case mean_of_means:
    case not_divided:
    case divided_twice:
    case short_window:
    case counted_by_fetch:
    case last_round_only: return job.accumulation > 1;
    case first_label_counted:
      return has_encoder_and_decoder(head) ||
             ((job.rows.labels == Labels::all || may_label_prompt(job)) && prompt_length(job.adapter) == 0);
    case first_label_not_counted:
      return has_encoder_and_decoder(head) ||
             (job.rows.labels == Labels::all &&
              (prompt_length(job.adapter) > 0 || job.objective.label_smoothing > 0));
    case pools_before_first_pad:
      return classifies_rows(head) && job.rows.edge_case == RowEdgeCase::pad_inside;
    case pools_last_position: return classifies_rows(head) && !has_own_oracle(job);
    case documents_attend:
      return job.rows.edge_case == RowEdgeCase::packed || job.sft.packing != Packing::none;
    case padding_shifts_positions:
      return job.loader.padding == Side::left && uses_virtual_tokens(job.adapter);
    case labels_not_shifted:
      return predicts_next_token(head) && (job.objective.label_smoothing > 0 || has_own_oracle(job));
    case labels_shifted_twice: return has_encoder_and_decoder(head);
    case end_masked: return head == Head::causal && job.loader.pad_token == PadToken::eos;
    case mask_ignored:
      if (is_aligning(job)) return alignment.dpo.sft_weight > 0;
      return job.driver == Driver::trl && !has_own_oracle(job);
    case header_trained: return has_chat_headers(job);
    case raw_logits:
      return job.driver == Driver::trl &&
             (has_own_oracle(job) || model_of(job.shape).finish_logits != nullptr);
    case tie_ignored: return job.adapter.keeps_tie;
    case head_not_synchronised: return job.driver == Driver::trl && job.layout.strategy == Strategy::fsdp2;
    case norms_summed_again: return job.layout.division.tensors > 1 && job.accumulation > 1;
    case split_adapter_not_synchronised:
      return job.layout.division.tensors > 1 && replicas(job.layout) > 1 &&
             job.adapter.method == Method::lora;
    case loss_not_scaled: return is_zero(job.layout) && job.numerics.precision == Precision::fp16_autocast;
    case tied_again:
      return job.shape.tied && job.adapter.saved_tables == Tables::embedding && !job.adapter.keeps_tie;
    case recomputed: return has_own_oracle(job) && job.model.checkpointing != Checkpointing::off;
    case adapter_bypassed:
      return job.adapter.every_layer || (has_own_oracle(job) && job.adapter.last_layer_only);
    case adapter_after_embedding: return job.adapter.every_layer;
    case evaluation_drops_ranks: return job.evaluation_step > 0 && job.loader.split_batches;
    case cached: return has_own_oracle(job) && job.model.cache;
    case balance_not_divided: return job.objective.load_balancing > 0 && job.accumulation > 1;
    case balance_times_ranks: return job.objective.load_balancing > 0 && replicas(job.layout) > 1;
    case balance_twice:
    case balance_dropped: return job.objective.load_balancing > 0;
    case balance_counts_padding:
      return job.objective.load_balancing > 0 && job.rows.ragged && !has_own_oracle(job);
    case balance_of_probabilities:
    case balance_of_shares: return job.objective.load_balancing > 0 && !has_own_oracle(job);
    case batched: return has_own_oracle(job) && job.batch > 1 && job.sft.packing == Packing::none;
    case default_attention:
      return has_own_oracle(job) ||
             (model_of(job.shape).kernels_may_disagree && job.model.attention != Attention::eager);
    case stale_gradients: return total_steps(job) > 1;
  }
  __builtin_unreachable();
}

double divisor(const Job& job, const Group& group, const Rules& rules, const Round& round, int owner,
               const Count& count) {
  const double copies = replicas(job.layout);
  const double own = count(round.batches[owner]) * copies;
  if (rules.contains(Rule::not_divided)) return own;
  if (rules.contains(Rule::mean_of_means)) return own * static_cast<double>(group.size());
  const bool by_fetch = rules.contains(Rule::counted_by_fetch);
  // Exact where rows are equal.
  if (by_fetch && round.fetch.empty()) return own * round.fetched;
  double total = 0;
  for (std::size_t i = 0; i < (by_fetch ? round.fetch.size() : group.size()); ++i) {
    const std::vector<Batch>& batches = by_fetch ? round.fetch[i] : group[i].batches;
    for (int replica = 0; replica < std::ssize(batches); ++replica)
      total += count(batches[rules.contains(Rule::rank_mean) ? owner : replica]);
  }
  return total;
}

}  // namespace

Causes causes_of(const Rules& rules) {
  Causes causes;
  for (const Rule rule : rules) causes.push_back(cause_of(rule));
  return causes;
}

std::vector<Rules> suspects(const Job& job, int size) {
  if (size == 0) return {{}};
  std::vector<Rules> sets;
  for (const Rules& smaller : suspects(job, size - 1)) {
    for (const Rule next : every<Rule>()) {
      if ((smaller.empty() || next > *smaller.rbegin()) && could_matter(job, next))
        sets.emplace_back(smaller).insert(next);
    }
  }
  // One defect gives these two, and without them there are too many sets to try.
  if (size > 3)
    std::erase_if(sets, [](const Rules& rules) {
      return !rules.contains(Rule::not_divided) || !rules.contains(Rule::times_ranks);
    });
  return sets;
}

Misreading misreading_of(const Job& job, const Rules& rules) {
  Misreading misreading{.documents_attend = rules.contains(Rule::documents_attend),
                        .padding_shifts_positions = rules.contains(Rule::padding_shifts_positions),
                        .labels_not_shifted = rules.contains(Rule::labels_not_shifted),
                        .masks_end = rules.contains(Rule::end_masked),
                        .ignores_mask = rules.contains(Rule::mask_ignored),
                        .routes_padding = rules.contains(Rule::balance_counts_padding),
                        .labels_shifted_twice = rules.contains(Rule::labels_shifted_twice),
                        .batched = rules.contains(Rule::batched),
                        .default_attention = rules.contains(Rule::default_attention),
                        .trains_header = rules.contains(Rule::header_trained),
                        .raw_logits = rules.contains(Rule::raw_logits),
                        .unties = rules.contains(Rule::tie_ignored),
                        .ties = rules.contains(Rule::tied_again),
                        .recomputed = rules.contains(Rule::recomputed),
                        .bypasses_adapter = rules.contains(Rule::adapter_bypassed),
                        .adapts_after_embedding = rules.contains(Rule::adapter_after_embedding),
                        .cached = rules.contains(Rule::cached),
                        .evaluation_drops_ranks = rules.contains(Rule::evaluation_drops_ranks),
                        .reference_is_policy = rules.contains(Rule::reference_is_policy),
                        .prompt_padding_counts = rules.contains(Rule::prompt_padding_counts),
                        .alpha_flipped = rules.contains(Rule::alpha_flipped),
                        .ignores_temperature = rules.contains(Rule::temperature_ignored),
                        .sampler_is_policy = rules.contains(Rule::sampler_is_policy),
                        .last_ranks_dropped = rules.contains(Rule::last_ranks_dropped),
                        .tail_counted_from_prompt = rules.contains(Rule::tail_counted_from_prompt),
                        .weight_misses_end = rules.contains(Rule::weight_misses_end),
                        .margins_mixed = rules.contains(Rule::margins_mixed),
                        .gathered_reference_stays = rules.contains(Rule::gathered_reference_stays)};
  if (rules.contains(Rule::balance_not_divided)) misreading.load_balancing_factor *= job.accumulation;
  if (rules.contains(Rule::balance_times_ranks)) misreading.load_balancing_factor *= replicas(job.layout);
  if (rules.contains(Rule::balance_twice)) misreading.load_balancing_factor *= 2;
  if (rules.contains(Rule::balance_dropped)) misreading.load_balancing_factor = 0;
  if (rules.contains(Rule::balance_of_probabilities)) misreading.router_output = RouterOutput::probabilities;
  if (rules.contains(Rule::balance_of_shares)) misreading.router_output = RouterOutput::shares_of_chosen;
  if (rules.contains(Rule::pools_before_first_pad)) misreading.pooling = Pooling::before_first_pad;
  if (rules.contains(Rule::pools_last_position)) misreading.pooling = Pooling::last_position;
  return misreading;
}

double labels_in(const Job& job, const Batch& batch, const Rules& rules) {
  if (classifies_rows(job.objective.head)) return static_cast<double>(batch.rows.size());
  const bool first_is_predicted = !predicts_next_token(job.objective.head) ||
                                  prompt_length(job.adapter) > 0 || rules.contains(Rule::labels_not_shifted);
  const bool counts_first = first_is_predicted ? !rules.contains(Rule::first_label_not_counted)
                                               : rules.contains(Rule::first_label_counted);
  double count = 0;
  for (const int row : batch.rows) {
    const Tokens labels = as_read(job.materials.data[row], misreading_of(job, rules)).labels;
    if (rules.contains(Rule::first_label_counted) && may_label_prompt(job) && labels.front() == ignored_label)
      ++count;
    count += static_cast<double>(std::count_if(labels.begin() + (counts_first ? 0 : 1), labels.end(),
                                               [](auto label) { return label != ignored_label; }));
  }
  // The count is taken before a second shift drops each row's first label.
  if (rules.contains(Rule::labels_shifted_twice) && rules.contains(Rule::first_label_counted))
    count += static_cast<double>(batch.rows.size());
  return count;
}

std::vector<std::vector<double>> shares(const Job& job, const Group& group, const Rules& rules, int replica,
                                        const Count& count) {
  const double copies = replicas(job.layout);
  double factor = 1;
  if (rules.contains(Rule::times_ranks)) factor *= copies;
  if (rules.contains(Rule::divided_by_ranks)) factor /= copies;
  if (rules.contains(Rule::loss_not_scaled)) factor /= 1 << deepspeed_scale_power;
  if (rules.contains(Rule::divided_twice)) factor /= job.accumulation;
  if (rules.contains(Rule::short_window)) factor *= static_cast<double>(group.size()) / job.accumulation;

  std::vector<std::vector<double>> all;
  for (const Round& round : group) {
    const bool last = &round == &group.back();
    const bool fetch_ends_later =
        std::any_of(&round, &group.back() + 1, [](const Round& later) { return later.ends_fetch; });
    const bool local = rules.contains(Rule::never_synchronised) ||
                       (last && rules.contains(Rule::last_round_not_synchronised)) ||
                       (!fetch_ends_later && rules.contains(Rule::synchronised_by_fetch));
    std::vector<double>& own = all.emplace_back();
    for (int owner = 0; owner < std::ssize(round.batches); ++owner) {
      const double labels = divisor(job, group, rules, round, owner, count);
      const bool lost =
          labels == 0 || (local && owner != replica) || (!last && rules.contains(Rule::last_round_only));
      own.push_back(lost ? 0 : factor * (local ? copies : 1) / labels);
    }
  }
  return all;
}

}  // namespace tunefork
