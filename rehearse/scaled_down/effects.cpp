#include "rehearse/scaled_down/effects.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "judge/claims.h"
#include "reference/adapter.h"
#include "reference/descent.h"
#include "rehearse/scaled_down/deepspeed.h"

namespace tunefork {
namespace {

// One setting in one case.
struct Seen {
  const std::string& name;
  const ScaledDownJob& plan;
  const Job& real;
  const Job& job;
  Aspect aspect;
  bool on_gpus;

  bool launched() const { return aspect == Aspect::as_launched; }
  bool saves() const { return job.save_step > 0 || job.follow_up != FollowUp::none; }
  bool updates() const { return aspect != Aspect::clipping && total_steps(job) > idle_steps(job); }
  bool adam() const {
    return updates() && optimizer_of(job.optimizer).name.find("adam") != std::string::npos;
  }
  bool schedules() const { return aspect != Aspect::clipping && shows_schedule(job); }
  bool ragged_end() const { return row_count(job) % global_batch(job) != 0; }
  bool zero(int least, int most = 3) const {
    return launched() && is_zero(job.layout) && zero_stage(job.layout) >= least &&
           zero_stage(job.layout) <= most;
  }
  bool fsdp() const { return is_fsdp(job.layout); }
  bool recomputes() const { return job.model.checkpointing != Checkpointing::off; }
  std::string in_deepspeed() const { return deepspeed_value(job.sharding.deepspeed_config, name); }
};

constexpr const char* unseen_masks =
    "dropout cannot be checked under DataParallel, or under FSDP1 with use_orig_params off";

// What a setting is if it acts in none of the cases.
struct Idle {
  Standing standing = Standing::blocking;
  const char* reason = "it acts in no case of the scaled-down job";
};

struct Effect {
  const char* names;  // a regular expression
  Claim shown_by;
  bool (*acts)(const Seen&);
  Idle idle;
  // For a size: its value in the case.
  std::string (*size)(const Seen&) = nullptr;
};

std::string count(std::int64_t number) { return std::to_string(number); }
std::string figure(double number) { return fmt::format("{}", number); }

// The first row that has the name applies.
const std::vector<Effect>& effects() {
  using S = const Seen&;
  using enum Claim;
  constexpr Idle needed;
  constexpr Idle unused{Standing::irrelevant, "this job does not use it"};
  constexpr Idle fewer_ranks{Standing::not_tested, "the scaled-down job has fewer ranks"};
  constexpr Idle quantised{Standing::not_tested,
                           "the scaled-down job is quantised only in plain NF4, under LoRA, unsharded"};
  // clang-format off
  static const std::vector<Effect> table{
    // The model and what is trained.
    {"model", gradients, [](S s) { return s.launched(); }, needed, [](S s) { return "a tiny " + s.job.shape.id; }},
    {"task_type|problem_type|adapter|use_peft|label_smoothing_factor", gradients, [](S s) { return s.launched(); }, needed},
    {"num_labels", gradients, [](S s) { return s.launched(); }, needed, [](S s) { return count(s.job.objective.classes); }},
    {"lora_r", gradients, [](S s) { return uses_lora(s.job.adapter); }, needed, [](S s) { return count(s.job.adapter.rank); }},
    {"lora_alpha", gradients, [](S s) { return uses_lora(s.job.adapter); }, needed, [](S s) { return figure(s.job.adapter.alpha); }},
    {"use_rslora|lora_(target_modules|target_linear|modules_to_save)", gradients, [](S s) { return uses_lora(s.job.adapter); }, needed},
    {"lora_dropout", dropout, [](S s) { return s.job.adapter.dropout > 0; },
     {Standing::not_tested, unseen_masks}},
    {"num_virtual_tokens", gradients, [](S s) { return s.launched(); }, needed, [](S s) { return count(s.job.adapter.virtual_tokens); }},
    {"prompt_tuning_init", start, [](S s) { return s.job.adapter.start == Start::from_text; }, needed},
    {"load_in_4bit|quantization_bit", gradients, [](S s) { return s.job.adapter.method == Method::qlora; }, quantised},
    {"resize_vocab", gradients, [](S s) { return s.job.model.added_tokens > 0; }, needed},
    {"bf16|fp16|pure_bf16|mixed_precision|dtype", precision, [](S s) { return s.launched() && s.job.adapter.method != Method::qlora; },
     {Standing::not_tested, "the job ran with it, but 4-bit layers compute in a dtype of their own"}},
    {"attn_implementation", attention, [](S s) { return s.launched(); }, needed},
    {"(disable_)?gradient_checkpointing|use_reentrant", checkpointing, [](S s) { return s.recomputes(); }, unused},

    // Rows and batches.
    {"per_device_train_batch_size", rows, [](S s) { return s.launched(); }, needed, [](S s) { return count(s.job.batch); }},
    {"(launcher.)?gradient_accumulation_steps", rows, [](S s) { return s.launched(); }, needed, [](S s) { return count(s.job.accumulation); }},
    {"num_train_epochs", rows, [](S s) { return s.launched() && s.plan.max_steps == 0; }, unused, [](S s) { return count(total_steps(s.job)) + " steps"; }},
    {"max_steps", rows, [](S s) { return s.launched() && s.plan.max_steps > 0; }, unused, [](S s) { return count(s.job.max_steps); }},
    {"dataloader_drop_last", rows, [](S s) { return s.launched() && s.ragged_end(); }, unused},
    {"even_batches", rows, [](S s) { return s.launched() && s.ragged_end() && !s.job.loader.drop_last && ranks(s.job.layout) > 1; }, unused},
    {"split_batches|dispatch_batches|average_tokens_across_devices", gradients, [](S s) { return s.launched() && replicas(s.job.layout) > 1; }, unused},
    {"streaming|pad_to_max_length", rows, [](S s) { return s.launched(); }, needed},
    {"packing|packing_strategy|padding_free", gradients, [](S s) { return s.aspect == Aspect::packing; }, needed},
    {"padding_side", gradients, [](S s) { return s.launched() && (s.job.batch > 1 || s.job.loader.pad_to > 0); }, unused},

    // The optimizer and its schedule.
    {"optim|weight_decay|deepspeed.optimizer.(type|params.(weight_decay|adam_w_mode|torch_adam))", updates, [](S s) { return s.updates(); }, needed},
    {"learning_rate|deepspeed.optimizer.params.lr", updates, [](S s) { return s.updates(); }, needed, [](S s) { return figure(s.job.optimizer.rate); }},
    {"adam_beta[12]|deepspeed.optimizer.params.betas", updates, [](S s) { return s.adam() && total_steps(s.job) > 1; }, unused},
    {"adam_epsilon|deepspeed.optimizer.params.eps", updates, [](S s) { return s.adam() && s.job.optimizer.epsilon == s.real.optimizer.epsilon; }, unused},
    {"max_grad_norm|deepspeed.gradient_clipping", updates, [](S s) { return s.real.optimizer.clip > 0 ? s.aspect == Aspect::clipping : s.launched(); }, needed,
     [](S s) { return figure(s.job.optimizer.clip); }},
    {"lr_scheduler_type|deepspeed.scheduler.(type|params.(warmup_(type|min_ratio)|cos_min_ratio))", schedule, [](S s) { return s.schedules(); }, needed},
    {"lr_scheduler_kwargs.(min_lr_rate|power)", schedule, [](S s) { return s.schedules() && !s.job.sharding.own_schedule; }, unused},
    {"lr_scheduler_kwargs.(min_lr|lr_end)", schedule, [](S s) { return s.schedules() && !s.job.sharding.own_schedule; }, unused,
     [](S s) { return fmt::format("{:.6g}", s.job.optimizer.floor * s.job.optimizer.rate); }},
    {"lr_scheduler_kwargs.num_(decay|stable)_steps", schedule, [](S s) { return s.schedules() && !s.job.sharding.own_schedule; }, unused,
     [](S s) { return count(s.name.ends_with("decay_steps") ? s.job.optimizer.decay_steps : first_decaying_step(s.job) - s.job.optimizer.warmup); }},
    {"deepspeed.scheduler.params.warmup_m(in|ax)_lr", schedule, [](S s) { return s.schedules(); }, needed, [](S s) { return s.in_deepspeed(); }},
    {"warmup_(steps|ratio)|deepspeed.scheduler.params.warmup_num_steps", schedule, [](S s) { return s.schedules() && (s.job.optimizer.warmup > 0) == (s.plan.warmup > 0); }, needed,
     [](S s) { return count(s.job.optimizer.warmup) + (s.name == "warmup_ratio" && s.plan.warmup > 0 ? " of " + count(total_steps(s.job)) + " steps" : ""); }},
    {"deepspeed.scheduler.params.total_num_steps", schedule, [](S s) { return s.schedules(); }, needed, [](S s) { return count(total_steps(s.job)); }},

    // Between the steps.
    {"do_eval|eval_strategy", evaluation, [](S s) { return s.job.evaluation_step > 0; }, unused},
    {"save_strategy", finishes, [](S s) { return s.job.save_step > 0; }, unused},
    {"save_steps", finishes, [](S s) { return s.job.save_step > 0; }, unused, [](S s) { return count(s.job.save_step); }},
    {"resume_from_checkpoint", resume, [](S s) { return s.aspect == Aspect::resuming; }, needed},

    // Devices.
    {"launcher.(num_processes|nproc_per_node|include)", strategy, [](S s) { return s.job.layout.devices == s.real.layout.devices; }, fewer_ranks},
    {"launcher.nnodes", strategy, [](S) { return false; }, {Standing::not_tested, "the scaled-down job runs on one node"}},
    {"launcher.(distributed_type|multi_gpu|use_fsdp|use_deepspeed)", strategy, [](S s) { return s.launched(); }, needed},
    {"device_map", strategy, [](S s) { return s.job.model.mapping != Mapping::none; }, needed},
    {"fsdp|fsdp_(sharding_strategy|reshard_after_forward)", strategy, [](S s) { return s.fsdp() && s.job.sharding.shard == s.real.sharding.shard; },
     {Standing::not_tested, "hybrid sharding takes four ranks, and the scaled-down job shards fully over fewer"}},
    {"fsdp_(version|auto_wrap_policy|cpu_ram_efficient_loading)", strategy, [](S s) { return s.fsdp(); }, needed},
    {"fsdp_offload_params|deepspeed.zero_optimization.(cpu_offload|offload_(optimizer|param).(device|pin_memory))", offload,
     [](S s) { return s.launched() && s.job.sharding.offload; }, unused},
    {"fsdp_use_orig_params", strategy, [](S s) { return s.job.layout.strategy == Strategy::fsdp1; }, unused},
    {"fsdp_transformer_layer_cls_to_wrap", strategy, [](S s) { return s.fsdp() && s.job.sharding.wrap == Wrap::by_layer; }, unused},
    {"fsdp_min_num_params", strategy, [](S s) { return s.fsdp() && s.job.sharding.wrap == Wrap::by_size; }, unused, [](S) { return count(1000); }},
    {"fsdp_sync_module_states", strategy, [](S s) { return s.job.layout.strategy == Strategy::fsdp1 && s.on_gpus; },
     {Standing::not_tested, "only FSDP1 on GPUs does that, and the scaled-down job's ranks start from the same weights"}},
    {"fsdp_state_dict_type", finishes, [](S s) { return s.fsdp() && s.saves(); }, unused},

    // The rest of DeepSpeed's config.
    {"deepspeed|deepspeed.(zero_optimization.stage|prescale_gradients|gradient_predivide_factor)", strategy, [](S s) { return s.zero(0); }, needed},
    {"deepspeed.(bf|fp)16.enabled", precision, [](S s) { return s.zero(0); }, needed},
    {"deepspeed.fp16.loss_scale", loss_scaling, [](S s) { return s.zero(0); }, needed},
    {"deepspeed.(communication_data_type|data_types.grad_accum_dtype)", gradients, [](S s) { return s.zero(0); }, needed},
    {"deepspeed.(train_.*batch_size.*|gradient_accumulation_steps|fp16.initial_scale_power|zero_optimization.(reduce|allgather)_bucket_size)", gradients,
     [](S s) { return s.zero(0); }, needed, [](S s) { return s.in_deepspeed(); }},
    {"deepspeed.zero_optimization.stage3_(prefetch_bucket_size|param_persistence_threshold)", gradients, [](S s) { return s.zero(3); }, unused,
     [](S s) { return s.in_deepspeed(); }},
    {"deepspeed.zero_optimization.(overlap_comm|contiguous_gradients|reduce_scatter)", gradients, [](S s) { return s.zero(1); }, unused},
    {"deepspeed.zero_optimization.(allgather_partitions|round_robin_gradients|use_multi_rank_bucket_allreduce|ignore_unused_parameters)", gradients,
     [](S s) { return s.zero(1, 2); }, unused},
    {"launcher.zero3_init_flag", strategy, [](S s) { return s.zero(3); }, unused},
    {"deepspeed.zero_optimization.stage3_gather_16bit_weights_on_model_save", finishes, [](S s) { return s.zero(3) && s.saves(); }, unused}};
  // clang-format on
  return table;
}

// Null if the table lacks it.
const Effect* effect_of(const std::string& name) {
  const auto row = std::ranges::find_if(
      effects(), [&](const Effect& effect) { return RE2::FullMatch(name, effect.names); });
  return row != effects().end() ? &*row : nullptr;
}

// Whether the case held that claim against evidence, and did not find the setting ignored.
bool shows(const RehearsedCase& ran, Claim claim) {
  // After a crash or a hang, nothing tells which settings had acted.
  const Verdict& verdict = ran.result.verdict;
  if (verdict.outcome != Outcome::pass && verdict.outcome != Outcome::fail) return false;
  const bool of_steps = claim == Claim::gradients || claim == Claim::updates;
  if (of_steps && ran.job.watch == Watch::final_weights) claim = Claim::final_weights;
  const auto judged = std::ranges::find(verdict.claims, name(claim), &JudgedClaim::id);
  const auto ignored = [](const std::string& cause) {
    return RE2::FullMatch(cause, ".*-(ignored|not-engaged)");
  };
  return judged != verdict.claims.end() && judged->outcome != Outcome::error &&
         std::ranges::none_of(judged->causes, ignored);
}

// Empty if the case has the job's own value.
std::string shrinking(const Effect& effect, const Seen& seen, const std::string& written) {
  if (effect.size == nullptr || written == "auto") return "";
  const std::string size = effect.size(seen);
  double own = 0;
  double real = 0;
  const bool numbers = RE2::FullMatch(size, "(.*)", &own) && RE2::FullMatch(written, "(.*)", &real);
  if (numbers && own == real) return "";
  return (numbers && own > real ? "run as " : "scaled down to ") + size;
}

void mark_effect(const std::string& name, const Effect& effect, const ScaledDownJob& plan,
                 const std::vector<RehearsedCase>& cases, Settings& settings) {
  const char* const unseen = "no case showed it to act";
  Idle idle = effect.idle;
  for (const RehearsedCase& ran : cases) {
    const Seen seen{name, plan, plan.job, ran.job, ran.aspect, ran.result.devices != "cpu"};
    if (!effect.acts(seen)) continue;
    if (shows(ran, effect.shown_by))
      return settings.mark(name, Standing::tested, shrinking(effect, seen, settings.peek(name).value_or("")));
    // A case that did not pass decides the exit status by itself.
    const bool accepted = ran.result.verdict.outcome == Outcome::pass || ran.result.waived;
    if (accepted || idle.reason != unseen)
      idle = {accepted ? Standing::blocking : Standing::not_tested, unseen};
  }
  settings.mark(name, idle.standing, idle.reason);
}

}  // namespace

void mark_effects(const ScaledDownJob& plan, const std::vector<RehearsedCase>& cases, Settings& settings) {
  if (const double rate = plan.job.model.dropout; rate > 0) {
    const bool is_shown =
        std::ranges::any_of(cases, [](const RehearsedCase& ran) { return shows(ran, Claim::dropout); });
    const bool is_seen =
        std::ranges::any_of(cases, [](const RehearsedCase& ran) { return has_dropout(ran.job); });
    settings.remark("the model's dropout", is_shown ? Standing::tested : Standing::not_tested,
                    is_shown  ? fmt::format("run at {} wherever the architecture has it", rate)
                    : is_seen ? "no case showed it to act"
                              : unseen_masks);
  }
  if (optimizer_of(plan.job.optimizer).rounding == Rounding::state_in_8_bits && settings.says("adam_beta2"))
    settings.mark("adam_beta2", Standing::not_tested,
                  "over a few steps, it changes an update less than 8 bits do");
  for (const std::string& name : settings.unmarked()) {
    const Effect* effect = effect_of(name);
    if (effect == nullptr) continue;
    if (settings.was_read(name)) {
      mark_effect(name, *effect, plan, cases, settings);
    } else if (name != "device_map" && !settings.is_on(name)) {
      settings.mark(name, Standing::irrelevant, "it changes nothing at this value");
    }
  }
}

void mark_untrained(Settings& settings) {
  for (const std::string& name : settings.unmarked()) {
    if (effect_of(name) != nullptr ||
        standing_by_name(name, settings.peek(name).value_or("?")).standing != Standing::irrelevant)
      settings.mark(name, Standing::not_tested, "no scaled-down job trained");
  }
}

}  // namespace tunefork
