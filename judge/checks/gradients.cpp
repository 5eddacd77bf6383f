// Was each step's gradient that of the mean loss over the accumulation group's labels?
#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "judge/checks/checks.h"
#include "judge/replay.h"
#include "reference/descent.h"

namespace tunefork {
namespace {

struct Place {
  int step = 0;  // from 0
  int rank = 0;
};

// The steps that have gradients to judge, in order. Weights that are no longer finite end them.
// The stack's own model is asked before training, and so knows only the first step's weights.
std::vector<Place> places_in(const Job& job, const Trace& trace) {
  std::vector<Place> places;
  for (int step = 0; step < std::ssize(trace.ranks.front().steps) && (step == 0 || !has_own_oracle(job));
       ++step) {
    for (int rank = 0; rank < std::ssize(trace.ranks); ++rank) {
      if (!std::isfinite(norm(weights_before(trace.ranks[rank], step)))) return places;
      const Step& taken = trace.ranks[rank].steps[step];
      if (makes_update(taken)) places.push_back({step, rank});
    }
  }
  return places;
}

class GradientCheck {
 public:
  GradientCheck(const Job& job, const Trace& trace, const RowLog& row_log, const Oracle& oracle)
      : job_(job),
        trace_(trace),
        row_log_(row_log),
        oracle_(oracle),
        replay_(job, row_log, oracle),
        places_(places_in(job, trace)) {}

  std::optional<Rules> check_gradients(Findings& findings) {
    for (auto place = places_.begin(); place != places_.end(); ++place) {
      Comparison comparison = under({}, *place);
      findings.weigh(comparison, "gradient", number(*place), place->rank);
      plot_loss(*place, findings);
      if (comparison.flaw == Flaw::absent) {
        findings.fault(sentence(comparison, *place), {Cause::gradient_missing});
        if (step(*place).without_gradients) {
          findings.fault("No tensor gets a gradient.", {Cause::weights_do_not_move});
          return std::nullopt;
        }
        skips_absent_ = true;  // the others may be wrong as well
        comparison = under({}, *place);
      }
      if (comparison.agrees()) continue;
      for (auto later = place + 1; later != places_.end(); ++later) {
        plot_loss(*later, findings);
        if (const Comparison also = under({}, *later); !also.agrees()) findings.measure(also.overall);
      }
      return report(comparison, *place, findings);
    }
    return Rules{};
  }

  void check_logits(const Rules& rules, Findings& findings) const {
    for (const Place& place : places_) {
      const MicroBatch& batch = step(place).batches.at(0);
      if (!batch.logits) throw CannotJudge("no logits were recorded");
      const std::vector<int>& rows = row_log_.steps[place.step].at(0).batches[replica(place)].rows;
      const auto read_by = [&](const Rules& own) {
        return compare_logits(job_, *batch.logits, data_of(job_, rows), weights(place), oracle_,
                              misreading_of(job_, own));
      };
      const Comparison comparison = read_by({});
      findings.weigh(comparison, "logits", number(place), place.rank);
      if (comparison.agrees()) continue;
      findings.fault(mismatch("Logits", comparison, number(place), place.rank),
                     read_by(rules).agrees() ? causes_of(rules) : Causes{});
    }
  }

  void check_logs(const std::optional<Rules>& rules, Findings& findings) {
    for (const Place& place : places_) {
      if (rules && !can_replay(*rules, place)) break;
      const Expected right = expected({}, place);
      const Expected trained = expected(rules.value_or(Rules{}), place);
      const auto check = [&](const char* what, Cause cause, const std::optional<double>& logged, double value,
                             double or_else) {
        if (!logged) throw CannotJudge(fmt::format("step {} logged no {}", number(place), what));
        const auto is = [&](double due) {
          return std::abs(*logged - due) <= logged_absolute + logged_relative * due;
        };
        findings.count(1);
        if (is(value) || is(or_else)) return;
        findings.measure(std::abs(*logged - value) / value);
        // If nothing reproduces the gradients, the log may well be true to them.
        findings.fault(fmt::format("Step {} logs a {} of {:.5g} where it is {:.5g}.", number(place), what,
                                   *logged, value),
                       {rules ? cause : Cause::unexplained});
      };
      check("loss", Cause::logged_loss_wrong, step(place).logged_loss, right.loss, trained.loss);
      if (job_.optimizer.clip > 0)
        check("norm", Cause::logged_norm_wrong, step(place).logged_norm, norm(right.gradients),
              norm(trained.gradients));
    }
  }

 private:
  const Step& step(const Place& place) const { return trace_.ranks[place.rank].steps[place.step]; }
  int replica(const Place& place) const { return data_rank_of(job_.layout, place.rank); }
  int number(const Place& place) const { return row_log_.steps_before + place.step + 1; }
  Tensors weights(const Place& place) const { return weights_before(trace_.ranks[place.rank], place.step); }
  // ZeRO clips inside its step, after the gradients were seen.
  double clip() const { return is_zero(job_.layout) ? 0 : job_.optimizer.clip; }

  // Once the replicas have drifted apart, what they do average comes from different weights.
  bool can_replay(const Rules& rules, const Place& place) const {
    if (!rules.contains(Rule::split_adapter_not_synchronised) && !rules.contains(Rule::synchronised_by_fetch))
      return true;
    const int last = static_cast<int>(trace_.ranks.size()) - 1;
    return compare(weights({place.step, last}), weights({place.step, 0}), exactly).agrees();
  }

