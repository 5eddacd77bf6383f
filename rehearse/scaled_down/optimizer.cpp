// The job's optimizer and schedule, from Trainer's settings.
#include <re2/re2.h>

#include "base/enums.h"
#include "reference/optimizer.h"
#include "rehearse/scaled_down/plan.h"

namespace tunefork {
namespace {

std::optional<Algorithm> algorithm_named(const std::string& optim) {
  if (optim == "adamw") return Algorithm::adamw;
  for (const Algorithm algorithm : every<Algorithm>()) {
    if (optimizer_of({.algorithm = algorithm}).name == optim) return algorithm;
  }
  return std::nullopt;
}

}  // namespace

void plan_optimizer(Settings& settings, ScaledDownJob& plan) {
  const std::string algorithm = *settings.word("optim");
  const std::string schedule = *settings.word("lr_scheduler_type");
  if (!algorithm_named(algorithm))
    settings.mark("optim", Standing::blocking, "the reference lacks it, and the scaled-down job runs AdamW");
  if (!RE2::FullMatch(schedule, "linear|cosine|constant|constant_with_warmup"))
    settings.mark(
        "lr_scheduler_type", Standing::blocking,
        "the reference has constant, linear and cosine schedules, and the scaled-down job runs another");

  plan.job.optimizer = {.algorithm = algorithm_named(algorithm).value_or(Algorithm::adamw),
                        .rate = *settings.number("learning_rate"),
                        .weight_decay = *settings.number("weight_decay"),
                        .beta1 = *settings.number("adam_beta1"),
                        .beta2 = *settings.number("adam_beta2"),
                        .epsilon = *settings.number("adam_epsilon"),
                        .clip = std::max(0.0, *settings.number("max_grad_norm", -1)),
                        .schedule = schedule == "cosine"               ? Schedule::cosine
                                    : schedule.starts_with("constant") ? Schedule::constant
                                                                       : Schedule::linear};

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
