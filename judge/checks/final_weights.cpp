// For jobs that are not watched while they train, because looking can cure or cause a defect.
#include <algorithm>

#include "base/errors.h"
#include "judge/causes/descents.h"
#include "judge/checks/checks.h"
#include "judge/replay.h"
#include "reference/descent.h"
#include "reference/parameters.h"

namespace tunefork {
namespace {

class FreeReplay {
 public:
  FreeReplay(const Job& job, const Trace& trace, const RowLog& row_log, const Oracle& oracle)
      : job_(job),
        trace_(trace),
        replay_(job, row_log, oracle),
        descent_(std::in_place, job, decayed_tensors(job)) {
    for (const Parameter& parameter : job_parameters(job)) {
      if (!parameter.trainable) continue;
      const bool from_text = job.adapter.start == Start::from_text && !oracle.stores(parameter.name);
      start_[parameter.name] = from_text ? oracle.embedded_text() : oracle.stored(parameter.name);
      elements_ += static_cast<double>(elements(parameter));
    }
  }

  // Compares how far the rank's weights moved with how far they move under these rules.
  Comparison under(const Rules& rules, int index) {
    Comparison comparison = replayed(rules, index, false);
    // An expert that gets no token has a gradient of zeros or none at all, by how the stack stores it. AdamW
    // updates it in the first case only, and either is right.
    if (comparison.agrees() || job_.shape.experts == 0) return comparison;
    Comparison skipping = replayed(rules, index, true);
    return skipping.agrees() ? skipping : comparison;
  }

  void update_with(const Descent& descent) { descent_.emplace(descent); }

  bool moved(int index) const {
    const RankTrace& rank = trace_.ranks[index];
    return !compare(trainable_among(rank, final_weights_of(rank)), start_, exactly).agrees();
  }

 private:
  Comparison replayed(const Rules& rules, int index, bool skips_idle) {
    const RankTrace& rank = trace_.ranks[index];
    Descent descent = descent_.value();
    Tensors weights = start_;
    Tensors slack = storage_slack(rank.final, static_cast<double>(rank.steps.size()));
    Tensors observed = trainable_among(rank, final_weights_of(rank));
    for (const auto& [name, values] : start_) {
      if (observed.at(name).size() != values.size()) return compare(observed, start_, exactly);
    }
    Tensors gradients;
    std::vector<Tensors> history;
    const auto before = [&](int step) { return history.at(step); };
    for (int step = 0; step < std::ssize(rank.steps); ++step) {
      history.push_back(weights);
      if (rank.steps[step].updates == 0) continue;
      if (!rules.contains(Rule::stale_gradients)) gradients.clear();
      add_scaled(gradients, replay_.at(step, before, rules, data_rank_of(job_.layout, index)).gradients, 1);
      gradients = clipped(gradients, job_.optimizer.clip);
      if (skips_idle) std::erase_if(gradients, [](const auto& entry) { return norm(entry.second) == 0; });
      const double rate = rank.steps[step].rate;
      add_scaled(weights, descent.update(weights, gradients, rate), 1);
      add_scaled(slack,
                 descent.sensitivity(gradient_noise(job_) * norm(gradients) / std::sqrt(elements_), rate), 1);
    }
    add_scaled(weights, start_, -1);
    add_scaled(observed, start_, -1);
    return compare(observed, weights, tolerances_of(job_), slack);
  }

  const Job& job_;
  const Trace& trace_;
  Replay replay_;
  std::optional<Descent> descent_;  // before its first step
  Tensors start_;
  double elements_ = 0;
};

}  // namespace

void check_final_weights(const Job& job, const Trace& trace, const RowLog& row_log, const Oracle& oracle,
                         Findings& findings) {
  FreeReplay replay(job, trace, row_log, oracle);
  const bool moved = replay.moved(0);
  if (std::ranges::none_of(trace.ranks.front().steps, makes_update)) {
    if (moved) throw CannotJudge("no optimizer was seen to run");
    return findings.fault("The weights end as they started.", {Cause::weights_do_not_move});
  }
  // The other ranks must end with the same weights, which check_agreement sees to.
  const Comparison comparison = replay.under({}, 0);
  findings.weigh(comparison, "update", static_cast<int>(row_log.steps.size()), 0);
  if (comparison.agrees()) return;
  const std::string sentence = mismatch("The run's updates", comparison, 0, 0);
  if (comparison.flaw == Flaw::not_finite) return findings.fault(sentence, {Cause::not_finite});
  if (!moved) return findings.fault(sentence, {Cause::weights_do_not_move});
  const auto fits = [&](const Rules& rules) {
    for (int rank = 0; rank < std::ssize(trace.ranks); ++rank) {
      if (!replay.under(rules, rank).agrees()) return false;
    }
    return true;
  };
  for (int size = 1; size <= most_rules; ++size) {
    replay.update_with({job, decayed_tensors(job)});
    if (explain_by(size, job, sentence, fits, findings)) return;
    if (size == most_rules) break;  // each try trains the whole run again
    for (const auto& [cause, descent] : wrong_descents(job)) {
      replay.update_with(descent);
      if (size == 1 ? fits({}) : explain_by(size - 1, job, sentence, fits, findings).has_value())
        return findings.fault(sentence, {cause});
    }
  }
  findings.fault(sentence, {});
}

}  // namespace tunefork
