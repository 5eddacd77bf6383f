#include <nlohmann/json.hpp>

#include "records/errors.h"
#include "records/job.h"

// The library writes an optional, and does not read one.
template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  template <class Json>
  static void to_json(Json& written, const std::optional<Value>& value) {
    written = value ? Json(*value) : Json();
  }
  template <class Json>
  static void from_json(const Json& written, std::optional<Value>& value) {
    value = written.is_null() ? std::nullopt : std::optional(written.template get<Value>());
  }
};

namespace tunefork {

template <class Enum>
static Enum value_named(const std::string& text, std::initializer_list<const char*> names) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) throw BadInput("'" + text + "' is no value that this release knows");
  return static_cast<Enum>(found - names.begin());
}

// Names of an enum's values, in their order.
#define TUNEFORK_ENUM_NAMES(Enum, ...)                             \
  static void to_json(nlohmann::json& json, Enum value) {          \
    json = std::array{__VA_ARGS__}.at(static_cast<int>(value));    \
  }                                                                \
  static void from_json(const nlohmann::json& json, Enum& value) { \
    value = value_named<Enum>(json, {__VA_ARGS__});                \
  }

TUNEFORK_ENUM_NAMES(Architecture, "llama", "mistral", "mixtral", "qwen2", "qwen3", "falcon", "falcon2",
                    "gpt_bigcode", "gpt2", "bert", "other")
TUNEFORK_ENUM_NAMES(Size, "tiny", "slice", "full", "published")
TUNEFORK_ENUM_NAMES(Task, "train", "evaluate", "predict", "reload", "download", "copy", "collect",
                    "collect_natively", "describe", "instantiate", "place", "consult", "check_gpus")
TUNEFORK_ENUM_NAMES(Head, "causal", "single_label", "multi_label", "regression")
TUNEFORK_ENUM_NAMES(Attention, "by_default", "eager", "sdpa", "flash")
TUNEFORK_ENUM_NAMES(SdpaKernel, "unwatched", "any", "flash", "efficient", "cudnn")
TUNEFORK_ENUM_NAMES(HubKernels, "none", "layers", "attention")
TUNEFORK_ENUM_NAMES(Checkpointing, "off", "by_default", "reentrant", "non_reentrant")
TUNEFORK_ENUM_NAMES(PadToken, "own", "eos", "none")
TUNEFORK_ENUM_NAMES(Side, "right", "left")
TUNEFORK_ENUM_NAMES(Precision, "fp32", "tf32", "bf16_autocast", "bf16", "fp16_autocast")
TUNEFORK_ENUM_NAMES(Driver, "trainer", "accelerate", "trl")
TUNEFORK_ENUM_NAMES(Writing, "prompt_and_completion", "text", "conversation")
TUNEFORK_ENUM_NAMES(Joining, "none", "flattened", "packed")
TUNEFORK_ENUM_NAMES(Devices, "cpu", "virtual", "cuda")
TUNEFORK_ENUM_NAMES(Sharing, "none", "nccl", "gloo")
TUNEFORK_ENUM_NAMES(Collective, "all_reduce", "reduce_scatter", "all_gather", "broadcast")
TUNEFORK_ENUM_NAMES(Method, "full", "lora", "qlora", "prompt", "prefix")
TUNEFORK_ENUM_NAMES(Start, "seeded", "by_library", "from_text")
TUNEFORK_ENUM_NAMES(Labels, "all_but_first", "all", "completion", "scattered", "one_row_empty",
                    "most_rows_empty", "last_three")
TUNEFORK_ENUM_NAMES(Oddity, "none", "pad_inside", "ends_with_eos", "packed", "token_beyond_table",
                    "label_beyond_table")
TUNEFORK_ENUM_NAMES(Algorithm, "sgd", "adamw", "adamw_fused")
TUNEFORK_ENUM_NAMES(Schedule, "constant", "linear", "cosine")
TUNEFORK_ENUM_NAMES(Strategy, "single", "ddp", "fsdp1", "fsdp2", "zero0", "zero1", "zero2", "zero3", "split",
                    "data_parallel")
TUNEFORK_ENUM_NAMES(Shard, "full", "gradients_only", "hybrid")
TUNEFORK_ENUM_NAMES(Wrap, "by_layer", "by_size", "whole_model")
TUNEFORK_ENUM_NAMES(Mapping, "none", "automatic", "balanced", "in_order", "out_of_order", "revisiting",
                    "parameter_key", "no_buffer")
TUNEFORK_ENUM_NAMES(Watch, "gradients", "logits", "logs", "final_weights")
TUNEFORK_ENUM_NAMES(Sequel, "none", "resume_rows", "resume", "reload", "merge", "reseed")
TUNEFORK_ENUM_NAMES(Workaround, "none", "no_loss_kwargs", "average_tokens", "no_dispatch", "no_cache",
                    "input_gradients", "strategy_variable")
TUNEFORK_ENUM_NAMES(Corruption, "zeros", "garbage")

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RotaryScaling, factor, low, high, original_positions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Shape, id, architecture, hidden, mlp, layers, heads, kv_heads,
                                                head_size, vocabulary, positions, tied, norm_epsilon,
                                                rotary_base, rotary_scaling, window, size, hub_id, experts,
                                                chosen_experts, config, takes_positions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Adapter, method, rank, alpha, rank_stabilised, all_linear,
                                                targets, also_train, prepare_for_kbit, virtual_tokens, start)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RowPlan, count, windows, ragged, labels, oddity, longest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Row, tokens, labels, target, positions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Loader, iterable, drop_last, split_batches, even_batches,
                                                dispatch, draws, pad_to)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Optimizer, algorithm, rate, weight_decay, beta1, beta2,
                                                epsilon, clip, schedule, warmup)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Layout, strategy, devices)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Sharding, shard, wrap, original_parameters,
                                                load_on_first_rank, sharded_checkpoint, offload, zero_init,
                                                auto_values, bucket, own_optimizer, own_schedule,
                                                fp32_accumulation, log_warmup, gather_to_save, by_launcher,
                                                deepspeed_config)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CopyFault, source, target, corruption)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Paths, checkpoint, seeded, tokenizer, output, restore)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(
    Job, task, head, classes, rows, batch, accumulation, epochs, max_steps, loader, padding, pad_token,
    int32_labels, label_smoothing, adapter, optimizer, precision, overflow, attention, checkpointing, dropout,
    added_tokens, initialised_again, layers, sharding, mapping, collective, driver, watch, sequel, save_step,
    resume_devices, workaround, shape, layout, seed, devices, fault, data, evaluation_data, autocast_too,
    average_tokens, evaluation_step, prompt_text, device_map, paths, balance, writing, joining,
    must_recompute, sdpa_kernel, hub_kernels, sharing)

std::string to_json_text(const Job& job) {
  nlohmann::json json = job;
  json["schema"] = 1;
  // Derived here, so that a driver has nothing to work out.
  json["ranks"] = ranks(job.layout);
  json["pad_id"] = pad_id(job);
  json["total_steps"] = total_steps(job);
  return json.dump();
}

Job parse_job(const std::string& text) try {
  return nlohmann::json::parse(text);
} catch (const nlohmann::json::exception& error) {
  throw BadInput(std::string("it is no job: ") + error.what());
}

std::string name(Sharing sharing) { return nlohmann::json(sharing); }

}  // namespace tunefork
