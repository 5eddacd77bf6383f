// Every cause that a verdict can name. docs/causes.md tells more of each.
#pragma once

#include <magic_enum/magic_enum.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records/job.h"

namespace tunefork {

// With dashes, each name is a released id.
enum class Cause {
  unexplained,

  mean_of_means,
  rank_mean,
  not_divided,
  times_ranks,
  divided_twice,
  divided_by_ranks,
  short_window_scale,
  first_label_counted,
  first_label_not_counted,
  count_from_another_window,
  ranks_not_synchronised,
  head_not_synchronised,
  norm_gradients_summed_again,
  gradient_parts_not_summed,
  split_adapter_not_synchronised,
  last_micro_batch_only,
  stale_gradients,
  gradient_missing,
  not_finite,

  pools_before_first_pad,
  pools_padding,
  packed_rows_leak,
  padding_shifts_positions,
  labels_not_shifted,
  end_token_masked,
  prompt_trained_on,
  header_trained_on,
  logits_not_transformed,
  checkpointing_changes_gradients,
  cache_changes_results,
  adapter_bypassed,
  adapter_after_embedding,
  batch_changes_rows,
  random_without_dropout,
  kernels_disagree,

  balance_not_divided,
  balance_times_ranks,
  balance_added_twice,
  balance_dropped,
  balance_counts_padding,

  epoch_floor,
  window_crosses_epoch,
  last_window_from_row_count,
  drop_last_ignored,
  wrong_batch_size,
  rows_repeated,
  rows_altered,
  shuffle_ignores_seed,
  shuffle_ignores_epoch,
  ranks_out_of_step,

  steps_and_updates_differ,
  schedule_too_fast,
  schedule_too_slow,
  schedule_wrong,
  groups_share_a_rate,
  optimizer_replaced,
  optimizer_a_step_ahead,
  no_weight_decay,
  norms_decayed,
  everything_decayed,
  not_clipped,
  clipped_to_wrong_norm,
  clipped_by_shard,
  overflow_not_skipped,
  overflow_advances_schedule,
  weights_do_not_move,
  updates_round_away,
  loss_scale_never_applied,
  tied_weights_in_two_units,
  logged_loss_wrong,
  logged_norm_wrong,

  wrong_initial_weights,
  wrong_tensors_train,
  frozen_weights_moved,
  tie_broken,
  head_tied_again,
  ranks_drift_apart,
  strategy_not_engaged,
  sharding_mode_ignored,
  setting_ignored,
  kernel_not_used,
  kernel_changes_gradients,
  kernel_patch_misfits_model,
  splitting_changes_gradients,
  bad_id_accepted,

  resume_changes_rows,
  resume_miscounts_steps,
  resume_loses_weights,
  resume_loses_schedule,
  resume_loses_optimizer_state,
  resume_loses_random_state,
  resume_loses_loss_scale,
  saved_weights_wrong,
  merge_wrong,

  rows_not_scored_once,
  predictions_out_of_order,
  evaluation_counts_repeats,
  evaluation_drops_ranks,
  evaluation_mean_of_means,

  labels_on_another_device,
  count_on_another_device,
  count_cannot_be_scattered,
  unmapped_buffer,
  tensors_on_two_devices,
  dispatch_joins_unequal_batches,
  unsharded_gradient,
  recomputes_freed_weights,
  checkpointing_cuts_gradients,
  checkpointing_shares_graph,
  checkpointing_drops_prefix,
  smoothing_ignores_prompt,
  prompt_saved_on_one_rank,
  no_sync_under_zero,
  wraps_a_container,
  sharded_twice,
  unit_mixes_dtypes,
  embedding_not_found,
  fused_head_reads_shard,
  fused_head_meets_wrapper,
  fused_head_misses_body,
  smoothing_misnames_model,
  module_saved_on_one_rank,
  tying_meets_adapter,
  shards_do_not_load,
  empty_state_does_not_load,
  replica_has_no_parameters,
  outputs_cannot_be_gathered,
  host_tensor_in_nccl,
  cache_breaks_backward,
  saved_model_does_not_load,
  cache_cannot_be_built,
  resume_rejects_config,
  adapter_does_not_load,
  dora_reads_sharded_weight,
  ddp_counts_gradient_twice,
  sharded_meets_whole,
  reads_partitioned_weight,
  prefix_misfits_cache,
  prefix_has_another_dtype,
  prefix_is_no_cache,
  prompt_classifier_not_built,
  labels_column_dropped,
  labels_misfit_logits,
  resume_rejects_prompt,
  zero3_counter_missing,
  schedule_misfits_groups,
  four_bit_repacked,
  new_head_quantised,
  four_bit_state_does_not_load,
  device_side_assert,
  out_of_memory,
  collective_never_completes,
  copy_corrupted,
  collective_wrong,

  id_beyond_table,
  special_token_in_content,
  row_without_labels,
  empty_answer,
  answer_cut_off,
  class_out_of_range,
  pad_beyond_table,

  labels_shifted_twice,
  wrong_targets,
  softmax_twice,
  padding_trained_on,
  padding_attended,
  padding_counted,
  next_document_trained_on,
  end_token_missing,
  start_token_doubled,
  new_tokens_frozen,
  new_head_frozen,
  loss_depends_on_split,
  loss_scale_not_removed,
  clipped_too_early,
  not_in_optimizer,
  optimizer_rebuilt,
  weights_changed_between_steps,
  ranks_share_rows,
  parameter_in_device_map,

  added_loss_mean_of_means,
  divided_by_generation,
  divided_by_generation_average,
  reference_model_trains,
  old_completions_taken_for_new,
  prompt_padding_shifts_positions,
  divergence_alpha_flipped,
  temperature_ignored,
  kl_estimate_drops_ranks,
  samples_off_policy,
  resume_loses_reference_model,
  second_moment_rounds_to_zero,
  schedule_misfits_deepspeed,
  eight_bit_state_not_gathered,
  optimizer_refuses_shards,
  precomputed_on_one_rank,
  parts_get_other_rows,
  tensor_plan_misfits_model,
  sharded_model_cannot_checkpoint,
  masked_completions_counted,
  ld_alpha_counts_prompt,
  pair_weight_misses_end,
  margins_mixed,
  last_token_dropped,
  end_token_doubled,
  reference_model_misses_fsdp2,
  reference_model_on_first_gpu,
  layer_class_missing,
  reference_model_not_updated,
  activation_replaced,
  recomputed_with_other_masks,
  completion_cut_away,
  sides_swapped,
  negative_label_taken_for_true,
  sampling_is_greedy,
  group_incomplete,
};

}  // namespace tunefork

template <>
struct magic_enum::customize::enum_range<tunefork::Cause> {
  static constexpr int min = 0;
  static constexpr int max = 255;
};

namespace tunefork {

using Causes = std::vector<Cause>;

std::string name(Cause cause);
std::vector<std::string> names(const Causes& causes);
// Results and waivers hold ids, since they may come from another release.
std::optional<Cause> find_cause(std::string_view id);

// What goes wrong, for someone who has not read the manual.
const char* title_of(Cause cause);

// The one that is worth trying, or `none`.
Workaround workaround_for(Cause cause);
// As a user would write it.
std::string setting_of(Workaround workaround);

}  // namespace tunefork
