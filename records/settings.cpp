#include "records/settings.h"

namespace tunefork {
namespace {

using nlohmann::json;
using NeedsOf = Needs (*)(const Job&);

template <class Value>
std::vector<json> all_values() {
  std::vector<json> values;
  if constexpr (std::is_enum_v<Value>) {
    for (const Value value : every<Value>()) values.emplace_back(value);
  } else if constexpr (std::is_same_v<Value, bool> || std::is_same_v<Value, std::optional<bool>>) {
    values = {false, true};
  }
  return values;
}

// An enum or a switch takes each of its values, and a number those that are given.
template <class Value>
JobSetting declared(const char* name, const char* key, Value& (*member)(Job&), std::vector<json> values = {},
                    NeedsOf needs = nullptr) {
  JobSetting setting{name, stored_as(key, member), values.empty() ? all_values<Value>() : std::move(values),
                     needs};
  std::erase(setting.values, setting.field.get(Job{}));
  return setting;
}

Feature in_training_arguments(const char* name) {
  return Feature::parameter(Options::training_arguments, name);
}
Feature in_sft_config(const char* name) { return Feature::parameter(Options::sft_config, name); }

Needs for_attention(const Job& job) {
  const ModelSettings& model = job.model;
  return needs_among({{model.attention == Attention::sdpa, Feature::sdpa(job.shape.type)},
                      {stands_in_for_flash(job), Api::replaceable_flash_attention},
                      {model.attention == Attention::flash && model.hub_kernels != HubKernels::attention &&
                           !stands_in_for_flash(job),
                       Feature::package("flash_attn")}});
}

Needs for_liger(const Job& job) {
  const KernelSettings& kernels = job.kernels;
  const bool is_loss = kernels.liger == Liger::preference_loss;
  const bool is_alone = !is_loss && kernels.liger != Liger::all;
  return needs_among(
      {{true, Feature::package("liger_kernel")},
       {!is_loss, Feature::liger(job.shape.type, is_alone ? stored_name(kernels.liger) : "")},
       {!kernels.before_loading, in_training_arguments("use_liger_kernel")},
       {!kernels.before_loading && kernels.liger != Liger::all, in_training_arguments("liger_kernel_config")},
       {is_loss && job.devices != Devices::cuda, Api::compiler_stance}});
}

Needs for_fused_head(const Job& job) {
  if (job.kernels.head == FusedHead::trl)
    return {Feature::package("trl"), Feature::package("triton"), Api::trl_triton_head};
  return needs_among(
      {{true, Feature::package("cut_cross_entropy")}, {job.devices != Devices::cuda, Api::compiler_stance}});
}

Needs for_device_map(const Job& job) {
  return needs_among({{is_automatic(job.model.mapping) && !has_own_oracle(job),
                       Feature::automatic_device_map(job.shape.type)}});
}

Needs for_sdpa_kernel(const Job& job) {
  return needs_among({{asks_for_sdpa_kernel(job), Api::sdpa_kernel},
                      {job.model.sdpa_kernel == SdpaKernel::flash, Api::flash_kernel},
                      {job.model.sdpa_kernel == SdpaKernel::cudnn, Api::cudnn_kernel}});
}

Needs for_hub_kernels(const Job&) { return {Feature::package("kernels"), Api::hub_kernel_switch}; }

Needs for_precision(const Job& job) {
  return needs_among({{job.numerics.precision == Precision::tf32, Api::tf32}});
}

Needs for_batching(const Job& job) {
  return {job.driver == Driver::accelerate ? Api::data_loader_configuration
                                           : in_training_arguments("accelerator_config")};
}

Needs for_averaging(const Job&) { return {in_training_arguments("average_tokens_across_devices")}; }

Needs for_workaround(const Job& job) {
  if (job.workaround == Workaround::no_dispatch) return for_batching(job);
  return job.workaround == Workaround::average_tokens ? for_averaging(job) : Needs{};
}

Needs for_driver(const Job& job) {
  if (job.driver != Driver::trl) return {};
  if (is_aligning(job)) return {Feature::package("trl")};
  const DatasetFormat format = job.sft.format;
  const bool by_turns = format == DatasetFormat::conversation || format == DatasetFormat::chat;
  // Nothing predicts a row's first token, so a prompt of one token needs no mask.
  const bool masks_prompt = has_chat_headers(job) || job.rows.labels != Labels::all_but_first ||
                            job.adapter.method == Method::prompt;
  return needs_among(
      {{true, Feature::package("trl")},
       {true, Api::sft_config},
       {!by_turns && !trains_whole_text(format) && masks_prompt, in_sft_config("completion_only_loss")},
       {by_turns, in_sft_config("assistant_only_loss")}});
}

Needs for_packing(const Job& job) {
  if (job.driver != Driver::trl) return {Api::flattening_collator};
  return needs_among({{job.sft.packing == Packing::flattened, in_sft_config("padding_free")},
                      {job.sft.packing == Packing::packed, in_sft_config("packing_strategy")},
                      {job.sft.packing == Packing::split, Api::split_packing}});
}

Needs for_end_token(const Job&) { return {in_sft_config("eos_token")}; }

Needs for_sft_loss(const Job& job) { return {Feature::sft_loss(stored_name(job.sft.loss))}; }

Needs for_schedule(const Job& job) {
  if (job.optimizer.schedule <= Schedule::cosine) return {};
  return {Feature::schedule(stored_name(job.optimizer.schedule)),
          in_training_arguments("lr_scheduler_kwargs")};
}

Needs for_groups(const Job& job) {
  return needs_among({{job.sharding.own_schedule, Api::deepspeed_rate_from_optimizer}});
}

Needs for_follow_up(const Job& job) {
  return needs_among({{job.driver == Driver::accelerate && resumes(job), Api::data_loader_configuration}});
}

Needs for_strategy(const Job& job) {
  const bool second = job.layout.strategy == Strategy::fsdp2;
  const Division& division = job.layout.division;
  const bool splits_layers = is_sharded_on_loading(job.layout) && mesh_of(job.layout).sharers > 1;
  const auto size = [](const char* name) { return Feature::parameter(Options::distributed_config, name); };
  return needs_among(
      {{is_zero(job.layout), Feature::package("deepspeed")},
       {splits_layers, size("tp_size")},
       {splits_layers, Api::tensor_parallelism_on_dtensors},
       {division.experts > 1, size("ep_size")},
       {division.shards > 1, size("fsdp_size")},
       {division.replicas > 1, size("dp_replicate_size")},
       {second, Api::fsdp2},
       {second && job.follow_up != FollowUp::none && !job.sharding.sharded_checkpoint,
        Api::fsdp2_consolidated_saving},
       {is_ulysses(job.layout), Api::ulysses},
       {division.context > 1 || (second && job.sharding.shard == Shard::hybrid), Api::parallelism_config}});
}

Needs in_lora_config(const char* name) { return {Feature::parameter(Options::lora_config, name)}; }
Needs for_rslora(const Job&) { return in_lora_config("use_rslora"); }
Needs for_tie(const Job&) { return in_lora_config("ensure_weight_tying"); }
Needs for_tokens(const Job&) { return in_lora_config("trainable_token_indices"); }
Needs for_exclusion(const Job&) { return in_lora_config("exclude_modules"); }
Needs for_rank_pattern(const Job&) { return in_lora_config("rank_pattern"); }
Needs for_alpha_pattern(const Job&) { return in_lora_config("alpha_pattern"); }
Needs for_lora_bias(const Job&) { return in_lora_config("lora_bias"); }
Needs for_start(const Job& job) {
  return needs_among({{job.adapter.start > Start::random, Feature::lora_start(dashed(job.adapter.start))}});
}
Needs for_all_linear(const Job&) { return {Api::all_linear}; }

std::vector<JobSetting> declare_all() {
#define OF TUNEFORK_MEMBER
  // clang-format off
  return {
    //       name in ids            key in job files               member                            values, needs
    declared("head",                "head",                        OF(objective.head)),
    declared("classes",             "classes",                     OF(objective.classes),            {1, 2}),
    declared("label-smoothing",     "label_smoothing",             OF(objective.label_smoothing),    {0.1}),
    declared("load-balancing",      "balance",                     OF(objective.load_balancing),     {0.5}),
    declared("average-tokens",      "average_tokens",              OF(objective.average_tokens),     {}, for_averaging),

    declared("rows",                "rows/count",                  OF(rows.count),                   {1, 3}),
    declared("steps",               "rows/windows",                OF(rows.steps),                   {2, 3}),
    declared("ragged",              "rows/ragged",                 OF(rows.ragged)),
    declared("labels",              "rows/labels",                 OF(rows.labels)),
    declared("edge-case",           "rows/oddity",                 OF(rows.edge_case)),
    declared("longest-row",         "rows/longest",                OF(rows.longest),                 {40}),

    declared("batch",               "batch",                       OF(batch),                        {1, 3}),
    declared("accumulation",        "accumulation",                OF(accumulation),                 {2, 3}),
    declared("epochs",              "epochs",                      OF(epochs),                       {2}),
    declared("max-steps",           "max_steps",                   OF(max_steps),                    {3}),

    declared("iterable",            "loader/iterable",             OF(loader.iterable)),
    declared("drop-last",           "loader/drop_last",            OF(loader.drop_last)),
    declared("split-batches",       "loader/split_batches",        OF(loader.split_batches),         {}, for_batching),
    declared("even-batches",        "loader/even_batches",         OF(loader.even_batches),          {}, for_batching),
    declared("dispatch",            "loader/dispatch",             OF(loader.dispatch),              {}, for_batching),
    declared("group-by-length",     "loader/by_length",            OF(loader.by_length)),
    declared("random-collator",     "loader/draws",                OF(loader.draws)),
    declared("pad-to",              "loader/pad_to",               OF(loader.pad_to),                {24}),
    declared("padding",             "padding",                     OF(loader.padding)),
    declared("pad-token",           "pad_token",                   OF(loader.pad_token)),
    declared("int32-labels",        "int32_labels",                OF(loader.int32_labels)),

    declared("method",              "adapter/method",              OF(adapter.method)),
    declared("rank",                "adapter/rank",                OF(adapter.rank),                 {8}),
    declared("alpha",               "adapter/alpha",               OF(adapter.alpha),                {4.0}),
    declared("rank-stabilised",     "adapter/rank_stabilised",     OF(adapter.rank_stabilised),      {}, for_rslora),
    declared("all-linear",          "adapter/all_linear",          OF(adapter.all_linear),           {}, for_all_linear),
    declared("targets",             "adapter/targets",             OF(adapter.targets)),
    declared("modules-to-save",     "adapter/also_train",          OF(adapter.also_train)),
    declared("prepare-for-kbit",    "adapter/prepare_for_kbit",    OF(adapter.prepare_for_kbit)),
    declared("virtual-tokens",      "adapter/virtual_tokens",      OF(adapter.virtual_tokens),       {1}),
    declared("adapter-start",       "adapter/start",               OF(adapter.start),                {}, for_start),
    declared("adapted-tables",      "adapter/adapted_tables",      OF(adapter.adapted_tables)),
    declared("saved-tables",        "adapter/saved_tables",        OF(adapter.saved_tables)),
    declared("ensure-tying",        "adapter/keeps_tie",           OF(adapter.keeps_tie),            {}, for_tie),
    declared("trainable-tokens",    "adapter/trains_tokens",       OF(adapter.trains_tokens),        {}, for_tokens),
    declared("regex-targets",       "adapter/targets_by_regex",    OF(adapter.targets_by_regex)),
    declared("exclude-module",      "adapter/excludes_module",     OF(adapter.excludes_module),      {}, for_exclusion),
    declared("last-layer-only",     "adapter/last_layer_only",     OF(adapter.last_layer_only)),
    declared("every-layer",         "adapter/every_layer",         OF(adapter.every_layer)),
    declared("rank-pattern",        "adapter/other_rank",          OF(adapter.other_rank),           {2}, for_rank_pattern),
    declared("alpha-pattern",       "adapter/other_alpha",         OF(adapter.other_alpha),          {2.0}, for_alpha_pattern),
    declared("bias",                "adapter/biases",              OF(adapter.biases)),
    declared("lora-bias",           "adapter/own_bias",            OF(adapter.own_bias),             {}, for_lora_bias),
    declared("lora-dropout",        "adapter/dropout",             OF(adapter.dropout),              {0.02}),

    declared("optimizer",           "optimizer/algorithm",         OF(optimizer.algorithm)),
    declared("rate",                "optimizer/rate",              OF(optimizer.rate),               {0.01}),
    declared("weight-decay",        "optimizer/weight_decay",      OF(optimizer.weight_decay),       {0.3}),
    declared("beta1",               "optimizer/beta1",             OF(optimizer.beta1),              {0.7}),
    declared("beta2",               "optimizer/beta2",             OF(optimizer.beta2),              {0.9}),
    declared("epsilon",             "optimizer/epsilon",           OF(optimizer.epsilon),            {1e-3}),
    declared("clip",                "optimizer/clip",              OF(optimizer.clip),               {0.05}),
    declared("schedule",            "optimizer/schedule",          OF(optimizer.schedule),           {}, for_schedule),
    declared("warm-up",             "optimizer/warmup",            OF(optimizer.warmup),             {2}),
    declared("floor",               "optimizer/floor",             OF(optimizer.floor)),
    declared("power",               "optimizer/power",             OF(optimizer.power)),
    declared("decay-steps",         "optimizer/decay_steps",       OF(optimizer.decay_steps)),
    declared("first-layer-rate",    "optimizer/first_layer_factor", OF(optimizer.first_layer_factor), {0.25}, for_groups),

    declared("precision",           "precision",                   OF(numerics.precision),           {}, for_precision),
    declared("autocast-too",        "autocast_too",                OF(numerics.autocast_too)),
    declared("low-loss-scale",      "low_loss_scale",              OF(numerics.low_loss_scale)),
    declared("overflow",            "overflow",                    OF(numerics.overflow)),

    declared("attention",           "attention",                   OF(model.attention),              {}, for_attention),
    declared("sdpa-kernel",         "sdpa_kernel",                 OF(model.sdpa_kernel),            {}, for_sdpa_kernel),
    declared("hub-kernels",         "hub_kernels",                 OF(model.hub_kernels),            {}, for_hub_kernels),
    declared("checkpointing",       "checkpointing",               OF(model.checkpointing)),
    declared("dropout",             "dropout",                     OF(model.dropout),                {0.02}),
    declared("added-tokens",        "added_tokens",                OF(model.added_tokens),           {3}),
    declared("initialised-again",   "initialised_again",           OF(model.initialised_again)),
    declared("layers",              "layers",                      OF(model.layers),                 {1, 3}),
    declared("device-map",          "mapping",                     OF(model.mapping),                {}, for_device_map),
    declared("tied",                "tied",                        OF(model.tied)),
    declared("cache",               "cache",                       OF(model.cache)),

    declared("liger",               "kernels/liger",               OF(kernels.liger),                {}, for_liger),
    declared("patched-before-loading", "kernels/before_loading",   OF(kernels.before_loading)),
    declared("fused-head",          "kernels/head",                OF(kernels.head),                 {}, for_fused_head),
    declared("compile",             "kernels/compiler",            OF(kernels.compiler)),

    declared("driver",              "driver",                      OF(driver),                       {}, for_driver),
    declared("dataset",             "writing",                     OF(sft.format)),
    declared("packing",             "joining",                     OF(sft.packing),                  {}, for_packing),
    declared("max-length",          "max_length",                  OF(sft.max_length),               {10}),
    declared("end-token-added",     "adds_end",                    OF(sft.adds_end),                 {}, for_end_token),
    declared("loss-type",           "loss_type",                   OF(sft.loss),                     {}, for_sft_loss),
    declared("watch",               "watch",                       OF(watch),                        {Watch::logs, Watch::final_weights}),

    declared("objective",             "alignment/objective",                   OF(alignment.objective)),
    declared("beta",                  "alignment/beta",                        OF(alignment.beta),                      {0.5}),
    declared("given-reference",       "alignment/reference/given",             OF(alignment.reference.given)),
    declared("precomputed-reference", "alignment/reference/precomputed",       OF(alignment.reference.precomputed)),
    declared("sync-steps",            "alignment/reference/sync_steps",        OF(alignment.reference.sync_steps),      {1}),
    declared("sync-share",            "alignment/reference/sync_share",        OF(alignment.reference.sync_share)),
    declared("dpo-loss",              "alignment/dpo/loss",                    OF(alignment.dpo.loss)),
    declared("dpo-smoothing",         "alignment/dpo/label_smoothing",         OF(alignment.dpo.label_smoothing)),
    declared("discopop-tau",          "alignment/dpo/discopop_tau",            OF(alignment.dpo.discopop_tau)),
    declared("divergence",            "alignment/dpo/divergence",              OF(alignment.dpo.divergence)),
    declared("divergence-alpha",      "alignment/dpo/alpha",                   OF(alignment.dpo.alpha)),
    declared("sft-weight",            "alignment/dpo/sft_weight",              OF(alignment.dpo.sft_weight),            {0.5}),
    declared("sft-as-rpo",            "alignment/dpo/sft_as_rpo",              OF(alignment.dpo.sft_as_rpo)),
    declared("ld-alpha",              "alignment/dpo/tail_weight",             OF(alignment.dpo.tail_weight),           {0.5}),
    declared("weighted-pairs",        "alignment/dpo/weighted",                OF(alignment.dpo.weighted)),
    declared("kto-loss",              "alignment/kto/loss",                    OF(alignment.kto.loss)),
    declared("desirable-weight",      "alignment/kto/desirable_weight",        OF(alignment.kto.desirable_weight),      {1.5}),
    declared("undesirable-weight",    "alignment/kto/undesirable_weight",      OF(alignment.kto.undesirable_weight),    {0.5}),
    declared("margins",               "alignment/reward/margins",              OF(alignment.reward.margins)),
    declared("center-rewards",        "alignment/reward/centering",            OF(alignment.reward.centering),          {0.1}),
    declared("grpo-loss",             "alignment/grpo/loss",                   OF(alignment.grpo.loss)),
    declared("generations",           "alignment/grpo/generations",            OF(alignment.grpo.generations)),
    declared("generation-steps",      "alignment/grpo/generation_steps",       OF(alignment.grpo.generation_steps),     {2}),
    declared("iterations",            "alignment/grpo/iterations",             OF(alignment.grpo.iterations),           {2}),
    declared("generates",             "alignment/grpo/generates",              OF(alignment.grpo.generates)),
    declared("longest-completion",    "alignment/grpo/longest_completion",     OF(alignment.grpo.longest_completion)),
    declared("mask-truncated",        "alignment/grpo/masks_truncated",        OF(alignment.grpo.masks_truncated)),
    declared("temperature",           "alignment/grpo/temperature",            OF(alignment.grpo.temperature),          {0.7}),
    declared("two-rewards",           "alignment/grpo/two_rewards",            OF(alignment.grpo.two_rewards)),
    declared("normalise-each-reward", "alignment/grpo/normalises_each_reward", OF(alignment.grpo.normalises_each_reward)),
    declared("scale-rewards",         "alignment/grpo/scaling",                OF(alignment.grpo.scaling)),
    declared("kl",                    "alignment/grpo/kl",                     OF(alignment.grpo.kl),                   {0.5}),
    declared("kl-by-ratio",           "alignment/grpo/kl_by_ratio",            OF(alignment.grpo.kl_by_ratio)),
    declared("clip-epsilon",          "alignment/grpo/epsilon",                OF(alignment.grpo.epsilon)),
    declared("clip-epsilon-high",     "alignment/grpo/epsilon_high",           OF(alignment.grpo.epsilon_high)),
    declared("clip-delta",            "alignment/grpo/delta",                  OF(alignment.grpo.delta)),
    declared("sapo-positive",         "alignment/grpo/sapo_positive",          OF(alignment.grpo.sapo_positive)),
    declared("sapo-negative",         "alignment/grpo/sapo_negative",          OF(alignment.grpo.sapo_negative)),
    declared("sequence-level",        "alignment/grpo/sequence_level",         OF(alignment.grpo.sequence_level)),
    declared("off-policy-threshold",  "alignment/grpo/off_policy_threshold",   OF(alignment.grpo.off_policy_threshold)),
    declared("entropy-share",         "alignment/grpo/entropy_share",          OF(alignment.grpo.entropy_share),        {0.4}),
    declared("entropy-bonus",         "alignment/grpo/entropy_bonus",          OF(alignment.grpo.entropy_bonus),        {0.5}),

    declared("strategy",            "layout/strategy",             OF(layout.strategy),              {}, for_strategy),
    declared("devices",             "layout/devices",              OF(layout.devices),               {2, 3, 4}),
    declared("context-ranks",       "layout/division/context",     OF(layout.division.context),      {2}),
    declared("tensor-ranks",        "layout/division/tensors",     OF(layout.division.tensors),      {2}),
    declared("expert-ranks",        "layout/division/experts",     OF(layout.division.experts),      {2}),
    declared("shard-ranks",         "layout/division/shards",      OF(layout.division.shards)),
    declared("replica-ranks",       "layout/division/replicas",    OF(layout.division.replicas)),
    declared("shard",               "sharding/shard",              OF(sharding.shard)),
    declared("wrap",                "sharding/wrap",               OF(sharding.wrap)),
    declared("original-parameters", "sharding/original_parameters", OF(sharding.original_parameters)),
    declared("load-on-first-rank",  "sharding/load_on_first_rank", OF(sharding.load_on_first_rank)),
    declared("sharded-checkpoint",  "sharding/sharded_checkpoint", OF(sharding.sharded_checkpoint)),
    declared("offload",             "sharding/offload",            OF(sharding.offload)),
    declared("zero-init",           "sharding/zero_init",          OF(sharding.zero_init)),
    declared("auto-values",         "sharding/auto_values",        OF(sharding.auto_values)),
    declared("bucket",              "sharding/bucket",             OF(sharding.bucket),              {500'000}),
    declared("deepspeed-optimizer", "sharding/own_optimizer",      OF(sharding.own_optimizer)),
    declared("deepspeed-schedule",  "sharding/own_schedule",       OF(sharding.own_schedule)),
    declared("fp32-accumulation",   "sharding/fp32_accumulation",  OF(sharding.fp32_accumulation)),
    declared("log-warm-up",         "sharding/log_warmup",         OF(sharding.log_warmup)),
    declared("gather-to-save",      "sharding/gather_to_save",     OF(sharding.gather_to_save)),
    declared("fsdp-checkpointing",  "sharding/checkpoints",        OF(sharding.checkpoints)),
    declared("by-launcher",         "sharding/by_launcher",        OF(sharding.by_launcher)),
    declared("deepspeed-config",    "sharding/deepspeed_config",   OF(sharding.deepspeed_config)),

    declared("follow-up",           "sequel",                      OF(follow_up),                    {}, for_follow_up),
    declared("save-step",           "save_step",                   OF(save_step),                    {1, 3}),
    declared("evaluation-step",     "evaluation_step",             OF(evaluation_step),              {1}),
    declared("resume-devices",      "resume_devices",              OF(resume_devices),               {1}),
    declared("workaround",          "workaround",                  OF(workaround),                   {}, for_workaround),
  };
  // clang-format on
#undef OF
}

}  // namespace

const std::vector<JobSetting>& job_settings() {
  static const std::vector<JobSetting> all = declare_all();
  return all;
}

std::string id_of(const JobSetting& setting, const json& value) {
  if (value.is_boolean()) return (value ? "" : "no-") + setting.name;
  std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  std::ranges::replace(text, '_', '-');
  if (value.is_number() && text.ends_with(".0")) text.resize(text.size() - 2);
  return setting.name + "=" + text;
}

Needs needs_of_settings(const Job& job) {
  static const Job plain;
  Needs needs;
  for (const JobSetting& setting : job_settings()) {
    if (setting.needs != nullptr && setting.field.get(job) != setting.field.get(plain))
      std::ranges::copy(setting.needs(job), std::back_inserter(needs));
  }
  return needs;
}

}  // namespace tunefork
