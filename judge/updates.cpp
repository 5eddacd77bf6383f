// Given the gradients, did the optimizer and its schedule do the right thing?
#include <fmt/format.h>

#include <algorithm>

#include "fixtures/parameters.h"
#include "judge/checks.h"
#include "reference/optimizer.h"

namespace tunefork {
namespace {

// DeepSpeed's own schedules count from -1, and so run one update behind Trainer's.
double due_rate(const Job& job, double updates) {
  if (!job.sharding.own_schedule) return scheduled_rate(job, updates);
  const double behind = std::max(0.0, updates - 1);
  const bool logarithmic = job.sharding.log_warmup && behind < job.optimizer.warmup;
  return logarithmic ? job.optimizer.rate * std::log(behind + 1) / std::log(job.optimizer.warmup)
                     : scheduled_rate(job, behind);
}

// The first step whose rate is not that of a schedule which advances `pace` times an update.
std::optional<int> first_wrong_rate(const Job& job, const RankTrace& rank, double pace) {
  int updates = 0;
  for (int step = 0; step < std::ssize(rank.steps); ++step) {
    if (rank.steps[step].overflowed) continue;
    if (!(std::abs(rank.steps[step].rate - due_rate(job, pace * updates++)) <=
          rate_relative * job.optimizer.rate))
      return step;
  }
  return std::nullopt;
}

void check_rates(const Job& job, const RankTrace& rank, Findings& findings) {
  const std::optional<int> step = first_wrong_rate(job, rank, 1);
  if (!step) return;
  const auto updates = std::count_if(rank.steps.begin(), rank.steps.begin() + *step,
                                     [](const Step& taken) { return !taken.overflowed; });
  const bool too_fast =
      !first_wrong_rate(job, rank, ranks(job.layout)) || !first_wrong_rate(job, rank, job.accumulation);
  const bool too_slow = !first_wrong_rate(job, rank, 1.0 / ranks(job.layout));
  findings.fault(fmt::format("Step {} has a learning rate of {:.6g}, and should have {:.6g}.", *step + 1,
                             rank.steps[*step].rate, due_rate(job, static_cast<double>(updates))),
                 {too_fast   ? "schedule-too-fast"
                  : too_slow ? "schedule-too-slow"
                             : "schedule-wrong"});
}

struct Miss {
  Comparison comparison;
  int step = 0;
  Tensors observed;
  Tensors expected;
};

// The first update that is not the reference's, when it decays those tensors. Uses the observed rates, so
// that a wrong schedule is reported once.
std::optional<Miss> first_miss(const Job& job, const Trace& trace, int index,
                               const std::set<std::string>& decayed, Findings& findings) {
  const RankTrace& rank = trace.ranks[index];
  Descent descent(job.optimizer, decayed);
  for (int step = 0; step < std::ssize(rank.steps); ++step) {
    const Step& taken = rank.steps[step];
    const Tensors before = weights_before(rank, step);
    Tensors expected;
    add_scaled(expected, before, 0);
    if (taken.updates > 0 && !taken.overflowed) {
      const Tensors gradients = widened(taken.gradients);
      // Both have been reported as wrong gradients.
      if (!std::isfinite(norm(gradients))) break;
      if (std::ranges::any_of(gradients, [&](const auto& entry) {
            return entry.second.size() != before.at(entry.first).size();
          }))
        break;
      add_scaled(expected,
                 descent.update(before, clipped(gradients, is_zero(job.layout) ? job.optimizer.clip : 0),
                                taken.rate),
                 1);
    }
    Tensors observed = weights_before(rank, step + 1);
    add_scaled(observed, before, -1);
    // ZeRO takes the norm for clipping from gradients in their short dtype.
    const bool short_state =
        job.precision == Precision::bf16 || (is_zero(job.layout) && job.optimizer.clip > 0);
    Arrays stored = taken.weights;
    for (auto& [name, array] : stored) {
      if (keeps_master_weights(job)) array.dtype = "float32";
    }
    const Comparison comparison =
        compare(observed, expected, short_state ? limits_of(job) : fp32_limits, storage_slack(stored));
    findings.weigh(comparison, "update", step + 1, index);
    if (!comparison.agrees()) return Miss{comparison, step, observed, expected};
  }
  return std::nullopt;
}

// Loss scales are powers of two, and far larger than a job's ranks or accumulation steps.
bool is_unscaled_once_more(const Job& job, const Step& step, const Miss& miss) {
  const double power = std::round(std::log2(miss.comparison.scale));
  if (job.precision == Precision::fp32 || !std::isfinite(power) || power > -7) return false;
  Tensors shrunk;
  add_scaled(shrunk, miss.expected, std::exp2(power));
  return compare(miss.observed, shrunk, limits_of(job), storage_slack(step.weights)).agrees();
}

std::vector<std::string> causes_of(const Job& job, const Trace& trace, int rank, const Miss& miss) {
  const Step& step = trace.ranks[rank].steps[miss.step];
  if (step.overflowed) return {"overflow-not-skipped"};
  if (keeps_master_weights(job) && step.weights.begin()->second.dtype != "float32")
    return {"updates-round-away"};
  if (norm(miss.observed) == 0) return {"weights-do-not-move"};
  if (is_unscaled_once_more(job, step, miss)) return {"loss-scale-never-applied"};
  if (is_zero(job.layout) && job.optimizer.algorithm == Algorithm::sgd) {
    Tensors unclipped;
    add_scaled(unclipped, widened(step.gradients), -step.rate);
    return job.optimizer.clip > 0 ? clipping_causes(job, miss.observed, unclipped)
                                  : std::vector<std::string>{};
  }
  const auto fits_decaying = [&](const auto& chosen) {
    std::set<std::string> names;
    for (const Parameter& parameter : job_parameters(job)) {
      if (chosen(parameter)) names.insert(parameter.name);
    }
    Findings unused;
    return !first_miss(job, trace, rank, names, unused);
  };
  if (fits_decaying([](const Parameter&) { return false; })) return {"no-weight-decay"};
  if (fits_decaying([](const Parameter& tensor) { return tensor.role != Role::bias; }))
    return {"norms-decayed"};
  // A rule that knows norm layers by their names can overlook one.
  if (fits_decaying([&](const Parameter& tensor) {
        return tensor.role == Role::norm ? tensor.name == miss.comparison.tensor : tensor.role != Role::bias;
      }))
    return {"norms-decayed"};
  if (fits_decaying([](const Parameter&) { return true; })) return {"everything-decayed"};
  return {};
}

}  // namespace

void check_schedule(const Job& job, const Trace& trace, Findings& findings) {
  const bool was_clean = findings.clean();
  for (const RankTrace& rank : trace.ranks) {
    for (std::size_t step = 0; step < rank.steps.size(); ++step) {
      const Step& taken = rank.steps[step];
      const bool may_skip = taken.overflowed && job.precision == Precision::fp16_autocast;
      if (taken.updates == 1 && !taken.overflowed) continue;
      if (!may_skip)
        return findings.fault(fmt::format("Step {} made {}.", step + 1,
                                          counted(taken.overflowed ? 0 : taken.updates, "update")),
                              {"steps-and-updates-differ"});
    }
    if (job.overflow && !rank.steps.empty() && !rank.steps.front().overflowed) {
      return findings.fault("Step 1 overflowed and was not skipped.", {"overflow-not-skipped"});
    }
    if (!rank.steps.empty() && std::ranges::all_of(rank.steps, &Step::overflowed)) {
      return findings.fault("Every step was skipped as an overflow.", {"weights-do-not-move"});
    }
  }
  // A loop that miscounts its steps, as the ledger has shown, stretches its schedule to match.
  for (const RankTrace& rank : trace.ranks) {
    if (was_clean && findings.clean()) check_rates(job, rank, findings);
  }
}

void check_updates(const Job& job, const Trace& trace, Findings& findings) {
  for (int index = 0; index < std::ssize(trace.ranks); ++index) {
    if (const std::optional<Miss> miss = first_miss(job, trace, index, decayed_tensors(job), findings)) {
      return findings.fault(mismatch("Updates", miss->comparison, miss->step + 1, index),
                            causes_of(job, trace, index, *miss));
    }
    const RankTrace& rank = trace.ranks[index];
    const Tensors last = weights_before(rank, rank.steps.size());
    if (std::isfinite(norm(last)) && !compare(widened(rank.final), last, exactly).agrees()) {
      return findings.fault(fmt::format("The weights of rank {} changed after the last step.", index), {});
    }
  }
}

}  // namespace tunefork
