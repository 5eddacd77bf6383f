// The job's optimizer and schedule, from Trainer's settings or DeepSpeed's.
#include <re2/re2.h>

#include "rehearse/twin/plan.h"

namespace tunefork {
namespace {

// What DeepSpeed's config gives replaces Trainer's; "auto" reads as absent.
void plan_own_optimizer(Settings& settings, Job& job) {
  const std::optional<std::string> type = settings.word("deepspeed.optimizer.type");
  if (!type) return;
  const std::string parameters = "deepspeed.optimizer.params.";
  const bool decoupled = settings.flag(parameters + "adam_w_mode").value_or(true);
  if (!RE2::FullMatch(*type, "adamw?") || !decoupled)
    return settings.mark("deepspeed.optimizer.type", Standing::blocking, "the reference has SGD and AdamW");
  if (!settings.flag(parameters + "torch_adam").value_or(false))
    settings.remark("DeepSpeed's fused Adam kernel", Standing::not_tested,
                    "it chooses kernels, which the twin does not run");
  Optimizer& optimizer = job.optimizer;
  job.sharding.own_optimizer = true;
  optimizer.algorithm = Algorithm::adamw;
  optimizer.rate = settings.number(parameters + "lr").value_or(optimizer.rate);
  optimizer.epsilon = settings.number(parameters + "eps").value_or(optimizer.epsilon);
  optimizer.weight_decay = settings.number(parameters + "weight_decay").value_or(optimizer.weight_decay);
  if (const auto betas = settings.text(parameters + "betas");
      betas && !RE2::FullMatch(*betas, R"((\S+) (\S+))", &optimizer.beta1, &optimizer.beta2))
    settings.mark(parameters + "betas", Standing::blocking, "they are not two numbers");
}

void plan_own_schedule(Settings& settings, JobPlan& plan) {
  const std::optional<std::string> type = settings.word("deepspeed.scheduler.type");
  if (!type) return;
  const std::string parameters = "deepspeed.scheduler.params.";
  if (!RE2::FullMatch(*type, "warmup(decay)?lr"))
    return settings.mark("deepspeed.scheduler.type", Standing::blocking,
                         "the reference has WarmupLR and WarmupDecayLR");
  Job& job = plan.job;
  job.sharding.own_schedule = plan.warms_up = true;
  job.sharding.log_warmup = settings.word(parameters + "warmup_type") != "linear";
  job.optimizer.schedule = *type == "warmuplr" ? Schedule::constant : Schedule::linear;
  job.optimizer.rate = settings.number(parameters + "warmup_max_lr").value_or(job.optimizer.rate);
  settings.number(parameters + "warmup_num_steps");
  settings.number(parameters + "total_num_steps");
  if (settings.number(parameters + "warmup_min_lr").value_or(0) > 0)
    settings.mark(parameters + "warmup_min_lr", Standing::blocking, "the reference warms up from 0");
  if (settings.is_on("lr_scheduler_type"))
    settings.mark("lr_scheduler_type", Standing::irrelevant, "DeepSpeed's schedule replaces it");
}

}  // namespace

void plan_optimizer(Settings& settings, JobPlan& plan) {
  const std::string algorithm = settings.word("optim").value_or("adamw_torch");
  const std::string schedule = settings.word("lr_scheduler_type").value_or("linear");
  if (!RE2::FullMatch(algorithm, "sgd|adamw|adamw_torch|adamw_torch_fused"))
    settings.mark("optim", Standing::blocking, "the reference has SGD and AdamW, and the twin runs AdamW");
  if (!RE2::FullMatch(schedule, "linear|cosine|constant|constant_with_warmup"))
    settings.mark("lr_scheduler_type", Standing::blocking,
                  "the reference has constant, linear and cosine schedules, and the twin runs a linear one");

  Optimizer& optimizer = plan.job.optimizer;
  optimizer = {.algorithm = algorithm == "sgd"                 ? Algorithm::sgd
                            : algorithm == "adamw_torch_fused" ? Algorithm::adamw_fused
                                                               : Algorithm::adamw,
               .rate = settings.number("learning_rate").value_or(5e-5),
               .weight_decay = settings.number("weight_decay").value_or(0),
               .beta1 = settings.number("adam_beta1").value_or(0.9),
               .beta2 = settings.number("adam_beta2").value_or(0.999),
               .epsilon = settings.number("adam_epsilon").value_or(1e-8),
               .clip = std::max(0.0, settings.number("max_grad_norm", -1).value_or(1)),
               .schedule = schedule == "cosine"               ? Schedule::cosine
                           : schedule.starts_with("constant") ? Schedule::constant
                                                              : Schedule::linear};
  const double warmup =
      settings.number("warmup_steps").value_or(0) + settings.number("warmup_ratio").value_or(0);
  plan.warms_up = warmup > 0 && schedule != "constant";
  if (warmup > 0 && !plan.warms_up)
    plan.assumptions.emplace_back(
        "Trainer's constant schedule ignores the warm-up; constant_with_warmup has one.");

  if (!is_zero(plan.job.layout)) return;
  // A config file that does not mention clipping has none, whatever Trainer was told.
  const bool silent = settings.is_on("deepspeed") && !settings.has("deepspeed.gradient_clipping");
  optimizer.clip = settings.number("deepspeed.gradient_clipping").value_or(silent ? 0 : optimizer.clip);
  plan_own_optimizer(settings, plan.job);
  plan_own_schedule(settings, plan);
}

}  // namespace tunefork
