// A stack that quietly runs something easier than it was asked to would pass every other check.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "judge/checks/checks.h"
#include "reference/parameters.h"

namespace tunefork {
namespace {

using Complaint = std::optional<std::string>;

std::string wrapper_of(const Layout& layout) {
  switch (layout.strategy) {
    case Strategy::single:
    case Strategy::split: return "none";
    case Strategy::ddp: return "ddp";
    case Strategy::data_parallel: return "dp";
    case Strategy::fsdp1: return "fsdp1";
    case Strategy::fsdp2: return "fsdp2";
    case Strategy::sharded_on_loading: return data_ranks(layout) > 1 ? "fsdp2" : "none";
    case Strategy::zero0:
    case Strategy::zero1:
    case Strategy::zero2:
    case Strategy::zero3: break;
  }
  return fmt::format("zero{}", zero_stage(layout));
}

Complaint wrong_wrapper(const Job& job, const Engagement& seen) {
  if (seen.processes != ranks(job.layout)) return fmt::format("it counts {} processes", seen.processes);
  // A lone rank has nothing to synchronise, and accelerate may leave its model unwrapped.
  if (job.layout.strategy == Strategy::ddp && job.layout.devices == 1 && seen.wrapper == "none")
    return std::nullopt;
  if (job.task == Task::train && seen.wrapper != wrapper_of(job.layout))
    return fmt::format("the model's wrapper is '{}'", seen.wrapper);
  return std::nullopt;
}

// Those in which the optimizer ran. There is at least one.
std::vector<const Step*> updating_steps(const RankTrace& rank) {
  std::vector<const Step*> steps;
  for (const Step& step : rank.steps) {
    if (step.effects.optimized && step.effects.optimized_on_host) steps.push_back(&step);
  }
  if (steps.empty()) throw CannotJudge("no step of the optimizer was recorded");
  return steps;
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

  if (is_fsdp(job.layout) || job.layout.strategy == Strategy::zero3) {
    if (seen.held == 0) throw CannotJudge("the size of a rank's shard was not recorded");
    if (!is_part(seen.held, whole))
      return fmt::format("it holds {} of the model's {} elements", seen.held, whole);
  }
  // Some architectures name no layer to wrap.
  if (is_fsdp(job.layout) && !has_own_oracle(job) &&
      (seen.units > 0) == (job.sharding.wrap == Wrap::whole_model))
    return fmt::format("the wrap policy made {} within the layers", counted(seen.units, "unit"));
  if (is_zero(job.layout) && zero_stage(job.layout) > 0) {
    const std::int64_t optimized = *updating_steps(rank).back()->effects.optimized;
    if (!is_part(optimized, elements(parameters)))
      return fmt::format("its optimizer holds {} of {} elements", optimized, elements(parameters));
  }
  return std::nullopt;
}

// Some weight within the layers must be cut along each axis, and the rank must hold only its share of it.
Complaint not_divided(const Job& job, const Engagement& seen) {
  const Division& division = job.layout.division;
  const std::map<std::string, int> sizes{
      {"tp", mesh_of(job.layout).sharers}, {"ep", division.experts}, {"fsdp", division.shards}};
  const auto is_cut_along = [&](const std::string& axis) {
    const bool anywhere = axis == "tp" && has_own_oracle(job);  // some plans split only the embedding
    return std::ranges::any_of(seen.parts, [&](const auto& entry) {
      const auto& [name, part] = entry;
      double share = part.share;
      for (const std::string& own : part.axes) share *= sizes.contains(own) ? sizes.at(own) : 1;
      return (anywhere || RE2::PartialMatch(name, R"(\.\d+\.)")) && part.axes.contains(axis) &&
             std::abs(share - 1) < 0.25;
    });
  };
  if (division.tensors > 1 && !is_cut_along("tp"))
    return "it holds no part of a layer that is split for tensor parallelism";
  for (const std::string& name : seen.planned) {
    if (!seen.parts.contains(name) || !seen.parts.at(name).axes.contains("tp"))
      return fmt::format("it holds all of {}, which the model's plan splits", name);
  }
  if (division.experts > 1 && !is_cut_along("ep")) return "it holds no share of the experts";
  if (division.shards > 1 && !is_cut_along("fsdp"))
    return fmt::format("it holds no weight that is cut into {}", counted(division.shards, "shard"));
  return std::nullopt;
}

Complaint rows_not_divided(const Job& job, const RankTrace& rank) {
  const int parts = job.layout.division.context;
  if (parts == 1) return std::nullopt;
  for (const Step* step : steps_of(job, rank)) {
    for (const MicroBatch& batch : step->batches) {
      // The ranks' pieces were joined, which whole rows allow too. TRL pads to a multiple of that width.
      const auto width =
          job.driver == Driver::trl || job.loader.pad_to == 0 ? batch.width : job.loader.pad_to;
      if (batch.own_width * parts != width)
        return fmt::format("it is given {} of a row's {} tokens", batch.own_width, width);
    }
  }
  return std::nullopt;
}

Complaint other_mode(const Job& job, const RankTrace& rank) {
  // Pairs of ranks hold half each, and four ranks a quarter.
  if (job.sharding.shard == Shard::hybrid && 5 * rank.engagement.held < 2 * elements(job_parameters(job)))
    return "shards over all ranks, and hybrid sharding does so within each node";
  if (job.sharding.shard != Shard::gradients_only) return std::nullopt;
  for (const Step* step : steps_of(job, rank)) {
    if (!step->effects.kept_gathered) throw CannotJudge("the weights were not seen after the forward pass");
    if (!*step->effects.kept_gathered)
      return "frees its weights after the forward pass, which sharding only gradients never does";
  }
  return std::nullopt;
}

Complaint misplaced(const Job& job, const Engagement& seen) {
  if (job.devices == Devices::cpu || job.sharding.offload) return std::nullopt;
  std::set<int> used;
  for (const auto& [name, device] : seen.devices) {
    if (device < 0) return fmt::format("{} is on the host", name);
    used.insert(device);
    for (const auto& [key, wanted] : job.materials.device_map) {
      if ((name + ".").starts_with(key + ".") && device != wanted)
        return fmt::format("{} is on device {}, not {}", name, device, wanted);
    }
  }
  if (used.empty()) throw CannotJudge("no parameter's device was recorded");
  if (job.layout.strategy == Strategy::split && used.size() == 1) return "the whole model is on one device";
  return std::nullopt;
}

}  // namespace

void check_strategy(const Job& job, const Trace& trace, Findings& findings) {
  for (std::size_t index = 0; index < trace.ranks.size(); ++index) {
    const RankTrace& rank = trace.ranks[index];
    if (rank.engagement.wrapper.empty())
      throw CannotJudge(fmt::format("rank {} did not say what it ran", index));
    findings.count(1);
    Complaint complaint = wrong_wrapper(job, rank.engagement);
    if (!complaint) complaint = misplaced(job, rank.engagement);
    if (!complaint) complaint = not_sharded(job, rank);
    if (!complaint) complaint = not_divided(job, rank.engagement);
    if (!complaint) complaint = rows_not_divided(job, rank);
    if (complaint) {
      findings.fault(
          fmt::format("Rank {1} does not run {0} as asked: {2}.", name(job.layout), index, *complaint),
          {Cause::strategy_not_engaged});
    } else if (const Complaint mode = other_mode(job, rank)) {
      findings.fault(fmt::format("Rank {} {}.", index, *mode), {Cause::sharding_mode_ignored});
    }
  }
}

void check_offload(const Job& job, const Trace& trace, Findings& findings) {
  if (job.devices == Devices::cpu) throw CannotJudge("on CPU ranks everything is on the host anyway");
  for (std::size_t index = 0; index < trace.ranks.size(); ++index) {
    for (const Step* step : updating_steps(trace.ranks[index])) {
      const Effects& seen = step->effects;
      if (seen.projections.empty()) throw CannotJudge("no layer was seen to run");
      findings.count(1);
      if (*seen.optimized_on_host && seen.projections.front().device >= 0) continue;
      findings.fault(
          fmt::format("Rank {1} does not run {0} as asked: {2}.", name(job.layout), index,
                      *seen.optimized_on_host ? "the layers run on the host" : "nothing is offloaded"),
          {Cause::strategy_not_engaged});
    }
  }
}

}  // namespace tunefork
