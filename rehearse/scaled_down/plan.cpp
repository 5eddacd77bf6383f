#include "rehearse/scaled_down/plan.h"

#include <re2/re2.h>

#include "base/errors.h"
#include "fixtures/shapes.h"
#include "rehearse/scaled_down/deepspeed.h"

namespace tunefork {
namespace {

void plan_weights_dtype(Settings& settings, const UserModel& model, Job& job) {
  const bool pure = settings.flag("pure_bf16").value_or(false);
  const std::optional<std::string> named =
      settings.peek("dtype") == "auto" ? model.dtype : settings.word("dtype");
  if (settings.peek("dtype") == "auto") settings.count_as_read("dtype");
  if (!named && !pure) settings.assume("dtype", "float32", "the job does not say how it loads the weights");
  const std::string dtype = pure ? "bfloat16" : named.value_or("float32");
  if (RE2::FullMatch(dtype, "(torch.)?(float32|fp32|float)")) return;
  const auto not_run = [&](Standing standing, const char* reason) {
    settings.mark(pure ? "pure_bf16" : "dtype", standing, reason);
  };
  if (job.adapter.method == Method::qlora)
    return not_run(Standing::not_tested, "what the scaled-down job does not quantise is in fp32");
  if (is_zero(job.layout) && job.numerics.precision != Precision::fp32)
    return not_run(Standing::not_tested,
                   "DeepSpeed casts the weights to its own precision, however they are loaded");
  if (!RE2::FullMatch(dtype, "(torch.)?(bfloat16|bf16)") || is_zero(job.layout) ||
      job.numerics.precision == Precision::fp16_autocast)
    return not_run(Standing::blocking, "the scaled-down job has fp32 weights in its place");
  job.numerics.autocast_too = job.numerics.precision == Precision::bf16_autocast;
  job.numerics.precision = Precision::bf16;
}

}  // namespace

void plan_precision(Settings& settings, const UserModel& model, ScaledDownJob& plan) {
  const std::string mixed = settings.word("mixed_precision").value_or("no");
  const bool fp16 = settings.flag("fp16").value_or(false) || mixed == "fp16";
  // axolotl's "auto" is bf16 on any recent GPU. A default gives way to fp16.
  const bool bf16 = settings.says("bf16")             ? *settings.flag("bf16") || mixed == "bf16"
                    : settings.peek("bf16") == "auto" ? !fp16
                                                      : mixed == "bf16" || (!fp16 && *settings.flag("bf16"));
  for (const char* name : {"bf16", "fp16"}) {
    if (settings.peek(name) == "auto") settings.count_as_read(name);
  }
  if (fp16 && bf16) throw BadInput("the job asks for both fp16 and bf16");
  if (!RE2::FullMatch(mixed, "no|false|fp16|bf16"))
    settings.mark("mixed_precision", Standing::blocking,
                  "the scaled-down job computes in fp32, bf16 or fp16");
  if (mixed == "no" && (fp16 || bf16))
    settings.mark("mixed_precision", Standing::irrelevant, "Trainer's precision replaces it");
  plan.job.numerics.precision = bf16   ? Precision::bf16_autocast
                                : fp16 ? Precision::fp16_autocast
                                       : Precision::fp32;
  plan_weights_dtype(settings, model, plan.job);
}

ScaledDownJob plan_of(Launch& launch, const UserModel& model, const DataFacts& data,
                      const RehearsalInput& input) {
  ScaledDownJob plan{.job = {.shape = model.tiny_shape.value_or(shape_named("llama-2-7b"))}};
  Settings& settings = launch.settings;
  plan_strategy(launch, model, input.ranks, plan);
  agree_with_deepspeed(launch, plan);
  plan_method(launch, model, data, plan);
  plan_precision(settings, model, plan);
  plan_optimizer(settings, plan);
  plan_batches(settings, data, plan);
  plan_packing(launch, plan);
  if (input.rows > 0) plan.rows = input.rows;
  if (!input.dataset.empty()) {
    plan.iterable = input.dataset == "iterable";
    settings.mark("streaming", Standing::irrelevant, "--dataset replaces it");
  }
  if (plan.iterable.value_or(false) && plan.max_steps == 0)
    throw BadInput("the job's data set is iterable and it has no max_steps, which Trainer refuses");
  plan_deepspeed(settings, plan);
  if (settings.is_on("ddp_find_unused_parameters") && plan.job.layout.strategy == Strategy::ddp &&
      plan.job.model.checkpointing != Checkpointing::off)
    settings.mark(
        "ddp_find_unused_parameters", Standing::blocking,
        "it can crash a job with gradient checkpointing, and the scaled-down job keeps the default");
  settings.remark(launch.program.empty() ? "the training program" : "the code of " + launch.program,
                  Standing::not_tested,
                  "the scaled-down job runs transformers' Trainer, with what --plugin supplies");
  return plan;
}

}  // namespace tunefork
