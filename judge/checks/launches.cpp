#include "judge/checks/launches.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include "base/errors.h"
#include "base/text.h"
#include "fixtures/model_types.h"
#include "judge/checks/checks.h"
#include "records/job_field.h"
#include "reference/model.h"
#include "reference/parameters.h"

namespace tunefork {
namespace {

// Liger leaves some architectures' norms of a single head as they are.
int norms_of_hidden_states(const Shape& shape) {
  return static_cast<int>(std::ranges::count_if(checkpoint_parameters(shape), [&](const Parameter& own) {
    return own.role == Role::norm && own.shape == std::vector{shape.hidden};
  }));
}

KernelSigns signs_of(Liger kernel, const Job& job) {
  // It is not known which layers an `other` architecture has.
  const auto in_each = [&](int layers) { return has_own_oracle(job) ? 1 : layers; };
  const std::string name = "Liger's " + stored_name(kernel);
  switch (kernel) {
    case Liger::rope: return {name, "^liger.*rope", "^Liger.*Rope", in_each(attention_layers(job.shape))};
    case Liger::rms_norm:
      return {name, "^liger.*rms_norm", "^Liger.*RMSNorm", in_each(norms_of_hidden_states(job.shape))};
    case Liger::layer_norm: return {name, "^liger.*layer_norm", "^Liger.*LayerNorm"};
    case Liger::swiglu:
      return {name, "^liger.*(swiglu|_moe_bwd_)", "^Liger.*(SiLU|SwiGLU|MoE|MLP)", in_each(job.shape.layers)};
    case Liger::geglu: return {name, "^liger.*geglu", "^Liger.*GELU", in_each(job.shape.layers)};
    case Liger::relu_squared: return {name, "^liger.*relu_squared", "^Liger.*ReLUSquared"};
    case Liger::cross_entropy: return {name, "^liger.*cross_entropy", "^LigerCrossEntropy", 1, false};
    case Liger::fused_linear_cross_entropy:
      return {name, "^liger.*cross_entropy", "^LigerFusedLinearCrossEntropy", 1, false};
    case Liger::preference_loss:
      return {"Liger's loss", nullptr, "^LigerFusedLinear(DPO|KTO|GRPO)", 1, false};
    case Liger::none:
    case Liger::all: break;
  }
  __builtin_unreachable();
}

std::int64_t matching(const CallCounts& counts, const char* pattern) {
  const RE2 compiled(pattern);
  std::int64_t sum = 0;
  for (const auto& [name, count] : counts) sum += RE2::PartialMatch(name, compiled) ? count : 0;
  return sum;
}

const Launches& launches_in(const Step& step) {
  if (!step.effects.launches || step.batches.empty()) throw CannotJudge("no launches were counted");
  return *step.effects.launches;
}

// Empty if nothing is missing.
std::string missing_of(const KernelSigns& kernel, const Step& step) {
  const Launches& seen = launches_in(step);
  const std::int64_t passes = std::ssize(step.batches);
  const std::int64_t due = kernel.in_a_pass * passes;
  if (const std::int64_t launched = kernel.launch ? matching(seen.forward, kernel.launch) : due;
      launched < due) {
    return launched == 0 ? fmt::format("never launches {}", kernel.name)
                         : fmt::format("launches {} {}, where its layers need {}", kernel.name,
                                       counted(launched, "time"), due);
  }
  if (kernel.node == nullptr) return "";
  if (const std::int64_t used = matching(seen.nodes, kernel.node); used < due)
    return fmt::format("does not take its gradients from {}{}", kernel.name,
                       used > 0 ? " in every layer" : "");
  return kernel.launches_backward && matching(seen.backward, kernel.launch) < passes
             ? fmt::format("runs the backward pass without {}", kernel.name)
             : "";
}

}  // namespace

std::vector<KernelSigns> kernels_due(const Job& job,
                                     const std::optional<std::set<std::string>>& on_by_default) {
  std::vector<KernelSigns> due;
  if (job.kernels.liger == Liger::all) {
    const std::vector<Liger> offered = liger_kernels_of(job.shape.type);
    const bool fuses_head = std::ranges::count(offered, Liger::fused_linear_cross_entropy) > 0;
    // TRL may keep the loss to itself, and a trainer that wants the logits gets them.
    const bool has_own_loss = job.driver == Driver::trl || job.objective.label_smoothing > 0;
    for (const Liger kernel : offered) {
      const bool is_loss = kernel == Liger::cross_entropy || kernel == Liger::fused_linear_cross_entropy;
      const bool is_on = on_by_default ? on_by_default->contains(stored_name(kernel))
                                       : kernel != Liger::cross_entropy || !fuses_head;
      if (!is_on || (is_loss && has_own_loss)) continue;
      due.push_back(signs_of(kernel, job));
      // No gradient need pass through a layer that lies before all of an adapter.
      if (!is_loss && job.adapter.method != Method::full) due.back().node = nullptr;
    }
  } else if (job.kernels.liger != Liger::none) {
    due.push_back(signs_of(job.kernels.liger, job));
  }
  if (job.kernels.head == FusedHead::trl) due.push_back({"TRL's fused head", R"(^trl\.)", "LogProb"});
  if (job.kernels.head == FusedHead::cut_cross_entropy)
    due.push_back({"cut-cross-entropy", "^cut_cross_entropy", "^LinearCrossEntropy"});
  return due;
}

void check_fused_kernels(const Job& job, const Trace& trace, Findings& findings) {
  check_each_step(job, trace, Cause::kernel_not_used, findings, [&](const Step& step) -> std::string {
    const std::vector<KernelSigns> due = kernels_due(job, launches_in(step).on_by_default);
    if (due.empty()) throw CannotJudge("this release of Liger switches on no kernel that tunefork knows");
    for (const KernelSigns& kernel : due) {
      if (std::string missing = missing_of(kernel, step); !missing.empty()) return missing;
    }
    return "";
  });
}

void check_compilation(const Job& job, const Trace& trace, Findings& findings) {
  check_each_step(job, trace, Cause::kernel_not_used, findings, [&](const Step& step) -> std::string {
    const Launches& seen = launches_in(step);
    if (matching(seen.nodes, "^CompiledFunction") < std::ssize(step.batches))
      return "runs the model uncompiled, although torch_compile is on";
    if (job.kernels.compiler == Compiler::inductor && seen.generated == 0)
      return "generates no kernel, although torch.compile's backend is inductor";
    // That is torch.compile's right where it cannot trace, and still leaves the compiler untested.
    if (const std::int64_t products = matching(seen.nodes, "^(Mm|Addmm|Linear)Backward"))
      throw CannotJudge(fmt::format("{} ran uncompiled", counted(products, "linear layer")));
    return "";
  });
}

std::string launches_in_words(const Job& job, const Trace& trace) {
  const std::vector<Step>& steps = trace.ranks.front().steps;
  if (steps.empty()) return "";
  std::vector<std::string> sentences;
  if (stands_in_for_flash(job))
    sentences.emplace_back("Plain torch stood in for FlashAttention's kernels, which are not checked.");
  std::int64_t launched = 0;
  const Launches last = steps.back().effects.launches.value_or(Launches{});
  for (const Step& step : steps) {
    if (const auto& seen = step.effects.launches)
      launched += matching(seen->forward, "") + matching(seen->backward, "");
  }
  if (launched > 0 && uses_gpu_kernels(job.kernels)) {
    sentences.push_back(
        fmt::format("Triton kernels were launched {}, {}.", counted(launched, "time"),
                    last.interpreted ? "in Triton's interpreter, not on a GPU" : "on the GPU"));
  }
  if (job.kernels.liger == Liger::preference_loss && job.devices != Devices::cuda)
    sentences.emplace_back("Liger's loss ran uncompiled, and on a GPU it would be compiled.");
  if (last.generated > 0 && job.kernels.compiler == Compiler::inductor) {
    sentences.push_back(fmt::format("torch.compile generated {} for {}.", counted(last.generated, "kernel"),
                                    job.devices == Devices::cuda ? "the GPU" : "the CPU, not for a GPU"));
  }
  return fmt::to_string(fmt::join(sentences, " "));
}

}  // namespace tunefork
