#include "judge/causes/crashes.h"

#include <algorithm>

#include "judge/causes/gpu_errors.h"
#include "reference/adapter.h"

namespace tunefork {
namespace {

using Phrases = std::vector<std::string_view>;

bool mentions_any(std::string_view text, const Phrases& phrases) {
  return std::ranges::any_of(phrases,
                             [&](auto phrase) { return text.find(phrase) != std::string_view::npos; });
}

// A crash is known by what its exception says and by a place in its traceback. The first that fits is named.
struct Signature {
  Cause cause;
  Phrases says;
  Phrases where{""};
  bool applies = true;  // to this job
};

}  // namespace

Cause cause_of_crash(const Job& job, const RankTrace& rank) {
  const Phrases two_devices{"Expected all tensors to be on the same device",
                            "same device as the indexed tensor", "to have the same device"};
  const Phrases sharded_read{"DTensor", "'weight' must be 2-D", "gloo", "NCCL", "Connection", "storage"};
  const bool prefix = job.adapter.method == Method::prefix;
  const bool sharded = is_fsdp(job.layout) || is_zero(job.layout);
  const std::vector<Signature> signatures{
      {Cause::count_on_another_device, two_devices, {"/ num_items_in_batch"}},
      {Cause::labels_on_another_device,
       two_devices,
       {"cross_entropy", "mse_loss", "in __call__\n    nll_loss"}},
      {Cause::unmapped_buffer, two_devices, {"inv_freq"}},
      {Cause::tensors_on_two_devices, two_devices},
      {Cause::tensors_on_two_devices, {"Calculated loss must be on the original device"}},
      {Cause::dispatch_joins_unequal_batches,
       {"Sizes of tensors must match", "batches of different size"},
       {"accelerate/data_loader.py"},
       is_dispatched(job)},
      {Cause::unsharded_gradient,
       {"must match the size of tensor", "doesn't match the broadcast shape", "must have the same"},
       {"torch/optim/"},
       is_fsdp(job.layout)},
      {Cause::checkpointing_cuts_gradients, {"does not require grad and does not have a grad_fn"}},
      {Cause::smoothing_ignores_prompt,
       {"must match the size of tensor"},
       {"masked_fill_(padding_mask"},
       uses_virtual_tokens(job.adapter)},
      // A rank that hangs or dies in a collective has no exception of its own.
      {Cause::prompt_saved_on_one_rank,
       rank.ending == Ending::raised ? sharded_read : Phrases{""},
       {"get_prompt_embedding_to_save"},
       sharded},
      {Cause::unsharded_gradient, {"Expects tensor to be sharded"}},
      {Cause::count_cannot_be_scattered, {"at least a 1-dimensional tensor"}, {"scatter_gather.py"}},
      {Cause::no_sync_under_zero, {"no_sync context manager"}},
      {Cause::tied_weights_in_two_units, {"is shared with a parameter already managed"}},
      {Cause::tied_weights_in_two_units,
       {"size mismatch, got"},
       {"self.lm_head("},
       is_fsdp(job.layout) && job.shape.tied},
      {Cause::wraps_a_container, {"does not support containers"}},
      {Cause::ddp_counts_gradient_twice, {"mark a variable ready only once"}},
      {Cause::sharded_twice, {"value was None", "should not be"}, {"_init_sharding_spec_tp"}},
      {Cause::dora_reads_sharded_weight, {"IndexError", "size"}, {"lora/dora.py"}, is_fsdp(job.layout)},
      {Cause::new_head_quantised,
       {"AssertionError"},
       {"fix_4bit_weight_quant_state"},
       is_new_head(job.objective.head)},
      {Cause::cache_breaks_backward, {"modified by an inplace operation"}, {""}, job.model.cache},
      {Cause::four_bit_state_does_not_load, {"in loading state_dict"}, {"quant_state.bitsandbytes"}},
      {Cause::adapter_does_not_load, {"in loading state_dict for Peft"}, {"load_adapter"}},
      {Cause::host_tensor_in_nccl, {"No backend type associated with device type cpu"}},
      {Cause::replica_has_no_parameters, {"StopIteration"}, {"parallel_apply.py"}},
      {Cause::shards_do_not_load, {"Expected ShardedTensor"}},
      {Cause::tying_meets_adapter, {"attribute 'weight' already exists"}, {"in tie_weights"}},
      {Cause::module_saved_on_one_rank,
       {""},
       {"in adapter_state_dict"},
       job.layout.strategy == Strategy::fsdp1},
      {Cause::smoothing_misnames_model, {"has no attribute 'model'"}, {"base_model.model._get_name()"}},
      {Cause::fused_head_meets_wrapper, {"'TrainableTokensWrapper' object has no attribute"}, {"trl/"}},
      {Cause::fused_head_misses_body, {"has no attribute 'last_hidden_state'"}, {"trl/"}},
      {Cause::embedding_not_found, {"`get_input_embeddings` not"}, {"accelerate/"}},
      {Cause::checkpointing_shares_graph, {"through the graph a second time"}, {"utils/checkpoint.py"}},
      {Cause::wraps_a_container, {"Index given to ParameterDict"}, {"fully_sharded_data_parallel.py"}},
      {Cause::recomputes_freed_weights,
       {"must be a matrix", "size of tensor", "size mismatch", "storage of size 0", "normalized_shape"},
       {"ctx.run_function"},
       job.layout.strategy == Strategy::fsdp1},
      {Cause::fused_head_reads_shard,
       {"mat2 must be a matrix", "is a view and its base", "storage of size 0"},
       {"_fused_forward"},
       is_fsdp(job.layout)},
      {Cause::outputs_cannot_be_gathered,
       {"zip() argument", "converted to Scalar", "not iterable"},
       {"in gather_map"}},
      {Cause::unit_mixes_dtypes,
       {"Must flatten tensors with uniform dtype", "expects uniform original parameter dtype"}},
      {Cause::empty_state_does_not_load, {"Expected device to be set"}, {"_load_optim_state_dict"}},
      {Cause::prefix_has_another_dtype, {"to have the same dtype", "expected scalar type"}, {""}, prefix},
      {Cause::tied_weights_in_two_units, {"Expects DTensor to be moved"}, {"fully_shard("}, job.shape.tied},
      {Cause::recomputes_freed_weights,
       {"Segmentation fault"},
       {"utils/checkpoint.py"},
       job.layout.strategy == Strategy::fsdp1},
      {Cause::resume_rejects_config, {"validat"}, {"_load_from_checkpoint"}},
      {Cause::cache_cannot_be_built, {"Error"}, {"cache_utils.py"}, job.model.cache},
      {Cause::saved_model_does_not_load,
       {"Unrecognized configuration class"},
       {"from_pretrained"},
       job.task == Task::reload},
      {Cause::sharded_meets_whole, {"mixed torch.Tensor and DTensor"}},
      {Cause::reads_partitioned_weight, {"'weight' must be 2-D", "vec (0)"}},
      {Cause::checkpointing_drops_prefix,
       {"size of tensor", "size of the tensor"},
       {""},
       prefix && job.model.checkpointing != Checkpointing::off},
      {Cause::checkpointing_drops_prefix,
       {"out of bounds"},
       {"_upad_input"},
       prefix && job.model.checkpointing != Checkpointing::off},
      {Cause::prefix_misfits_cache, {"Sizes of tensors must match"}, {"cache_utils.py"}, prefix},
      {Cause::prefix_is_no_cache, {"'tuple' object has no attribute"}, {"past_key_value"}, prefix},
      {Cause::prompt_classifier_not_built,
       {"add_adapter() got an unexpected keyword", "has no attribute 'modules_to_save'"},
       {"peft_model.py"},
       classifies_rows(job.objective.head) && uses_virtual_tokens(job.adapter)},
      {Cause::labels_column_dropped, {"did not return a loss"}},
      {Cause::labels_misfit_logits, {"to match target batch_size"}},
      {Cause::resume_rejects_prompt, {"'method' has no len()"}, {"_load_from_checkpoint"}},
      {Cause::zero3_counter_missing, {"no attribute 'ds_grads_remaining'"}},
      {Cause::schedule_misfits_groups, {"zip() argument 2 is longer"}, {"torch/optim/lr_scheduler.py"}},
      {Cause::four_bit_repacked, {"in-place operation"}, {"in matmul_4bit\n    result += bias"}},
      {Cause::schedule_misfits_deepspeed, {"has no attribute 'defaults'"}, {"transformers/optimization.py"}},
      {Cause::eight_bit_state_not_gathered,
       {"Boolean value of Tensor", "__bnb_optimizer_quant_state__"},
       {"fsdp/_optim_utils.py"}},
      {Cause::eight_bit_state_not_gathered, {"OptimState8bit dispatch"}, {"torch/distributed/"}},
      {Cause::reference_model_misses_fsdp2,
       {""},
       {"in prepare_fsdp"},
       job.layout.strategy == Strategy::fsdp2},
      {Cause::reference_model_on_first_gpu, {"Inconsistent compute device"}, {"in prepare_fsdp"}},
      {Cause::layer_class_missing, {"Could not find the transformer layer class"}, {"peft/utils"}},
      {Cause::optimizer_refuses_shards,
       {"does not have a sharding strategy", "DTensor"},
       {"bitsandbytes/optim"}},
      {Cause::precomputed_on_one_rank, {"Failed to open local file"}, {"_precompute_ref_log"}},
      {Cause::reference_model_not_updated,
       {"must match the size"},
       {"in _sync_target_model"},
       job.layout.strategy == Strategy::fsdp1},
      {Cause::sharded_model_cannot_checkpoint, {"Resuming is not supported for models sharded at load time"}},
      {Cause::tensor_plan_misfits_model,
       {"must match the size", "is a view and is being modified inplace",
        "automatic conversion of the weights"},
       {"transformers/model"},
       job.layout.division.tensors > 1},
      {Cause::kernel_patch_misfits_model,
       {"TypeError", "AttributeError", "skip_logits"},
       {"liger_kernel/transformers/model/"}},
      {Cause::reference_model_not_made, {"not compatible with `create_reference_model()`"}},
      {Cause::gathers_unequal_tensors,
       {"op.preamble.length", "Received data size"},
       {"in gather_for_metrics"}},
      {Cause::checkpointing_extends_cache, {"Recomputed values"}, {""}, job.sharding.checkpoints},
      {Cause::recomputes_partitioned_weights,
       {"recomputed metadata: {'shape': torch.Size([0])"},
       {""},
       is_zero(job.layout)},
      {Cause::size_policy_broken, {"has no attribute 'numel'"}, {"min_num_params"}},
      {Cause::sharded_adapter_does_not_load, {"in loading state_dict for FSDPPeft"}, {"load_fsdp_model"}},
      {Cause::ulysses_group_missing, {"'NoneType' object"}, {"torch_device_mesh[\"sp\"]"}},
      {Cause::context_parallel_not_prepared, {"no attribute '_cp_context'"}},
      {Cause::ulysses_lacks_positions,
       {"Ulysses SP requires `position_ids`"},
       {""},
       job.driver == Driver::trl},
      {Cause::device_side_assert, {"device-side assert"}},
      {Cause::out_of_memory, {"out of memory", "can't allocate memory", "MemoryError", "std::bad_alloc"}},
  };
  const std::string error = error_of(rank);
  for (const Signature& signature : signatures) {
    if (signature.applies && mentions_any(error, signature.says) &&
        mentions_any(rank.traceback, signature.where))
      return signature.cause;
  }
  return Cause::unexplained;
}

Cause cause_of_hang(const Job& job, const std::string& traceback) {
  const Cause known = cause_of_crash(job, {.ending = Ending::hung, .traceback = traceback});
  return known == Cause::unexplained && mentions_any(traceback, {"distributed_c10d.py"})
             ? Cause::collective_never_completes
             : known;
}

}  // namespace tunefork
