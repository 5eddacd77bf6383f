// A stack that quietly runs something easier than it was asked to would pass every other check.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "fixtures/parameters.h"
#include "judge/checks.h"
#include "records/errors.h"

namespace tunefork {
namespace {

using Complaint = std::optional<std::string>;

Complaint wrong_wrapper(const Job& job, const Engagement& seen) {
  constexpr std::array wrappers{"none",  "ddp",   "fsdp1", "fsdp2", "zero0",
                                "zero1", "zero2", "zero3", "none",  "dp"};
  if (seen.processes != ranks(job.layout)) return fmt::format("it counts {} processes", seen.processes);
  // A lone rank has nothing to synchronise, and accelerate may leave its model unwrapped.
  if (job.layout.strategy == Strategy::ddp && job.layout.devices == 1 && seen.wrapper == "none")
    return std::nullopt;
  if (job.task == Task::train && seen.wrapper != wrappers.at(static_cast<int>(job.layout.strategy))) {
    return fmt::format("the model's wrapper is '{}'", seen.wrapper);
  }
  return std::nullopt;
}

Complaint not_sharded(const Job& job, const RankTrace& rank) {
  const Engagement& seen = rank.engagement;
  std::vector<Parameter> parameters = job_parameters(job);
  const std::int64_t whole = elements(parameters);
  std::erase_if(parameters, [](const Parameter& parameter) { return !parameter.trainable; });
  // Uneven shards and padding add to a rank's half, and never this much.
  const auto is_part = [&](std::int64_t held, std::int64_t all) {
    return job.layout.devices == 1 || 4 * held < 3 * all;
  };

  if ((is_fsdp(job.layout) || job.layout.strategy == Strategy::zero3) && !is_part(seen.held, whole)) {
    return fmt::format("it holds {} of the model's {} elements", seen.held, whole);
  }
  if (is_zero(job.layout) && zero_stage(job.layout) > 0 && !is_part(seen.optimized, elements(parameters))) {
    return fmt::format("its optimizer holds {} of {} elements", seen.optimized, elements(parameters));
  }
  if (is_fsdp(job.layout) && (seen.units > 0) == (job.sharding.wrap == Wrap::whole_model)) {
    return fmt::format("the wrap policy made {} within the layers", counted(seen.units, "unit"));
  }
  if (job.sharding.offload && !rank.steps.empty() && !seen.offloaded) return "nothing is offloaded";
  return std::nullopt;
}

Complaint other_mode(const Job& job, const Engagement& seen) {
  if (job.sharding.shard == Shard::gradients_only && !seen.kept_gathered)
    return "frees its weights after the forward pass, which sharding only gradients never does";
  // Pairs of ranks hold half each, and four ranks a quarter.
  if (job.sharding.shard == Shard::hybrid && 5 * seen.held < 2 * elements(job_parameters(job))) {
    return "shards over all ranks, and hybrid sharding does so within each node";
  }
  return std::nullopt;
}

Complaint misplaced(const Job& job, const Engagement& seen) {
  if (job.devices == Devices::cpu || job.sharding.offload) return std::nullopt;
  std::set<int> used;
  for (const auto& [name, device] : seen.devices) {
    if (device < 0) return fmt::format("{} is on the host", name);
    used.insert(device);
    for (const auto& [key, wanted] : job.device_map) {
      if ((name + ".").starts_with(key + ".") && device != wanted)
        return fmt::format("{} is on device {}, not {}", name, device, wanted);
    }
  }
  if (used.empty()) throw CannotJudge("no parameter's device was recorded");
  if (job.layout.strategy == Strategy::split && used.size() == 1) return "the whole model is on one device";
  return std::nullopt;
}

Complaint setting_ignored(const Job& job, const RankTrace& rank) {
  const Engagement& seen = rank.engagement;
  const std::string dtype = arithmetic_of(job);
  // A 4-bit layer has a dtype of its own to compute in, which autocast leaves alone.
  if (seen.projections > 0 && job.adapter.method != Method::qlora && seen.arithmetic != dtype)
    return fmt::format("computes in {}, and should in {}", seen.arithmetic, dtype);

  constexpr std::array kernels{"", "eager", "sdpa", "flash_attention_2"};
  const std::string kernel = kernels.at(static_cast<int>(job.attention));
  if (!kernel.empty() && seen.attention != kernel)
    return fmt::format("uses {} attention, and should use {}", seen.attention, kernel);

  return std::nullopt;
}

bool never_recomputes(const Job& job, const RankTrace& rank) {
  std::int64_t batches = std::ssize(rank.unstepped);
  for (const Step& step : rank.steps) batches += std::ssize(step.batches);
  return job.checkpointing != Checkpointing::off && batches > 0 && rank.engagement.projections <= batches;
}

}  // namespace

void check_engagement(const Job& job, const Trace& trace, Findings& findings) {
  for (std::size_t index = 0; index < trace.ranks.size(); ++index) {
    const RankTrace& rank = trace.ranks[index];
    if (rank.engagement.wrapper.empty())
      throw CannotJudge(fmt::format("rank {} did not say what it ran", index));
    Complaint complaint = wrong_wrapper(job, rank.engagement);
    if (!complaint) complaint = not_sharded(job, rank);
    if (!complaint) complaint = misplaced(job, rank.engagement);
    if (complaint) {
      return findings.fault(
          fmt::format("{} did not engage on rank {}: {}.", name(job.layout), index, *complaint),
          {"strategy-not-engaged"});
    }
    if (const Complaint mode = other_mode(job, rank.engagement)) {
      return findings.fault(fmt::format("Rank {} {}.", index, *mode), {"sharding-mode-ignored"});
    }
    if (const Complaint ignored = setting_ignored(job, rank)) {
      return findings.fault(fmt::format("Rank {} {}.", index, *ignored), {"setting-ignored"});
    }
  }
  if (std::ranges::none_of(trace.ranks, [&](const RankTrace& rank) { return never_recomputes(job, rank); }))
    return;
  const std::string sentence = "The first layer is never recomputed, although checkpointing is on.";
  job.must_recompute ? findings.fault(sentence, {"setting-ignored"}) : findings.note(sentence);
}

}  // namespace tunefork
