// The weights before and after training: which exist, which train, and which must not move.
#include <fmt/format.h>

#include "fixtures/parameters.h"
#include "judge/checks.h"
#include "records/errors.h"

namespace tunefork {
namespace {

bool starts_at_zero(const Job& job, const Parameter& parameter) {
  return job.adapter.start == Start::by_library && parameter.role == Role::zero;
}

// Compares one tensor with the fixture's, as far as the fixture has a say in it.
Comparison against_fixture(const Job& job, const Parameter& parameter, const Arrays& weights,
                           const Oracle& oracle) {
  const std::string& name = parameter.name;
  const auto one = [&](const Values& observed, const Values& expected, const Limits& limits = exactly) {
    return compare({{name, observed}}, {{name, expected}}, limits);
  };
  if (!weights.contains(name)) return {.flaw = Flaw::absent, .tensor = name};
  if (weights.contains(name + ".absmax"))
    return one(oracle.dequantised(name), oracle.stored(name), nf4_limits);

  const Values observed = widened(weights.at(name));
  const std::int64_t count = elements(parameter);
  if (!parameter.trainable)
    return one(observed, oracle.stored(name, count > whole_tensor_limit ? count / sample_size : 1));
  if (std::ssize(observed) != count) return {.flaw = Flaw::wrong_size, .tensor = name};
  if (oracle.stores(name)) {
    // The rows that a resize adds are the library's to choose.
    const Values stored = oracle.stored(name);
    return one(observed[std::slice(0, stored.size(), 1)], stored);
  }
  if (job.adapter.start == Start::from_text) return one(observed, oracle.embedded_text());
  if (starts_at_zero(job, parameter)) return one(observed, Values(count));
  // Any random start will do, but not one that is all zeros.
  return norm(observed) > 0 ? Comparison{} : Comparison{.flaw = Flaw::absent, .tensor = name};
}

std::string changed(const Comparison& comparison) {
  if (comparison.flaw == Flaw::absent) return comparison.tensor + " is missing or empty";
  return comparison.tensor +
         (comparison.flaw == Flaw::wrong_size ? " has the wrong size" : " has other values");
}

bool check_trainable(const Job& job, const RankTrace& rank, Findings& findings) {
  std::set<std::string> extra = rank.trainable;
  for (const Parameter& parameter : job_parameters(job)) {
    if (parameter.trainable && extra.erase(parameter.name) == 0) {
      findings.fault(fmt::format("{} should train, and is frozen or missing.", parameter.name),
                     {"wrong-tensors-train"});
      return false;
    }
  }
  if (job.shape.tied && (rank.final.contains("lm_head.weight") || rank.initial.contains("lm_head.weight"))) {
    findings.fault("The output head is no longer the embedding's tensor.", {"tie-broken"});
    return false;
  }
  if (!extra.empty())
    findings.fault(fmt::format("{} trains, and should not.", *extra.begin()), {"wrong-tensors-train"});
  return extra.empty();
}

}  // namespace

bool check_start(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings) {
  for (std::size_t index = 0; index < trace.ranks.size(); ++index) {
    const RankTrace& rank = trace.ranks[index];
    const bool watched = job.watch != Watch::final_weights;
    if (rank.final.empty() || (watched && rank.initial.empty()))
      throw CannotJudge(fmt::format("rank {} recorded no weights", index));
    if (!check_trainable(job, rank, findings)) return false;
    for (const Parameter& parameter : watched ? job_parameters(job) : std::vector<Parameter>{}) {
      const Comparison comparison = against_fixture(job, parameter, rank.initial, oracle);
      if (comparison.agrees()) continue;
      findings.fault(fmt::format("Rank {} starts from the wrong weights: {}.", index, changed(comparison)),
                     {"wrong-initial-weights"});
      return false;
    }
  }
  return true;
}

void check_frozen(const Job& job, const Arrays& weights, int rank, const Oracle& oracle, Findings& findings) {
  for (const Parameter& parameter : job_parameters(job)) {
    if (parameter.trainable) continue;
    Comparison comparison = against_fixture(job, parameter, weights, oracle);
    if (weights.contains(parameter.name + ".absmax")) {
      // The oracle has the codes that training started from.
      comparison = compare({{parameter.name, Oracle(job, weights).dequantised(parameter.name)}},
                           {{parameter.name, oracle.dequantised(parameter.name)}}, exactly);
    }
    if (comparison.agrees()) continue;
    return findings.fault(fmt::format("A frozen weight changed on rank {}: {}.", rank, changed(comparison)),
                          {"frozen-weights-moved"});
  }
}

void check_agreement(const Trace& trace, Findings& findings) {
  const RankTrace& first = trace.ranks.front();
  for (std::size_t rank = 1; rank < trace.ranks.size(); ++rank) {
    const Comparison comparison =
        compare(widened(trace.ranks[rank].final), trainable_among(first, first.final), exactly);
    if (comparison.agrees()) continue;
    return findings.fault(
        fmt::format("Ranks 0 and {} end with different values of {}.", rank, comparison.tensor),
        {"ranks-drift-apart"});
  }
}

Tensors trainable_among(const RankTrace& rank, const Arrays& arrays) {
  Tensors tensors;
  for (const std::string& name : rank.trainable) {
    if (!arrays.contains(name)) throw CannotJudge("a record of the weights lacks " + name);
    tensors[name] = widened(arrays.at(name));
  }
  return tensors;
}

Tensors weights_before(const RankTrace& rank, std::size_t step) {
  return trainable_among(rank, step == 0 ? rank.initial : rank.steps.at(step - 1).weights);
}

Tensors storage_slack(const Arrays& weights, double times) {
  Tensors slack;
  for (const auto& [name, array] : weights) {
    const double least_normal =
        array.dtype == "float16" ? 0x1p-14 : 0;  // below it, rounding no longer shrinks
    slack[name] = times * storage_roundoff(array.dtype) * (std::abs(widened(array)) + least_normal);
  }
  return slack;
}

}  // namespace tunefork
