// For jobs that are not watched while they train, because looking can cure or cause a defect.
#include "fixtures/parameters.h"
#include "judge/checks.h"
#include "judge/replay.h"
#include "reference/optimizer.h"

namespace tunefork {
namespace {

class FreeReplay {
 public:
  FreeReplay(const Job& job, const Trace& trace, const Ledger& ledger, const Oracle& oracle)
      : job_(job), trace_(trace), replay_(job, ledger, oracle) {
    for (const Parameter& parameter : job_parameters(job)) {
      if (!parameter.trainable) continue;
      start_[parameter.name] = oracle.stored(parameter.name);
      elements_ += static_cast<double>(elements(parameter));
    }
  }

  // Compares how far the rank's weights moved with how far they move under these rules.
  Comparison under(const Rules& rules, int index) {
    const RankTrace& rank = trace_.ranks[index];
    Descent descent(job_.optimizer, decayed_tensors(job_));
    Tensors weights = start_;
    Tensors slack = storage_slack(rank.final, static_cast<double>(rank.steps.size()));
    Tensors observed = trainable_among(rank, rank.final);
    for (const auto& [name, values] : start_) {
      if (observed.at(name).size() != values.size()) return compare(observed, start_, exactly);
    }
    Tensors gradients;
    for (int step = 0; step < std::ssize(rank.steps); ++step) {
      if (rank.steps[step].updates == 0) continue;
      if (!rules.contains(Rule::stale_gradients)) gradients.clear();
      add_scaled(gradients, replay_.at(step, weights, rules, index).gradients, 1);
      gradients = clipped(gradients, job_.optimizer.clip);
      const double rate = rank.steps[step].rate;
      add_scaled(weights, descent.update(weights, gradients, rate), 1);
      add_scaled(slack,
                 descent.sensitivity(gradient_noise(job_) * norm(gradients) / std::sqrt(elements_), rate), 1);
    }
    add_scaled(weights, start_, -1);
    add_scaled(observed, start_, -1);
    return compare(observed, weights, limits_of(job_), slack);
  }

 private:
  const Job& job_;
  const Trace& trace_;
  Replay replay_;
  Tensors start_;
  double elements_ = 0;
};

}  // namespace

void check_final_weights(const Job& job, const Trace& trace, const Ledger& ledger, const Oracle& oracle,
                         Findings& findings) {
  FreeReplay replay(job, trace, ledger, oracle);
  // The other ranks must end with the same weights, which check_agreement sees to.
  const Comparison comparison = replay.under({}, 0);
  findings.weigh(comparison, "update", static_cast<int>(ledger.steps.size()), 0);
  if (comparison.agrees()) return;
  const std::string sentence = mismatch("The run's updates", comparison, 0, 0);
  if (comparison.flaw == Flaw::not_finite) return findings.fault(sentence, {"not-finite"});
  if (!explain(job, sentence, [&](const Rules& rules) { return replay.under(rules, 0).agrees(); }, findings))
    findings.fault(sentence, {});
}

}  // namespace tunefork
