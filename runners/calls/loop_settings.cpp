// What Trainer and a plain loop spell alike.
#include "base/enums.h"
#include "reference/descent.h"
#include "reference/optimizer.h"
#include "runners/calls/parts.h"

namespace tunefork {

// With this, a request for FSDP would run as DDP, and in older releases one for DeepSpeed too.
bool asks_for_cpu(const Job& job) { return job.devices == Devices::cpu && !is_sharded(job.layout); }

const char* switch_for(Precision precision) {
  switch (precision) {
    case Precision::tf32: return "tf32";
    case Precision::bf16_autocast: return "bf16";
    case Precision::fp16_autocast: return "fp16";
    case Precision::fp32:
    case Precision::bf16: break;
  }
  return nullptr;
}

std::string schedule_of(const OptimizerSettings& optimizer) {
  return optimizer.schedule == Schedule::constant && optimizer.warmup > 0
             ? "constant_with_warmup"
             : std::string(magic_enum::enum_name(optimizer.schedule));
}

OrderedJson schedule_options(const Job& job, int pace) {
  const OptimizerSettings& optimizer = job.optimizer;
  switch (optimizer.schedule) {
    case Schedule::cosine_with_min_lr: return {{"min_lr_rate", optimizer.floor}};
    case Schedule::polynomial:
      return {{"lr_end", optimizer.floor * optimizer.rate}, {"power", optimizer.power}};
    case Schedule::warmup_stable_decay:
      return {{"num_stable_steps", (first_decaying_step(job) - optimizer.warmup) * pace},
              {"num_decay_steps", optimizer.decay_steps * pace}};
    case Schedule::inverse_sqrt:
      if (optimizer.warmup == 0 && pace > 1) return {{"timescale", default_timescale * pace}};
      break;
    case Schedule::constant:
    case Schedule::linear:
    case Schedule::cosine: break;
  }
  return OrderedJson::object();
}

OrderedJson batching_of(const Job& job) {
  OrderedJson batching = OrderedJson::object();
  if (job.loader.split_batches) batching["split_batches"] = true;
  if (!job.loader.even_batches) batching["even_batches"] = false;
  if (job.loader.dispatch) batching["dispatch_batches"] = *job.loader.dispatch;
  if (job.workaround == Workaround::no_dispatch) batching["dispatch_batches"] = false;
  return batching;
}

Expression plain_optimizer(const Job& job, const Expression& parameters) {
  const Optimizer& optimizer = optimizer_of(job.optimizer);
  Keywords arguments{{"lr", job.optimizer.rate}, {"weight_decay", job.optimizer.weight_decay}};
  if (optimizer.plain_arguments != nullptr) arguments.update(optimizer.plain_arguments(job.optimizer));
  arguments.set_if(optimizer.is_fused, "fused", true);
  return call(optimizer.plain_class, {parameters}, arguments);
}

Expression own_optimizer(const Job& job) {
  const OptimizerSettings& settings = job.optimizer;
  if (settings.first_layer_factor == 1) return plain_optimizer(job, call("trainable", {named("model")}));
  return plain_optimizer(job, call("two_groups", {named("model"), first_layer_of(job),
                                                  settings.rate * settings.first_layer_factor}));
}

}  // namespace tunefork
