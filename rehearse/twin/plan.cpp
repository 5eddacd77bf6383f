#include "rehearse/twin/plan.h"

#include <re2/re2.h>

#include "fixtures/shapes.h"
#include "records/errors.h"

namespace tunefork {

void plan_precision(Settings& settings, JobPlan& plan) {
  Job& job = plan.job;
  const std::string mixed = settings.word("mixed_precision").value_or("no");
  const auto wants = [&](const std::string& kind) {
    const std::optional<bool> flag = settings.flag(kind);
    const std::optional<bool> in_deepspeed = settings.flag("deepspeed." + kind + ".enabled");
    return flag.value_or(false) || in_deepspeed.value_or(false) || mixed == kind;
  };
  const bool fp16 = wants("fp16");
  // axolotl's "auto" is bf16 on any recent GPU.
  const bool bf16 = wants("bf16") || (!fp16 && settings.peek("bf16") == "auto");
  if (fp16 && bf16) throw BadInput("the job asks for both fp16 and bf16");
  if (mixed == "fp8") settings.mark("mixed_precision", Standing::not_tested, "the twin computes in fp32");
  job.precision = bf16 ? Precision::bf16_autocast : fp16 ? Precision::fp16_autocast : Precision::fp32;

  const std::string dtype = settings.word("dtype").value_or("float32");
  const bool bf16_weights =
      RE2::FullMatch(dtype, "(torch.)?(bfloat16|bf16)") || settings.flag("pure_bf16").value_or(false);
  // DeepSpeed casts the weights to its own precision, whatever they were loaded in.
  if (RE2::FullMatch(dtype, "(torch.)?(float32|fp32|float)") && !bf16_weights) return;
  if (is_zero(job.layout)) return;
  if (!bf16_weights || fp16 || job.adapter.method == Method::qlora)
    return settings.mark("dtype", Standing::not_tested, "the twin's weights are fp32");
  job.autocast_too = bf16;
  job.precision = Precision::bf16;
}

JobPlan plan_of(Launch& launch, const UserModel& model, const DataFacts& data, const RehearsalInput& input) {
  JobPlan plan{.job = {.shape = model.twin.value_or(shape_named("llama-2-7b"))}};
  Settings& settings = launch.settings;
  plan_strategy(launch, input.ranks, plan);
  plan_method(launch, model, data, plan);
  plan_precision(settings, plan);
  plan_optimizer(settings, plan);
  plan_batches(settings, data, plan);
  if (input.rows > 0) plan.rows = input.rows;
  if (!input.dataset.empty()) plan.iterable = input.dataset == "iterable";
  if (plan.iterable.value_or(false) && plan.max_steps == 0)
    throw BadInput("the job's data set is iterable and it has no max_steps, which Trainer refuses");
  settings.remark(launch.program.empty() ? "the training program" : "the code of " + launch.program,
                  Standing::not_tested, "the twin runs transformers' Trainer, with what --plugin supplies");
  return plan;
}

}  // namespace tunefork
