// Was each step's gradient that of the mean loss over the window's labels?
#include <fmt/format.h>

#include <algorithm>

#include "judge/checks.h"
#include "judge/replay.h"
#include "records/errors.h"
#include "reference/optimizer.h"

namespace tunefork {
namespace {

struct Place {
  int step = 0;  // from 0
  int rank = 0;
};

// The steps that have gradients to judge, in order. Weights that are no longer finite end them.
std::vector<Place> places_in(const Trace& trace) {
  std::vector<Place> places;
  for (int step = 0; step < std::ssize(trace.ranks.front().steps); ++step) {
    for (int rank = 0; rank < std::ssize(trace.ranks); ++rank) {
      if (!std::isfinite(norm(weights_before(trace.ranks[rank], step)))) return places;
      const Step& taken = trace.ranks[rank].steps[step];
      if (taken.updates > 0 && !taken.overflowed) places.push_back({step, rank});
    }
  }
  return places;
}

class GradientCheck {
 public:
  GradientCheck(const Job& job, const Trace& trace, const Ledger& ledger, const Oracle& oracle)
      : job_(job),
        trace_(trace),
        ledger_(ledger),
        oracle_(oracle),
        replay_(job, ledger, oracle),
        places_(places_in(trace)) {}

  void run(Findings& findings) {
    for (const Place& place : places_) {
      if (step(place).gradients.empty())
        throw CannotJudge(fmt::format("rank {} recorded no gradient in step {}", place.rank, place.step + 1));
      const Comparison comparison = under({}, place);
      findings.weigh(comparison, "gradient", place.step + 1, place.rank);
      if (place.rank == 0) plot_loss(place, findings);
      if (comparison.agrees()) continue;
      report(comparison, place, findings);
      for (const Place& later : places_) {
        if (later.rank == 0 && later.step > place.step) plot_loss(later, findings);
      }
      return;
    }
    if (job_.watch == Watch::logits) check_logits(findings);
    if (job_.watch == Watch::logs) check_logs(findings);
  }

 private:
  const Step& step(const Place& place) const { return trace_.ranks[place.rank].steps[place.step]; }
  Tensors weights(const Place& place) const { return weights_before(trace_.ranks[place.rank], place.step); }
  Expected expected(const Rules& rules, const Place& place) {
    return replay_.at(place.step, weights(place), rules, place.rank);
  }
  // ZeRO clips inside its step, after the gradients were seen.
  double clip() const { return is_zero(job_.layout) ? 0 : job_.optimizer.clip; }

  void plot_loss(const Place& place, Findings& findings) {
    findings.plot_loss(place.step, step(place).logged_loss, expected({}, place).loss);
  }

  Comparison under(const Rules& rules, const Place& place) {
    Tensors gradients = expected(rules, place).gradients;
    if (rules.contains(Rule::stale_gradients) && place.step > 0)
      add_scaled(gradients, widened(step({place.step - 1, place.rank}).gradients), 1);
    return compare(widened(step(place).gradients), clipped(gradients, clip()), limits_of(job_));
  }

  Comparison logits_at(const Place& place) const {
    const MicroBatch& batch = step(place).batches.at(0);
    if (!batch.logits) throw CannotJudge("no logits were recorded");
    const std::vector<int>& rows = ledger_.steps[place.step].at(0).batches[place.rank].rows;
    return compare_logits(job_, *batch.logits, data_of(job_, rows), weights(place), oracle_);
  }

  void report(const Comparison& comparison, const Place& first, Findings& findings) {
    const std::string sentence = mismatch("Gradients", comparison, first.step + 1, first.rank);
    if (comparison.flaw == Flaw::absent) return findings.fault(sentence, {"gradient-missing"});
    if (comparison.flaw == Flaw::not_finite) return findings.fault(sentence, {"not-finite"});
    const auto fits = [&](const Rules& rules) {
      const auto agrees = [&](const Place& place) { return under(rules, place).agrees(); };
      return agrees(first) && std::ranges::all_of(places_, agrees);
    };
    if (explain(job_, sentence, fits, findings)) return;
    findings.fault(sentence, clip() > 0 ? clipping_causes(job_, widened(step(first).gradients),
                                                          expected({}, first).gradients)
                                        : std::vector<std::string>{});
    if (job_.watch == Watch::logits)
      findings.note(logits_at(first).agrees() ? "The logits are right." : "The logits differ already.");
  }

  void check_logits(Findings& findings) const {
    for (const Place& place : places_) {
      const Comparison comparison = logits_at(place);
      findings.weigh(comparison, "logits", place.step + 1, place.rank);
      if (!comparison.agrees())
        return findings.fault(mismatch("Logits", comparison, place.step + 1, place.rank), {});
    }
  }

  void check_logs(Findings& findings) {
    for (const Place& place : places_) {
      const Expected right = expected({}, place);
      const auto agrees = [&](const char* what, const std::optional<double>& logged, double value) {
        findings.count(1);
        if (logged && std::abs(*logged - value) <= logged_absolute + logged_relative * value) return true;
        findings.fault(
            fmt::format("Step {} trains correctly, but logs a {} of {} where it is {:.5g}.", place.step + 1,
                        what, logged ? fmt::format("{:.5g}", *logged) : "nothing", value),
            {fmt::format("logged-{}-wrong", what)});
        return false;
      };
      if (!agrees("loss", step(place).logged_loss, right.loss)) return;
      if (job_.optimizer.clip > 0 && !agrees("norm", step(place).logged_norm, norm(right.gradients))) return;
    }
  }

  const Job& job_;
  const Trace& trace_;
  const Ledger& ledger_;
  const Oracle& oracle_;
  Replay replay_;
  std::vector<Place> places_;
};

}  // namespace

void check_gradients(const Job& job, const Trace& trace, const Ledger& ledger, const Oracle& oracle,
                     Findings& findings) {
  GradientCheck(job, trace, ledger, oracle).run(findings);
}

}  // namespace tunefork
