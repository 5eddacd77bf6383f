// Given the gradients, did the optimizer do the right thing?
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "judge/causes/descents.h"
#include "judge/checks/checks.h"
#include "reference/descent.h"
#include "reference/parameters.h"

namespace tunefork {
namespace {

// One way of making updates. The default is the right one.
struct Updating {
  double factor = 1;
  bool rounds_away = false;  // to the dtype of the model's weights, where fp32 ones should be kept
  bool jumps = false;        // a few weights may move far further than they should
};

struct Compared {
  Comparison comparison;
  int step = 0;
};

Tensors next_update(const Job& job, const RankTrace& rank, int step, Descent& descent) {
  const Step& taken = rank.steps[step];
  const double clip = is_zero(job.layout) ? job.optimizer.clip : 0;
  return descent.update(weights_before(rank, step), clipped(gradients_in(taken), clip), taken.rate);
}

// The claim on the gradients reports those that no update can be made from.
bool has_usable_gradients(const RankTrace& rank, int step) {
  const Tensors gradients = gradients_in(rank.steps[step]);
  const Tensors weights = weights_before(rank, step);
  return std::isfinite(norm(gradients)) && std::ranges::all_of(gradients, [&](const auto& entry) {
           return entry.second.size() == weights.at(entry.first).size();
         });
}

// The tensors whose updates the optimizer rounds by design are held to its own tolerances, and no others.
Comparison compare_update(const Job& job, const Descent& descent, const Tensors& observed, Tensors expected,
                          const Tolerances& usual, const Tensors& slack) {
  Tensors rounded;
  for (const std::string& name : descent.rounded_tensors(is_zero(job.layout)))
    rounded.insert(expected.extract(name));
  if (rounded.empty()) return compare(observed, expected, usual, slack);
  const Tolerances own = tolerances_for(optimizer_of(job.optimizer).rounding);
  Comparison loose = compare(observed, rounded,
                             {std::max(own.relative, usual.relative), std::max(own.absolute, usual.absolute),
                              std::max(own.scale, usual.scale)},
                             slack);
  if (expected.empty()) return loose;
  Comparison tight = compare(observed, expected, usual, slack);
  return tight.excess > loose.excess ? tight : loose;
}

// A few weights that go the right way, and far too far.
void take_over_jumps(const Tensors& observed, double rate, Tensors& expected) {
  for (auto& [name, values] : expected) {
    const Values& own = observed.at(name);
    const std::valarray<bool> jumped =
        own * values > 0.0 && std::abs(own) > 2.0 * std::abs(values) + rate / 4;
    const auto count = static_cast<std::size_t>(std::count(std::begin(jumped), std::end(jumped), true));
    if (count * 50 <= values.size()) values[jumped] = Values(own[jumped]);
  }
}

// Each of the rank's updates against that of `descent`. Uses the observed rates, so that a wrong schedule is
// reported once.
std::vector<Compared> compare_updates(const Job& job, const RankTrace& rank, Descent descent,
                                      const Updating& updating = {}) {
  // ZeRO takes the norm for clipping from gradients in half precision.
  const bool half_state = job.numerics.precision == Precision::bf16 || updating.factor != 1 ||
                          (is_zero(job.layout) && job.optimizer.clip > 0);
  std::vector<Compared> all;
  for (int step = 0; step < std::ssize(rank.steps); ++step) {
    const Step& taken = rank.steps[step];
    const Tensors observed = update_in(rank, step);
    if (taken.updates == 0 && !taken.overflowed && norm(observed) > 0)
      throw CannotJudge(fmt::format("no optimizer was seen to run in step {}", step + 1));
    if (makes_update(taken) && !has_usable_gradients(rank, step)) break;
    Tensors expected;
    add_scaled(expected, weights_before(rank, step), 0);
    if (makes_update(taken)) add_scaled(expected, next_update(job, rank, step, descent), updating.factor);
    Arrays stored = taken.weights;
    for (auto& [name, array] : stored) {
      if (keeps_master_weights(job) && !updating.rounds_away) array.dtype = "float32";
    }
    if (makes_update(taken)) descent.allow_for_rounding(observed, taken.rate, is_zero(job.layout), expected);
    if (updating.jumps) take_over_jumps(observed, taken.rate, expected);
    all.push_back({compare_update(job, descent, observed, std::move(expected),
                                  half_state ? tolerances_of(job) : fp32_tolerances, storage_slack(stored)),
                   step});
    if (!std::isfinite(norm(observed))) break;
  }
  return all;
}

bool all_agree(const std::vector<Compared>& updates) {
  return std::ranges::all_of(updates, [](const Compared& update) { return update.comparison.agrees(); });
}

// Those that should decay, but that each tensor for which `is_open` holds does if the first update looks so.
std::set<std::string> decaying(const Job& job, const RankTrace& rank,
                               const std::function<bool(const Parameter&)>& is_open) {
  std::set<std::string> names = decayed_tensors(job);
  if (job.optimizer.weight_decay == 0 || rank.steps.empty() || !makes_update(rank.steps[0]) ||
      !has_usable_gradients(rank, 0))
    return names;
  Descent without(job, {});
  const Tensors undecayed = next_update(job, rank, 0, without);
  const Tensors observed = update_in(rank, 0);
  const Tensors weights = weights_before(rank, 0);
  for (const Parameter& parameter : job_parameters(job)) {
    const std::string& name = parameter.name;
    if (!is_open(parameter) || !undecayed.contains(name)) continue;
    const double decay = rank.steps[0].rate * job.optimizer.weight_decay * norm(weights.at(name));
    names.erase(name);
    if (2 * norm(observed.at(name) - undecayed.at(name)) > decay) names.insert(name);
  }
  return names;
}

// No document says whether a tensor should decay that is no matrix of a layer, no norm's and no bias.
bool may_or_may_not_decay(const Job& job, const Parameter& parameter) {
  return has_own_oracle(job) && parameter.role == Role::other;
}

std::set<std::string> due_to_decay(const Job& job, const RankTrace& rank) {
  if (!has_own_oracle(job)) return decayed_tensors(job);
  return decaying(job, rank,
                  [&](const Parameter& parameter) { return may_or_may_not_decay(job, parameter); });
}

// ZeRO clips inside its step, so with SGD the update shows how.
Causes causes_in_zero(const Job& job, const RankTrace& rank, const std::vector<Compared>& updates) {
  std::set<Causes> found;
  for (const auto& [comparison, step] : updates) {
    if (comparison.agrees()) continue;
    const Step& taken = rank.steps[step];
    Tensors unclipped;
    add_scaled(unclipped, gradients_in(taken), -taken.rate);
    found.insert(clipping_causes(job, update_in(rank, step), unclipped, taken.rate * job.optimizer.clip));
  }
  return found.size() == 1 ? *found.begin() : Causes{};
}

// ZeRO has each rank update a part of the weights. If the ranks' gradients differ, so do the parts' updates.
bool follows_a_rank_in_each_weight(const Job& job, const Trace& trace, const RankTrace& rank) {
  std::vector<Descent> descents(trace.ranks.size(), Descent(job, due_to_decay(job, rank)));
  for (int step = 0; step < std::ssize(rank.steps); ++step) {
    const Tensors observed = update_in(rank, step);
    Tensors nearest;
    for (std::size_t index = 0; index < trace.ranks.size(); ++index) {
      const RankTrace& owner = trace.ranks[index];
      if (step >= std::ssize(owner.steps) || !makes_update(owner.steps[step]) ||
          !has_usable_gradients(owner, step))
        return false;
      for (const auto& [name, own] : next_update(job, owner, step, descents[index])) {
        Values& best = nearest.try_emplace(name, own).first->second;
        const std::valarray<bool> nearer =
            std::abs(own - observed.at(name)) < std::abs(best - observed.at(name));
        best[nearer] = Values(own[nearer]);
      }
    }
    if (!compare(observed, nearest, fp32_tolerances, storage_slack(rank.steps[step].weights)).agrees())
      return false;
  }
  return true;
}

// A cause is named only if it accounts for every update of the rank.
Causes causes_of(const Job& job, const Trace& trace, const RankTrace& rank,
                 const std::vector<Compared>& updates, const Compared& miss) {
  const Descent right(job, due_to_decay(job, rank));
  const auto fits = [&](const Updating& updating) {
    return all_agree(compare_updates(job, rank, right, updating));
  };
  if (rank.steps[miss.step].overflowed) return {Cause::overflow_not_skipped};
  if (keeps_master_weights(job) && fits({.rounds_away = true})) return {Cause::updates_round_away};
  if (std::ranges::all_of(updates,
                          [&](const Compared& update) { return norm(update_in(rank, update.step)) == 0; }))
    return {Cause::weights_do_not_move};
  // Loss scales are powers of two, and far larger than a job's ranks or accumulation steps.
  const double power = std::round(std::log2(miss.comparison.scale));
  // What is allowed for the weights' rounding makes so small an update look up to twice as large.
  if (job.numerics.precision != Precision::fp32 && std::isfinite(power) && power <= -7 &&
      (fits({.factor = std::exp2(power)}) || fits({.factor = std::exp2(power - 1)})))
    return {Cause::loss_scale_never_applied};
  if (optimizer_of(job.optimizer).rounding == Rounding::state_in_8_bits && fits({.jumps = true}))
    return {Cause::second_moment_rounds_to_zero};
  for (const auto& [cause, descent] : wrong_descents(job)) {
    if (updates_follow(job, rank, descent)) return {cause};
  }
  if (is_zero(job.layout) && follows_a_rank_in_each_weight(job, trace, rank))
    return {Cause::ranks_not_synchronised};
  if (is_zero(job.layout) && job.optimizer.algorithm == Algorithm::sgd)
    return job.optimizer.clip > 0 ? causes_in_zero(job, rank, updates) : Causes{};

  // A rule that knows layers by their names can overlook a norm, or take another layer for one.
  for (const bool of_norms : {true, false}) {
    const auto is_open = [&](const Parameter& tensor) {
      return may_or_may_not_decay(job, tensor) ||
             (tensor.role != Role::bias && (tensor.role == Role::norm) == of_norms);
    };
    if (updates_follow(job, rank, {job, decaying(job, rank, is_open)}))
      return {of_norms ? Cause::norms_decayed : Cause::no_weight_decay};
  }
  return {};
}

}  // namespace

Descent descent_after(const Job& job, const RankTrace& rank, int steps) {
  Descent descent(job, due_to_decay(job, rank));
  for (int step = 0; step < steps; ++step) {
    if (makes_update(rank.steps.at(step))) next_update(job, rank, step, descent);
  }
  return descent;
}

bool updates_follow(const Job& job, const RankTrace& rank, const Descent& descent) {
  const std::vector<Compared> updates = compare_updates(job, rank, descent);
  return updates.size() == rank.steps.size() && all_agree(updates);
}

void check_updates(const Job& job, const Trace& trace, Findings& findings) {
  for (int index = 0; index < std::ssize(trace.ranks); ++index) {
    const RankTrace& rank = trace.ranks[index];
    const std::vector<Compared> updates = compare_updates(job, rank, descent_after(job, rank, 0));
    bool missed = false;
    for (const Compared& update : updates) {
      if (!missed) findings.weigh(update.comparison, "update", update.step + 1, index);
      if (update.comparison.agrees()) continue;
      findings.measure(update.comparison.overall);
      if (!std::exchange(missed, true))
        findings.fault(mismatch("Updates", update.comparison, update.step + 1, index),
                       causes_of(job, trace, rank, updates, update));
    }
    if (is_finished(trace) || !rank.final.empty()) check_last_weights(rank, index, findings);
  }
}

void check_last_weights(const RankTrace& rank, int index, Findings& findings) {
  if (rank.steps.empty()) return;
  const Tensors last = weights_before(rank, rank.steps.size());
  if (std::isfinite(norm(last)) && !compare(widened(final_weights_of(rank)), last, exactly).agrees())
    findings.fault(fmt::format("The weights of rank {} changed after the last step.", index), {});
}

}  // namespace tunefork
