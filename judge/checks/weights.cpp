// The weights before and after training: which exist, which train, and which must not move.
#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "judge/checks/checks.h"
#include "reference/adapters/lora_targets.h"
#include "reference/parameters.h"

namespace tunefork {
namespace {

bool starts_at_zero(const Job& job, const Parameter& parameter) {
  const Start start = job.adapter.start;
  return (start == Start::by_library || start == Start::gaussian) &&
         (parameter.role == Role::zero || parameter.role == Role::bias);
}

// Compares one tensor with the fixture's, as far as the fixture has a say in it.
Comparison against_fixture(const Job& job, const Parameter& parameter, const Arrays& weights,
                           const Oracle& oracle) {
  const std::string& name = parameter.name;
  const auto one = [&](const Values& observed, const Values& expected,
                       const Tolerances& tolerances = exactly) {
    return compare({{name, observed}}, {{name, expected}}, tolerances);
  };
  if (!weights.contains(name)) return {.flaw = Flaw::absent, .tensor = name};
  if (weights.contains(name + ".absmax"))
    return one(oracle.replaced(name).value(), oracle.stored(name), nf4_tolerances);

  const Values observed = widened(weights.at(name));
  const std::int64_t count = elements(parameter);
  // At full rank nothing is left of a weight but the rounding of the whole.
  if (const std::optional<Values> residual = oracle.replaced(name);
      residual && residual->size() == observed.size())
    return one(observed - *residual + oracle.stored(name), oracle.stored(name), tolerances_of(job));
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
  if (const std::optional<Values> start = oracle.adapter_start(name))
    return one(observed, *start, tolerances_of(job));
  if (job.adapter.start == Start::gaussian && name.ends_with(".lora_A.weight")) {
    // peft documents a deviation of one over the rank. The bound is six standard errors.
    const double deviation = norm(observed) / std::sqrt(count) * static_cast<double>(parameter.shape.front());
    if (std::abs(deviation - 1) > 6 / std::sqrt(2.0 * static_cast<double>(count)))
      return {.flaw = Flaw::scale, .tensor = name};
  }
  // Any random start will do, but not one that is all zeros.
  return norm(observed) > 0 ? Comparison{} : Comparison{.flaw = Flaw::absent, .tensor = name};
}

std::string changed(const Comparison& comparison) {
  if (comparison.flaw == Flaw::absent) return comparison.tensor + " is missing or all zeros";
  return comparison.tensor +
         (comparison.flaw == Flaw::wrong_size ? " has the wrong size" : " has other values");
}

// False if tensors train that the reference does not have.
bool check_trainable(const Job& job, const RankTrace& rank, Findings& findings) {
  std::set<std::string> unknown = rank.trainable;
  for (const Parameter& parameter : job_parameters(job)) {
    const bool trains = unknown.erase(parameter.name) > 0;
    findings.count(1);
    if (trains == parameter.trainable) continue;
    findings.fault(
        parameter.name + (trains ? " trains, and should not." : " should train, and is frozen or missing."),
        {Cause::wrong_tensors_train});
  }
  const bool untied = head_follows_embedding(job) &&
                      (rank.final.contains("lm_head.weight") || rank.initial.contains("lm_head.weight"));
  if (untied) {
    findings.fault("The output head is no longer the embedding's tensor.", {Cause::tie_broken});
    unknown.erase("lm_head.weight");
  }
  if (!unknown.empty())
    findings.fault(fmt::format("{} trains, and should not.", *unknown.begin()), {Cause::wrong_tensors_train});
  return unknown.empty() && !untied;
}

// Against the rank's own first values, if they were seen, so that a wrong start is reported once.
Comparison against_start(const Job& job, const Parameter& parameter, const RankTrace& rank,
                         const Oracle& oracle) {
  const Arrays& weights = final_weights_of(rank);
  if (!rank.initial.contains(parameter.name)) return against_fixture(job, parameter, weights, oracle);
  Tensors now;
  Tensors then;
  for (const std::string& name : {parameter.name, parameter.name + ".absmax"}) {
    if (rank.initial.contains(name)) then[name] = widened(rank.initial.at(name));
    if (weights.contains(name)) now[name] = widened(weights.at(name));
  }
  return compare(now, then, exactly);
}

// All of peft's starts but the random one leave the model as it was, however they fill A and B.
void check_starts_unchanged(const Job& job, const RankTrace& rank, const Oracle& oracle, Findings& findings) {
  const Start start = job.adapter.start;
  if (start != Start::orthogonal && start != Start::pissa && start != Start::olora) return;
  Job plain = job;
  plain.adapter = {};
  const Row& row = job.materials.data.at(0);
  const Comparison comparison = compare({{"logits", oracle.logits(weights_before(rank, 0), row)}},
                                        {{"logits", Oracle(plain).logits({}, row)}}, tolerances_of(job));
  findings.weigh(comparison, "logits", 0, 0);
  if (!comparison.agrees())
    findings.fault("The adapter changes the model before any training.", {Cause::wrong_initial_weights});
}

}  // namespace

bool check_start(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings) {
  const bool watched = job.watch != Watch::final_weights;
  bool same_model = true;
  for (std::size_t index = 0; index < trace.ranks.size(); ++index) {
    const RankTrace& rank = trace.ranks[index];
    if (watched ? rank.initial.empty() : rank.trainable.empty())
      throw CannotJudge(fmt::format("rank {} did not record its weights as training began", index));
    same_model = check_trainable(job, rank, findings) && same_model;
    for (const Parameter& parameter : watched ? job_parameters(job) : std::vector<Parameter>{}) {
      const Comparison comparison = against_fixture(job, parameter, rank.initial, oracle);
      if (comparison.agrees()) continue;
      // The reference takes the weights that train from the trace, and the others from the fixture.
      same_model = same_model && rank.trainable.contains(parameter.name);
      const bool told =
          rank.trainable.contains(parameter.name) != parameter.trainable && comparison.flaw == Flaw::absent;
      if (!told)
        findings.fault(fmt::format("Rank {} starts from the wrong weights: {}.", index, changed(comparison)),
                       {Cause::wrong_initial_weights});
    }
  }
  if (watched && findings.holds(Claim::start))
    check_starts_unchanged(job, trace.ranks.front(), oracle, findings);
  return same_model;
}

void check_frozen(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings) {
  for (std::size_t index = 0; index < trace.ranks.size(); ++index) {
    const RankTrace& rank = trace.ranks[index];
    for (const Parameter& parameter : job_parameters(job)) {
      if (parameter.trainable || rank.trainable.contains(parameter.name)) continue;
      const Comparison comparison = against_start(job, parameter, rank, oracle);
      findings.count(1);
      if (comparison.agrees()) continue;
      findings.measure(comparison.overall);
      findings.fault(fmt::format("A frozen weight changed on rank {}: {}.", index, changed(comparison)),
                     {Cause::frozen_weights_moved});
    }
  }
}

void check_agreement(const Trace& trace, Findings& findings) {
  // Ranks that are each reproduced from gradients of their own drift apart for that reason and no other.
  const auto names = [&](Claim claim) { return findings.failed_for(claim, Cause::ranks_not_synchronised); };
  const bool explained =
      (names(Claim::gradients) && findings.holds(Claim::updates)) || names(Claim::final_weights);
  const RankTrace& first = trace.ranks.front();
  const Tensors weights = trainable_among(first, final_weights_of(first));
  for (std::size_t rank = 1; rank < trace.ranks.size(); ++rank) {
    const Comparison comparison = compare(widened(final_weights_of(trace.ranks[rank])), weights, exactly);
    findings.count(comparison.tensors);
    if (comparison.agrees()) continue;
    findings.fault(fmt::format("Ranks 0 and {} end with different values of {}.", rank, comparison.tensor),
                   {explained ? Cause::ranks_not_synchronised : Cause::ranks_drift_apart});
  }
}

const Arrays& final_weights_of(const RankTrace& rank) {
  if (rank.final.empty()) throw CannotJudge("the weights were not recorded when training had ended");
  return rank.final;
}

Tensors trainable_among(const RankTrace& rank, const Arrays& arrays) {
  if (rank.trainable.empty()) throw CannotJudge("no tensor was seen to train");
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

Tensors update_in(const RankTrace& rank, std::size_t step) {
  Tensors update = weights_before(rank, step + 1);
  add_scaled(update, weights_before(rank, step), -1);
  return update;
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
