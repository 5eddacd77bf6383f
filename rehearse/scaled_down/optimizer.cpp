// The job's optimizer and schedule, from Trainer's settings.
#include "reference/optimizer.h"
#include "base/enums.h"
#include "rehearse/scaled_down/plan.h"

namespace tunefork {
namespace {

std::optional<Algorithm> algorithm_named(const std::string& optim) {
  if (optim == "adamw") return Algorithm::adamw;
  if (optim == "adamw_8bit") return Algorithm::adamw_8bit;
  for (const Algorithm algorithm : every<Algorithm>()) {
    if (optimizer_of({.algorithm = algorithm}).name == optim && !optim.empty()) return algorithm;
  }
  return std::nullopt;
}

// Any other of the schedule's options stays unread, and so prevents a pass.
void plan_schedule(Settings& settings, OptimizerSettings& optimizer) {
  const std::string name = *settings.word("lr_scheduler_type");
  const auto schedule = magic_enum::enum_cast<Schedule>(name == "constant_with_warmup" ? "constant" : name);
  optimizer.schedule = schedule.value_or(Schedule::linear);
  const auto option = [&](const std::string& key) { return settings.number("lr_scheduler_kwargs." + key); };
  const auto lacks = [&](const char* reason) {
    settings.mark("lr_scheduler_type", Standing::blocking, reason);
    optimizer.schedule = Schedule::linear;
  };
  if (!schedule) return lacks("the reference lacks it, and the scaled-down job has a linear one");
  if (schedule == Schedule::polynomial) {
    optimizer.floor = option("lr_end").value_or(1e-7) / optimizer.rate;
    optimizer.power = option("power").value_or(1);
    if (!(optimizer.floor < 1)) lacks("Trainer refuses it unless lr_end is below the learning rate");
  } else if (schedule == Schedule::cosine_with_min_lr) {
    const std::optional<double> least = option("min_lr");
    const std::optional<double> share = option("min_lr_rate");
    if (least.has_value() == share.has_value() || optimizer.rate == 0)
      return lacks("Trainer refuses it unless lr_scheduler_kwargs has either min_lr or min_lr_rate");
    optimizer.floor = least ? *least / optimizer.rate : *share;
  } else if (schedule == Schedule::warmup_stable_decay) {
    option("num_stable_steps");
    optimizer.decay_steps = 3;
    if (!option("num_decay_steps"))
      lacks("Trainer refuses it without num_decay_steps in lr_scheduler_kwargs");
  }
}

}  // namespace

void plan_optimizer(Settings& settings, ScaledDownJob& plan) {
  const std::string algorithm = *settings.word("optim");
  const std::string schedule = *settings.word("lr_scheduler_type");
  if (!algorithm_named(algorithm))
    settings.mark("optim", Standing::blocking, "the reference lacks it, and the scaled-down job runs AdamW");

  plan.job.optimizer = {.algorithm = algorithm_named(algorithm).value_or(Algorithm::adamw),
                        .rate = *settings.number("learning_rate"),
                        .weight_decay = *settings.number("weight_decay"),
                        .beta1 = *settings.number("adam_beta1"),
                        .beta2 = *settings.number("adam_beta2"),
                        .epsilon = *settings.number("adam_epsilon"),
                        .clip = std::max(0.0, *settings.number("max_grad_norm", -1))};
  plan_schedule(settings, plan.job.optimizer);

  // DeepSpeed unscales the gradients itself.
  if (algorithm == "adamw_torch_fused" && plan.job.numerics.precision == Precision::fp16_autocast &&
      !is_zero(plan.job.layout)) {
    plan.job.optimizer.algorithm = Algorithm::adamw;
    const char* const reason =
        "under fp16 the fused kernel unscales the gradients and skips steps out of sight, so the scaled-down "
        "job runs adamw_torch";
    if (settings.says("optim")) {
      settings.mark("optim", Standing::not_tested, reason);
    } else {
      settings.remark("fused AdamW", Standing::not_tested, reason);
    }
  }

  const double steps = *settings.number("warmup_steps");
  const double share = settings.number("warmup_ratio").value_or(0);
  plan.warmup = steps > 0 ? steps : share;
  if (steps > 0 || share > 0)
    settings.mark(steps > 0 ? "warmup_ratio" : "warmup_steps", Standing::irrelevant,
                  "the other one replaces it");
  const bool by_deepspeed = is_zero(plan.job.layout) && settings.says("deepspeed.scheduler.type");
  if (plan.warmup == 0 || schedule != "constant" || by_deepspeed) return;
  plan.warmup = 0;
  plan.notes.emplace_back("Trainer's constant schedule ignores the warm-up; constant_with_warmup has one.");
  for (const char* name : {"warmup_steps", "warmup_ratio"})
    settings.mark(name, Standing::irrelevant, "the constant schedule ignores it");
}

}  // namespace tunefork
