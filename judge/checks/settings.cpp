// Did a setting do anything? Each is judged by its effect, since a config can say what never happens.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/errors.h"
#include "judge/checks/checks.h"
#include "reference/descent.h"
#include "reference/model.h"

namespace tunefork {
namespace {

const std::vector<Projection>& projections_in(const Step& step) {
  if (step.effects.projections.empty() || step.batches.empty())
    throw CannotJudge("no linear layer was seen to run");
  return step.effects.projections;
}

int calls_of(const std::optional<CallCounts>& counts, std::initializer_list<const char*> functions) {
  if (!counts) throw CannotJudge("the calls of kernels were not recorded");
  int calls = 0;
  for (const char* function : functions) calls += counts->contains(function) ? counts->at(function) : 0;
  return calls;
}

const char* kernel_name(Attention attention) {
  switch (attention) {
    case Attention::eager: return "eager";
    case Attention::sdpa: return "sdpa";
    case Attention::flash: return "flash_attention_2";
    case Attention::by_default: break;
  }
  return "the default";
}

// A numbered layer that builds a graph and is not recomputed, although a later one in its list is. The last
// ones need not be, since a model may not use what they give.
std::string left_out_of_its_stack(const std::vector<Projection>& projections,
                                  const std::function<bool(const Projection&)>& is_recomputed) {
  static const RE2 numbered(R"(^((.*?)\.\d+)\.)");
  std::map<std::string, std::map<std::string, bool>> lists;
  for (const Projection& projection : projections) {
    std::string layer;
    std::string list;
    if (projection.builds_graph && RE2::PartialMatch(projection.module, numbered, &layer, &list))
      lists[list][layer] |= is_recomputed(projection);
  }
  for (const auto& [list, layers] : lists) {
    const auto idle = std::ranges::find(layers, false, [](const auto& entry) { return entry.second; });
    if (std::any_of(idle, layers.end(), [](const auto& entry) { return entry.second; })) return idle->first;
  }
  return "";
}

bool is_recomputed_in(const Step& step, const Projection& projection) {
  return std::ranges::count(projections_in(step), projection.module, &Projection::module) >=
         2 * std::ssize(step.batches);
}

std::string not_recomputed(const Job& job, const Step& step) {
  const std::vector<Projection>& projections = projections_in(step);
  const auto is_recomputed = [&](const Projection& projection) { return is_recomputed_in(step, projection); };
  // It is not known which layers an `other` architecture has.
  if (has_own_oracle(job) && std::ranges::none_of(projections, is_recomputed))
    return "recomputes no layer, although checkpointing is on";
  if (const std::string layer = has_own_oracle(job) ? left_out_of_its_stack(projections, is_recomputed) : "";
      !layer.empty())
    return fmt::format("does not recompute {}, although checkpointing is on", layer);
  for (int block = 0; block < job.shape.layers; ++block) {
    // Recomputing may stop before a block's end, and never before its first linear layer.
    const auto first = std::ranges::find(projections, block, &Projection::block);
    if (first == projections.end()) throw CannotJudge(fmt::format("layer {} was not seen to run", block));
    if (!is_recomputed(*first))
      return fmt::format("does not recompute layer {}, although checkpointing is on", block);
  }
  return "";
}

// The reentrant kind builds a graph only as it recomputes.
std::string wrong_kind_of_checkpointing(const Job& job, const Step& step) {
  const std::vector<Projection>& projections = projections_in(step);
  const auto is_ever_run = [&](const Projection& one, bool with_graph) {
    return std::ranges::any_of(projections, [&](const Projection& other) {
      return other.module == one.module && other.builds_graph == with_graph;
    });
  };
  bool reentrant = std::ranges::any_of(
      projections, [&](const Projection& one) { return !one.builds_graph && is_ever_run(one, true); });
  // A recurrent model may run some of its layers without a graph by itself.
  if (has_own_oracle(job) && job.model.checkpointing == Checkpointing::non_reentrant) {
    reentrant = reentrant && std::ranges::none_of(projections, [&](const Projection& one) {
                  return is_recomputed_in(step, one) && !is_ever_run(one, false);
                });
  }
  if (job.model.checkpointing == Checkpointing::by_default ||
      reentrant == (job.model.checkpointing == Checkpointing::reentrant))
    return "";
  return fmt::format("uses {}reentrant checkpointing, and should not", reentrant ? "" : "non-");
}

}  // namespace

std::vector<const Step*> steps_of(const Job& job, const RankTrace& rank) {
  if (job.task != Task::train) return {&rank.unstepped};
  if (rank.steps.empty()) throw CannotJudge("no step was completed");
  std::vector<const Step*> steps;
  for (const Step& step : rank.steps) steps.push_back(&step);
  return steps;
}

void check_each_step(const Job& job, const Trace& trace, Cause cause, Findings& findings,
                     const std::function<std::string(const Step&)>& instead) {
  for (std::size_t index = 0; index < trace.ranks.size(); ++index) {
    const std::vector<const Step*> steps = steps_of(job, trace.ranks[index]);
    for (std::size_t step = 0; step < steps.size(); ++step) {
      const std::string deed = instead(*steps[step]);
      findings.count(1);
      if (deed.empty()) continue;
      const std::string rank = step == 0 ? "Rank" : fmt::format("In step {}, rank", step + 1);
      return findings.fault(fmt::format("{} {} {}.", rank, index, deed), {cause});
    }
  }
}

void check_precision(const Job& job, const Trace& trace, Findings& findings) {
  check_each_step(job, trace, Cause::setting_ignored, findings, [&](const Step& step) -> std::string {
    for (const Projection& projection : projections_in(step)) {
      if (projection.dtype != arithmetic_of(job))
        return fmt::format("computes in {}{}, and should in {}", projection.dtype,
                           &projection == &step.effects.projections.front() ? "" : " in " + projection.module,
                           arithmetic_of(job));
    }
    return "";
  });
}

void check_tf32(const Job& job, const Trace& trace, Findings& findings) {
  check_each_step(job, trace, Cause::setting_ignored, findings, [](const Step& step) -> std::string {
    if (!step.effects.full_mantissa) throw CannotJudge("no product of matrices was tried");
    return *step.effects.full_mantissa ? "multiplies matrices in full fp32, and should in TF32" : "";
  });
}

void check_attention(const Job& job, const Trace& trace, Findings& findings) {
  check_each_step(job, trace, Cause::setting_ignored, findings, [&](const Step& step) -> std::string {
    const int sdpa = calls_of(step.effects.forward_calls, {"scaled_dot_product_attention"});
    const int flash = calls_of(step.effects.forward_calls, {"flash_attn_func", "flash_attn_varlen_func"});
    const Attention used = flash > 0 ? Attention::flash : sdpa > 0 ? Attention::sdpa : Attention::eager;
    if (used != job.model.attention)
      return fmt::format("uses {} attention, and should use {}", kernel_name(used),
                         kernel_name(job.model.attention));
    const std::int64_t due = attention_layers(job.shape) * std::ssize(step.batches);
    // The stand-in for FlashAttention calls SDPA, so only the kernel that is asked for counts.
    if (used == Attention::eager || (used == Attention::flash ? flash : sdpa) >= due) return "";
    return fmt::format("uses {} attention in only some of its layers", kernel_name(used));
  });
}

void check_checkpointing(const Job& job, const Trace& trace, Findings& findings) {
  check_each_step(job, trace, Cause::setting_ignored, findings, [&](const Step& step) {
    const std::string missing = not_recomputed(job, step);
    return missing.empty() ? wrong_kind_of_checkpointing(job, step) : missing;
  });
}

void check_loader(const Job& job, const Trace& trace, Findings& findings) {
  for (const RankTrace& rank : trace.ranks) {
    if (rank.loader.empty()) throw CannotJudge("the loader was not recorded");
    findings.count(1);
    if (job.loader.by_length && !rank.loader.contains("LengthGroupedSampler"))
      return findings.fault("The rows are not grouped by length, although that is asked for.",
                            {Cause::setting_ignored});
    if (job.loader.dispatch && rank.loader.contains("DataLoaderDispatcher") != is_dispatched(job))
      return findings.fault(
          fmt::format("dispatch_batches={} is ignored.", *job.loader.dispatch ? "True" : "False"),
          {Cause::setting_ignored});
  }
}

void check_saving(const Job& job, const Trace& trace, Findings& findings) {
  const std::optional<std::int64_t>& bytes = trace.ranks.front().checkpoint_bytes;
  if (!bytes) throw CannotJudge("the job did not get as far as looking for it");
  findings.count(1);
  if (*bytes == 0)
    findings.fault(fmt::format("No checkpoint is written after step {}.", job.save_step),
                   {Cause::setting_ignored});
}

void check_optimizer_state(const Job& job, const Trace& trace, Findings& findings) {
  const Optimizer& optimizer = optimizer_of(job.optimizer);
  // Under FSDP, a rank may hold only small shards.
  const bool has_shards_in_8_bits =
      is_fsdp(job.layout) && std::ranges::any_of(trace.ranks, [](const RankTrace& rank) {
        return !rank.steps.empty() && rank.steps.back().effects.state_in_8_bits > 0;
      });
  check_each_step(job, trace, Cause::setting_ignored, findings, [&](const Step& step) -> std::string {
    if (!makes_update(step)) return "";
    if (!step.effects.state_in_8_bits) throw CannotJudge("the optimizer's state was not recorded");
    if (optimizer.is_paged && !step.effects.paged.value()) return "runs an optimizer that is not paged";
    const bool in_8_bits = *step.effects.state_in_8_bits > 0 || has_shards_in_8_bits;
    if (in_8_bits ? optimizer.rounding == Rounding::state_in_8_bits : !keeps_state_in_8_bits(job)) return "";
    return in_8_bits ? "keeps the optimizer's state in 8 bits"
                     : "keeps none of the optimizer's state in 8 bits";
  });
}

void check_optimizer_kernel(const Job& job, const Trace& trace, Findings& findings) {
  check_each_step(job, trace, Cause::setting_ignored, findings, [](const Step& step) -> std::string {
    if (step.overflowed) return "";
    const std::optional<CallCounts>& calls = step.effects.optimizer_calls;
    if (calls_of(calls, {"_fused_adamw_", "_fused_adam_"}) == 0)
      return "does not call the fused AdamW kernel";
    return calls_of(calls, {"addcdiv_", "_foreach_addcdiv_"}) > 0
               ? "updates some tensors without the fused AdamW kernel"
               : "";
  });
}

}  // namespace tunefork
