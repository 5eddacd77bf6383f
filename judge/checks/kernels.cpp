#include "judge/checks/kernels.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <set>

#include "base/errors.h"
#include "judge/checks/checks.h"
#include "reference/model.h"

namespace tunefork {
namespace {

struct KernelWords {
  const char* name;
  const char* heading;  // of torch's warnings on why it cannot be used
};

KernelWords words_for(SdpaKernel kernel) {
  switch (kernel) {
    case SdpaKernel::flash: return {"flash", "Flash attention"};
    case SdpaKernel::efficient: return {"memory-efficient", "Memory efficient"};
    case SdpaKernel::cudnn: return {"cuDNN", "cuDNN attention"};
    case SdpaKernel::unwatched:
    case SdpaKernel::any: break;
  }
  return {"", ""};
}

// By the name of its node in autograd's graph. One that a later torch adds keeps that name.
std::string kernel_behind(const std::string& node) {
  const auto is = [&](const char* operation) { return node.starts_with(operation); };
  if (is("ScaledDotProductFlashAttentionBackward")) return words_for(SdpaKernel::flash).name;
  if (is("ScaledDotProductEfficientAttentionBackward")) return words_for(SdpaKernel::efficient).name;
  if (is("ScaledDotProductCudnnAttentionBackward")) return words_for(SdpaKernel::cudnn).name;
  if (is("ScaledDotProductFlashAttentionForCpuBackward")) return "CPU flash";
  return is("SafeSoftmaxBackward") || is("SoftmaxBackward") ? "math" : node;
}

// Empty where the stack chooses.
std::string kernel_due(const Job& job) {
  if (job.model.sdpa_kernel == SdpaKernel::flash && job.devices == Devices::cpu) return "CPU flash";
  return words_for(job.model.sdpa_kernel).name;
}

// The names that these counts hold on any rank and in any step.
std::set<std::string> counted_names(const Trace& trace, std::optional<CallCounts> Effects::* counts) {
  std::set<std::string> names;
  for (const RankTrace& rank : trace.ranks) {
    for (const Step& step : rank.steps) {
      for (const auto& [name, calls] : (step.effects.*counts).value_or(CallCounts{})) names.insert(name);
    }
  }
  return names;
}

void rule_out_sdpa_kernel(const Job& job, const RankTrace& rank) {
  static const RE2 not_offered(
      "No available kernel|No viable backend for scaled_dot_product_attention|no kernel found to launch|"
      "No (valid )?execution plans|No valid engine configs");
  if (!asks_for_sdpa_kernel(job) || !RE2::PartialMatch(rank.exception, not_offered)) return;
  const KernelWords words = words_for(job.model.sdpa_kernel);
  std::string reason = rank.exception;
  RE2::PartialMatch(
      rank.log, fmt::format(R"((?s){} kernel not used because.*?Warning: (.*?) ?\(Triggered)", words.heading),
      &reason);
  if (reason.ends_with('.')) reason.pop_back();
  throw CannotJudge(
      fmt::format("this GPU and build of torch do not offer SDPA's {} kernel for this job: {}\n{}",
                  words.name, first_line(reason), rank.traceback));
}

// What goes wrong once a kernel's files are here is a defect like any other.
bool is_in_a_fetch(const std::string& traceback) {
  return RE2::PartialMatch(traceback, R"(\bin get_kernel\b)") &&
         !RE2::PartialMatch(traceback, R"(\bin _import_from_path)");
}

void require_fetched(const RankTrace& rank) {
  for (const UnloadedKernel& unloaded : rank.unloaded_kernels) {
    if (!is_in_a_fetch(unloaded.traceback)) continue;
    throw CannotJudge(fmt::format(
        "the Hub kernel {} could not be fetched, which takes the network and a build for this torch and GPU: "
        "{}\n{}",
        unloaded.kernel, first_line(unloaded.exception), unloaded.traceback));
  }
}

void rule_out_hub(const Job& job, const RankTrace& rank) {
  if (job.model.hub_kernels == HubKernels::none) return;
  require_fetched(rank);
  if (rank.ending == Ending::hung && is_in_a_fetch(rank.traceback))
    throw CannotJudge("the network had not delivered a Hub kernel by the time-out\n" + rank.traceback);
  if (RE2::PartialMatch(rank.exception, "Failed to find C compiler"))
    throw CannotJudge("a Hub kernel uses Triton, which needs a C compiler, and this machine has none");
}

}  // namespace

void rule_out_absent_kernels(const Job& job, const Trace& trace) {
  if (is_finished(trace)) return;
  const RankTrace& rank = trace.ranks.at(first_failure_of(trace));
  rule_out_sdpa_kernel(job, rank);
  rule_out_hub(job, rank);
}

void check_sdpa_kernel(const Job& job, const Trace& trace, Findings& findings) {
  const std::string due = kernel_due(job);
  for (std::size_t index = 0; index < trace.ranks.size(); ++index) {
    for (const Step* step : steps_of(job, trace.ranks[index])) {
      const Effects& seen = step->effects;
      std::int64_t runs = 0;
      for (const auto& [node, calls] : seen.sdpa_forward.value_or(CallCounts{})) {
        runs += calls;
        if (due.empty() || kernel_behind(node) == due) continue;
        return findings.fault(
            fmt::format("Rank {} runs attention on the {} kernel, and should on the {} one.", index,
                        kernel_behind(node), due),
            {Cause::setting_ignored});
      }
      const std::int64_t layers_run = attention_layers(job.shape) * std::ssize(step->batches);
      if (runs == 0 || runs < layers_run)
        throw CannotJudge(fmt::format("a kernel was seen in {} of {} runs of a layer", runs, layers_run));
      if (seen.sdpa_backward != seen.sdpa_forward)
        throw CannotJudge("the kernels of the forward pass were not all seen in the backward pass");
      findings.count(1);
    }
  }
}

void check_hub_kernels(const Job& job, const Trace& trace, Findings& findings) {
  for (const RankTrace& rank : trace.ranks) {
    require_fetched(rank);
    if (!rank.unloaded_kernels.empty()) {
      const UnloadedKernel& unloaded = rank.unloaded_kernels.front();
      return findings.fault(fmt::format("The Hub kernel {} was fetched and does not load: {}",
                                        unloaded.kernel, first_line(unloaded.exception)),
                            {Cause::setting_ignored});
    }
    for (const Step* step : steps_of(job, rank)) {
      if (!step->effects.hub_calls) throw CannotJudge("the calls of kernels were not recorded");
      if (step->effects.hub_calls->empty())
        throw CannotJudge("the stack ran none for this model on this device");
      findings.count(1);
    }
  }
}

std::string kernels_in_words(const Job& job, const Trace& trace) {
  if (job.model.hub_kernels != HubKernels::none) {
    const std::set<std::string> kernels = counted_names(trace, &Effects::hub_calls);
    return kernels.empty() ? "" : fmt::format("From the Hub it ran {}.", fmt::join(kernels, ", "));
  }
  std::set<std::string> kernels;
  for (const std::string& node : counted_names(trace, &Effects::sdpa_backward))
    kernels.insert(kernel_behind(node));
  if (kernels.empty()) return "";
  return fmt::format("Attention ran on SDPA's {} kernel{}, forward and backward.",
                     fmt::join(kernels, " and "), kernels.size() > 1 ? "s" : "");
}

}  // namespace tunefork