  std::string sentence(const Comparison& comparison, const Place& place) const {
    return mismatch(row_log_.steps_before > 0 ? "After resuming, the gradients" : "Gradients", comparison,
                    number(place), place.rank);
  }

  Tensors observed(const Place& place) const { return gradients_in(step(place)); }

  // Each tensor that no rank has a part of gets the sum over the ranks that share its rows, if that is
  // nearer.
  Tensors with_parts_summed(const Place& place, const Tensors& due) const {
    Tensors sum;
    for (int rank = 0; rank < std::ssize(trace_.ranks); ++rank) {
      if (data_rank_of(job_.layout, rank) == replica(place)) add_scaled(sum, observed({place.step, rank}), 1);
    }
    Tensors own = observed(place);
    for (auto& [name, values] : own) {
      if (trace_.ranks[place.rank].engagement.parts.contains(name) || !due.contains(name)) continue;
      if (norm(Values(sum.at(name) - due.at(name))) < norm(Values(values - due.at(name))))
        values = sum.at(name);
    }
    return own;
  }

  Expected expected(const Rules& rules, const Place& place) {
    Expected all =
        replay_.at(place.step, [&](int step) { return weights({step, place.rank}); }, rules, replica(place));
    if (skips_absent_ && !step(place).without_gradients)
      std::erase_if(all.gradients,
                    [&](const auto& entry) { return !step(place).gradients.contains(entry.first); });
    return all;
  }

  void plot_loss(const Place& place, Findings& findings) {
    if (place.rank == 0)
      findings.plot_loss(number(place) - 1, step(place).logged_loss, expected({}, place).loss);
  }

  Comparison under(const Rules& rules, const Place& place) {
    Tensors gradients = expected(rules, place).gradients;
    if (rules.contains(Rule::stale_gradients) && place.step > 0)
      add_scaled(gradients, widened(step({place.step - 1, place.rank}).gradients), 1);
    const Tensors due = clipped(gradients, clip());
    return compare(sums_parts_ ? with_parts_summed(place, due) : observed(place), due, tolerances_of(job_));
  }

  // A way of clipping is named only if it accounts for every step.
  Causes causes_in_clipping(const Place& first) {
    const auto at = [&](const Place& place) {
      return clipping_causes(job_, observed(place), expected({}, place).gradients, clip());
    };
    const Causes causes = at(first);
    const auto fits = [&](const Place& place) { return under({}, place).agrees() || at(place) == causes; };
    return std::ranges::all_of(places_, fits) ? causes : Causes{};
  }

  std::optional<Rules> report(const Comparison& comparison, const Place& first, Findings& findings) {
    if (comparison.flaw == Flaw::not_finite) {
      findings.fault(sentence(comparison, first), {Cause::not_finite});
      return std::nullopt;
    }
    if (recomputes_other_masks(step(first))) {
      findings.fault(sentence(comparison, first), {Cause::recomputed_with_other_masks});
      return std::nullopt;
    }
    const auto fits = [&](const Rules& rules) {
      const auto agrees = [&](const Place& place) {
        return !can_replay(rules, place) || under(rules, place).agrees();
      };
      return under(rules, first).agrees() && std::ranges::all_of(places_, agrees);
    };
    std::optional<Rules> rules = explain(job_, sentence(comparison, first), fits, findings);
    if (!rules && job_.layout.division.tensors > 1 && comparison.flaw != Flaw::wrong_size) {
      sums_parts_ = true;
      if (fits({}) || explain(job_, sentence(comparison, first), fits, findings)) {
        findings.fault(sentence(comparison, first), {Cause::gradient_parts_not_summed});
        return std::nullopt;
      }
      sums_parts_ = false;
    }
    if (!rules)
      findings.fault(sentence(comparison, first), clip() > 0 ? causes_in_clipping(first) : Causes{});
    return rules;
  }

  const Job& job_;
  const Trace& trace_;
  const RowLog& row_log_;
  const Oracle& oracle_;
  Replay replay_;
  std::vector<Place> places_;
  bool skips_absent_ = false;
  bool sums_parts_ = false;
};

}  // namespace

Tensors gradients_in(const Step& step) {
  if (step.gradients.empty() && !step.without_gradients)
    throw CannotJudge("a step's gradients were not recorded");
  return widened(step.gradients);
}

std::optional<Rules> check_gradients(const Job& job, const Trace& trace, const RowLog& row_log,
                                     const Oracle& oracle, Findings& findings) {
  return GradientCheck(job, trace, row_log, oracle).check_gradients(findings);
}

void check_logits(const Job& job, const Trace& trace, const RowLog& row_log, const Oracle& oracle,
                  const std::optional<Rules>& rules, Findings& findings) {
  GradientCheck(job, trace, row_log, oracle).check_logits(rules.value_or(Rules{}), findings);
}

void check_logs(const Job& job, const Trace& trace, const RowLog& row_log, const Oracle& oracle,
                const std::optional<Rules>& rules, Findings& findings) {
  GradientCheck(job, trace, row_log, oracle).check_logs(rules, findings);
}

}  // namespace tunefork
