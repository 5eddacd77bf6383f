#include "judge/causes/causes.h"

namespace tunefork {

const char* title_of(Cause cause) {
  using enum Cause;
  // clang-format off
  switch (cause) {
    case unexplained: return "none of the defects that tunefork knows";

    case mean_of_means: return "with gradient accumulation, each micro-batch weighs the same, so tokens in short batches count too much";
    case rank_mean: return "each GPU's batch weighs the same, so tokens on a GPU with fewer of them count too much";
    case not_divided: return "gradients are too large, because micro-batch losses are summed and never divided by the accumulation steps";
    case times_ranks: return "the loss and gradients are too large, because a mean is multiplied by the number of GPUs";
    case divided_twice: return "gradients are too small, because a mean is divided by the accumulation steps again";
    case divided_by_ranks: return "gradients are too small, because a mean over all GPUs is divided by their number again";
    case short_window_scale: return "an epoch's last step is too small, because its fewer micro-batches are divided by the full accumulation steps";
    case first_label_counted: return "gradients are too small, because the loss is also divided by each row's first label, which is never predicted";
    case first_label_not_counted: return "with prompt tuning, gradients are too large, because the loss is divided by too few tokens";
    case count_from_another_window: return "a micro-batch's loss is divided by the token count of another optimizer step";
    case ranks_not_synchronised: return "ranks do not average their gradients, so each GPU trains its own model";
    case norm_gradients_summed_again: return "under tensor parallelism, the accumulated gradient of the attention's norms is summed over the GPUs again after each micro-batch";
    case split_adapter_not_synchronised: return "under tensor parallelism with FSDP, the split half of each LoRA adapter learns from one GPU's rows alone";
    case sharded_model_cannot_checkpoint: return "Trainer cannot checkpoint or resume a model that was sharded as it was loaded";
    case gradient_parts_not_summed: return "under tensor parallelism, the GPUs' parts of the gradient of a weight that is not split are not summed";
    case tensor_plan_misfits_model: return "the model does not load or run with its own plan for tensor parallelism";
    case head_not_synchronised: return "under FSDP2, each GPU trains its part of the output head on its own rows alone";
    case last_micro_batch_only: return "gradients do not accumulate: each micro-batch overwrites those of the one before";
    case stale_gradients: return "gradients are not cleared between steps";
    case gradient_missing: return "a trainable tensor gets no gradient";
    case not_finite: return "NaN or infinity appears where the right value is finite";

    case pools_before_first_pad: return "the classifier reads the token before the first pad id, not the last real token";
    case pools_padding: return "the classifier reads positions that are padding";
    case packed_rows_leak: return "documents that are packed into one row attend to each other";
    case padding_shifts_positions: return "left padding moves a row's tokens to other positions, or away from the virtual tokens";
    case labels_not_shifted: return "each position is trained to predict its own token, not the next";
    case end_token_masked: return "where the end token also pads, real ends are left out of the loss";
    case prompt_trained_on: return "the prompt or the user's turns count in a loss that should leave them out";
    case header_trained_on: return "the header of the assistant's turn is trained on as if it were part of the answer";
    case logits_not_transformed: return "the trainer computes its own logits, and leaves out a scaling, a soft cap or a layer that the model has there";
    case checkpointing_changes_gradients: return "gradient checkpointing changes the model's gradients";
    case cache_changes_results: return "the model computes other gradients with its cache on than off";
    case adapter_bypassed: return "LoRA has no effect on a layer whose weight the model reads directly, until it is merged";
    case adapter_after_embedding: return "LoRA is added after an embedding's own scale or norm while it trains, and before it once it is merged";
    case batch_changes_rows: return "the model's output for a row depends on its padding or on the other rows of its batch";
    case random_without_dropout: return "the model gives one row different logits each time, although every dropout rate is 0";
    case kernels_disagree: return "the model's default attention computes something else than its eager attention";

    case balance_not_divided: return "the load-balancing loss is too large, because it is summed over micro-batches and never divided";
    case balance_times_ranks: return "the load-balancing loss is multiplied by the number of GPUs";
    case balance_added_twice: return "the load-balancing loss is added twice";
    case balance_dropped: return "the load-balancing loss is asked for and not trained on";
    case balance_counts_padding: return "padding counts in the load-balancing loss";

    case epoch_floor: return "steps per epoch are rounded down, so training ends early";
    case window_crosses_epoch: return "an epoch's last micro-batches are carried into the next epoch's first step";
    case last_window_from_row_count: return "an epoch's last step takes the wrong number of micro-batches, worked out from rows and not from batches";
    case drop_last_ignored: return "the short last batch is trained on although drop_last is set";
    case wrong_batch_size: return "a micro-batch holds another number of rows than was asked for";
    case rows_repeated: return "some rows are fed twice in an epoch, and others never";
    case rows_altered: return "the tokens that reach the model are not those of the data set";
    case shuffle_ignores_seed: return "every seed shuffles the rows alike";
    case shuffle_ignores_epoch: return "every epoch shuffles the rows alike";
    case ranks_out_of_step: return "GPUs run different numbers of micro-batches or steps";

    case steps_and_updates_differ: return "a training step does not make exactly one optimizer update";
    case schedule_too_fast: return "the learning-rate schedule runs too fast: it advances for each GPU or micro-batch";
    case schedule_too_slow: return "the learning-rate schedule runs too slowly: it does not advance as often as its length assumes";
    case schedule_wrong: return "the learning rate is not the scheduled one";
    case groups_share_a_rate: return "every parameter group learns at the first group's rate";
    case optimizer_replaced: return "Trainer drops the optimizer that it is given, and silently builds its own";
    case optimizer_a_step_ahead: return "the optimizer takes a step without gradients before training, so Adam's first updates are too small";
    case no_weight_decay: return "weight decay is not applied";
    case norms_decayed: return "weight decay shrinks the weights of norm layers";
    case everything_decayed: return "weight decay shrinks biases and norm layers";
    case not_clipped: return "gradients above max_grad_norm are not clipped";
    case clipped_to_wrong_norm: return "gradients are clipped, but not to max_grad_norm";
    case clipped_by_shard: return "each GPU clips by the norm of its own shard, not by the global norm";
    case overflow_not_skipped: return "an fp16 step whose gradients overflowed changes the weights";
    case overflow_advances_schedule: return "an fp16 step that is skipped for an overflow still advances the learning rate's schedule";
    case weights_do_not_move: return "the optimizer's update never reaches the model";
    case updates_round_away: return "mixed precision keeps no fp32 weights, so small updates are lost to rounding";
    case loss_scale_never_applied: return "the update is divided by a loss scale that the loss was never multiplied by";
    case tied_weights_in_two_units: return "FSDP crashes on tied embeddings, whose two users it puts in different units";
    case logged_loss_wrong: return "the logged loss is not the loss that was trained on";
    case logged_norm_wrong: return "the logged grad_norm is not that of the gradients before clipping";

    case wrong_initial_weights: return "training does not start from the checkpoint or from the documented initialisation";
    case wrong_tensors_train: return "other weights train than those that were asked for";
    case frozen_weights_moved: return "a frozen weight changes";
    case tie_broken: return "tied embeddings become two tensors";
    case head_tied_again: return "the output head trains with the embedding's copy, and loses that when the adapter is saved";
    case ranks_drift_apart: return "GPUs end with different weights";
    case strategy_not_engaged: return "another parallelism or device placement runs than was asked for, with no warning";
    case sharding_mode_ignored: return "FSDP shards fully although another mode was asked for";
    case setting_ignored: return "a setting that was asked for, such as the precision, attention, checkpointing or dropout, has no effect";
    case kernel_not_used: return "a fused kernel or torch.compile is asked for, and plain torch runs in its place";
    case kernel_changes_gradients: return "a fused kernel or torch.compile gives wrong gradients, and the same job is right without it";
    case kernel_patch_misfits_model: return "the forward pass that Liger puts in place of the model's does not fit the model, or the way in which Trainer calls it";
    case splitting_changes_gradients: return "splitting the layers or rows over GPUs gives wrong gradients, and the same job is right on whole ones";
    case bad_id_accepted: return "a token id beyond the vocabulary trains without an error";

    case resume_changes_rows: return "a resumed run feeds other rows than the uninterrupted run";
    case resume_miscounts_steps: return "a resumed run takes another number of steps than remained";
    case resume_loses_weights: return "a resumed run does not start from the saved weights";
    case resume_loses_schedule: return "a resumed run does not continue the learning-rate schedule";
    case resume_loses_optimizer_state: return "a resumed run does not continue from the optimizer's state";
    case resume_loses_random_state: return "a resumed run draws other dropout masks than the uninterrupted run";
    case resume_loses_loss_scale: return "after resuming, fp16's loss scale starts again, so other steps are skipped";
    case saved_weights_wrong: return "the saved model or adapter is empty, partial or not what was trained";
    case merge_wrong: return "the merged model computes something else than the base with its adapter";

    case rows_not_scored_once: return "evaluation drops rows, or returns those that it repeated to fill a batch";
    case predictions_out_of_order: return "predictions are not in the order of the rows";
    case evaluation_counts_repeats: return "rows that are repeated to fill the last batch count in the evaluation loss";
    case evaluation_drops_ranks: return "of the last batch, the evaluation loss counts only the first rank's rows";
    case evaluation_mean_of_means: return "the evaluation loss weighs batches by their rows, not by their labels";

    case labels_on_another_device: return "the loss gets logits and labels from different devices";
    case count_on_another_device: return "the loss is divided by num_items_in_batch, which lies on another device";
    case count_cannot_be_scattered: return "DataParallel crashes on num_items_in_batch, which it cannot split";
    case unmapped_buffer: return "a buffer that the device map leaves out stays on the CPU";
    case tensors_on_two_devices: return "a layer of a split model gets tensors from different devices";
    case dispatch_joins_unequal_batches: return "accelerate crashes as it joins batches that were padded to different lengths";
    case unsharded_gradient: return "the optimizer crashes on a gradient that FSDP never reduced and sharded";
    case recomputes_freed_weights: return "with reentrant checkpointing, FSDP1 frees weights that a layer still needs";
    case checkpointing_cuts_gradients: return "with reentrant gradient checkpointing and frozen embeddings, the loss has no gradient";
    case checkpointing_shares_graph: return "with reentrant checkpointing, several layers go backward through one tensor that was made outside them";
    case checkpointing_drops_prefix: return "prefix tuning crashes with gradient checkpointing, which switches off the cache that holds the prefix";
    case smoothing_ignores_prompt: return "prompt tuning crashes with label smoothing, which forgets the virtual tokens";
    case prompt_saved_on_one_rank: return "saving a sharded prompt crashes or hangs, because only the first GPU takes part";
    case no_sync_under_zero: return "Trainer accumulates inside no_sync, which DeepSpeed forbids";
    case wraps_a_container: return "FSDP2 crashes, because the wrap policy hands it a list of layers";
    case sharded_twice: return "FSDP2 crashes, because an embedding is sharded on its own and again with the module around it";
    case unit_mixes_dtypes: return "FSDP is given fp32 and half-precision tensors in one unit";
    case embedding_not_found: return "FSDP2 asks for the input embedding of a model that has none";
    case fused_head_reads_shard: return "SFTTrainer crashes under FSDP1, because it reads the output head's weight while that is sharded";
    case fused_head_meets_wrapper: return "SFTTrainer crashes on the wrapper that peft puts around a tied head for trainable tokens";
    case fused_head_misses_body: return "SFTTrainer takes the whole model for its body, and finds no hidden states";
    case smoothing_misnames_model: return "with label smoothing, Trainer crashes as it looks for the model inside a tuned prefix or prompt";
    case module_saved_on_one_rank: return "saving modules_to_save under FSDP1 crashes or hangs, because one rank alone gathers them";
    case tying_meets_adapter: return "FSDP2 crashes as it ties the weights again, because peft has wrapped one of them";
    case shards_do_not_load: return "FSDP1 cannot load the sharded checkpoint that it saved";
    case empty_state_does_not_load: return "FSDP2 cannot resume an optimizer that has no state, such as plain SGD";
    case replica_has_no_parameters: return "under DataParallel, the model crashes as it asks a replica for its parameters";
    case outputs_cannot_be_gathered: return "DataParallel cannot join its replicas' caches or router outputs";
    case host_tensor_in_nccl: return "a tensor on the host is handed to NCCL, which takes only those on a GPU";
    case cache_breaks_backward: return "with its cache on, the model overwrites a state that its backward pass needs";
    case saved_model_does_not_load: return "the model that was saved cannot be loaded by the class that loaded the original";
    case cache_cannot_be_built: return "with its cache on, the model crashes as it builds that cache";
    case resume_rejects_config: return "Trainer cannot resume, because it reads the checkpoint's config as that of no particular model";
    case adapter_does_not_load: return "peft cannot load the adapter that it saved";
    case dora_reads_sharded_weight: return "DoRA crashes under FSDP1, because it reads LoRA's matrices while they are sharded";
    case ddp_counts_gradient_twice: return "with reentrant gradient checkpointing, DDP crashes as it looks for unused parameters";
    case sharded_meets_whole: return "an operation crashes on a mix of sharded and whole tensors";
    case reads_partitioned_weight: return "a sharded embedding table is read without being gathered, and that crashes";
    case prefix_misfits_cache: return "prefix tuning crashes, because the prefix has another shape than the model's keys and values";
    case prefix_has_another_dtype: return "under FSDP2's mixed precision, the prefix stays in fp32 and attention refuses it";
    case prefix_is_no_cache: return "prefix tuning crashes, because peft hands the model tuples where it takes a Cache";
    case prompt_classifier_not_built: return "peft cannot put a prompt on a classifier";
    case labels_column_dropped: return "the model's signature lacks `labels`, so Trainer drops them and gets no loss";
    case labels_misfit_logits: return "the model's loss crashes, because its labels and logits differ in length";
    case resume_rejects_prompt: return "Trainer cannot load a prompt from its own checkpoint";
    case zero3_counter_missing: return "ZeRO 3 crashes on a module that peft wraps";
    case schedule_misfits_groups: return "the learning-rate schedule crashes, because it has more parameter groups than the optimizer";
    case four_bit_repacked: return "on this CPU, never on a GPU, evaluating repacks 4-bit weights for a kernel that cannot train";
    case new_head_quantised: return "QLoRA crashes, because the classifier's new head is quantised with the rest";
    case four_bit_state_does_not_load: return "accelerate's load_state refuses the quantisation tables that its save_state wrote";
    case device_side_assert: return "a CUDA kernel met an index or a value out of range";
    case out_of_memory: return "the job ran out of memory";
    case collective_never_completes: return "training hangs, because one GPU waits for another that never joins it";
    case copy_corrupted: return "the machine, not the library: copies between two devices deliver wrong data";
    case collective_wrong: return "the machine or its network, not the library: GPUs exchange wrong data";

    case id_beyond_table: return "the data, not the library: a token id has no row in the embedding table";
    case special_token_in_content: return "the data, not the library: the text of a special token is read as that token";
    case row_without_labels: return "the data, not the library: a row has nothing left to train on";
    case empty_answer: return "the data, not the library: an answer is null or empty";
    case answer_cut_off: return "the data, not the library: truncation removes a whole answer from a conversation";
    case class_out_of_range: return "the data, not the library: a row's class is none of the model's";
    case pad_beyond_table: return "the tokenizer, not the library: the pad id has no row in the embedding table";

    case labels_shifted_twice: return "each position is trained to predict the token after the next";
    case wrong_targets: return "positions are trained on other tokens than the next";
    case softmax_twice: return "the cross-entropy is given probabilities in place of logits";
    case padding_trained_on: return "the padding is trained on";
    case padding_attended: return "tokens attend to the padding of their row";
    case padding_counted: return "the loss is averaged over padding and masked tokens too";
    case next_document_trained_on: return "a packed document is trained to predict the start of the next";
    case end_token_missing: return "no answer ends in an end token";
    case start_token_doubled: return "rows begin with the start token twice";
    case new_tokens_frozen: return "added tokens are targets, and their rows in the tables do not train";
    case new_head_frozen: return "a classifier's new head does not train";
    case loss_depends_on_split: return "the loss depends on how rows are split among micro-batches and ranks";
    case loss_scale_not_removed: return "the optimizer gets gradients that still have the loss scale";
    case clipped_too_early: return "the gradient is clipped while it is still being accumulated";
    case not_in_optimizer: return "tensors get a gradient, and no optimizer holds them";
    case optimizer_rebuilt: return "a new optimizer forgets the moments of earlier steps";
    case weights_changed_between_steps: return "weights change outside the optimizer";
    case ranks_share_rows: return "the ranks train on the same rows";
    case parameter_in_device_map: return "a device map names a parameter in place of its module";

    case added_loss_mean_of_means: return "a loss over tokens that is added to the main one is averaged in each micro-batch, so tokens in short batches count too much";
    case divided_by_generation: return "GRPO divides each step's loss by the tokens of all that it generated at once, so gradients are scaled by the accumulation steps over steps_per_generation";
    case divided_by_generation_average: return "GRPO divides a step's loss by the tokens of an average step of its generation, and not by its own";
    case reference_model_trains: return "the reference model is the policy itself, so nothing holds the policy back";
    case old_completions_taken_for_new: return "GRPO takes completions from an earlier step for the present policy's, so it neither weights nor clips them";
    case prompt_padding_shifts_positions: return "GRPO trains a model with learned positions at other positions than it generated at, because it counts the padding before a prompt";
    case divergence_alpha_flipped: return "DPO's alpha divergence is that of 1 minus the alpha that was asked for";
    case temperature_ignored: return "GRPO samples at a temperature, and trains as if it were 1";
    case kl_estimate_drops_ranks: return "in an epoch's short last batch, KTO leaves some GPUs out of its estimate of the KL divergence";
    case samples_off_policy: return "the model generates completions that are not those of the policy that trains";
    case resume_loses_reference_model: return "after resuming, the reference model is not the one that the run had";
    case schedule_misfits_deepspeed: return "the polynomial schedule cannot be built on DeepSpeed's optimizer";
    case eight_bit_state_not_gathered: return "FSDP cannot gather the state of an 8-bit optimizer to save it";
    case optimizer_refuses_shards: return "an optimizer of bitsandbytes cannot update FSDP2's sharded tensors";
    case parts_get_other_rows: return "ranks that share the work on one batch are fed different rows";
    case precomputed_on_one_rank: return "the reference model's precomputed scores are written to a temporary folder that only the first rank has";
    case masked_completions_counted: return "GRPO divides its loss by a count that includes the truncated completions that it has masked, so gradients are too small";
    case ld_alpha_counts_prompt: return "with ld_alpha, DPO counts a completion's tokens from the start of the prompt, and so leaves out its last ones";
    case pair_weight_misses_end: return "with use_weighting, DPO leaves each completion's last token out of its pair's weight";
    case margins_mixed: return "each pair of a reward model's batch is held to every pair's margin, and not to its own";
    case last_token_dropped: return "a batch's longest rows lose their last token, which is the end token";
    case end_token_doubled: return "the trainer adds an end token to a turn that its chat template has ended already";
    case reference_model_misses_fsdp2: return "under FSDP2, TRL wraps the reference model in FSDP1";
    case reference_model_on_first_gpu: return "under FSDP1, every rank loads the reference model onto the first GPU";
    case layer_class_missing: return "under FSDP1, peft looks for a class of layer that only the model with images has";
    case reference_model_not_updated: return "under FSDP1, sync_ref_model misses the weights that the reference model keeps gathered";
    case activation_replaced: return "the model computes another activation function than the one that it was pretrained with";
    case recomputed_with_other_masks: return "checkpointing recomputes a layer with other dropout masks, so the gradients are those of another forward pass";
    case completion_cut_away: return "a row that is too long loses more of its completion than its maximum length asks for";
    case sides_swapped: return "chosen and rejected answers change places, so the model learns to prefer the worse one";
    case negative_label_taken_for_true: return "KTO takes a label of -1 for desirable";
    case sampling_is_greedy: return "GRPO always takes the likeliest token, so a group's completions are the same and teach nothing";
    case group_incomplete: return "GRPO compares completions of different prompts as one group";
    case second_moment_rounds_to_zero: return "8-bit AdamW rounds a weight's second moment to zero and keeps its first, so that weight jumps by many times the learning rate";
  }
  // clang-format on
  __builtin_unreachable();
}

}  // namespace tunefork
