// A resumed run must equal the uninterrupted one. Once it has left that run for a known reason, it must still
// be right on its own terms, so that the known reason hides nothing.
#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "judge/checks/checks.h"

namespace tunefork {
namespace {

// Sorted, because on another number of ranks the same rows fall into other micro-batches.
std::vector<int> sorted_rows(const Group& group) {
  std::vector<int> rows = rows_of(group);
  std::ranges::sort(rows);
  return rows;
}

// Whether the steps that were taken had the same rows.
bool check_resumed_rows(const Job& job, const RowLog& whole, const RowLog& resumed, Findings& findings) {
  const std::int64_t remaining = std::ssize(whole.steps) - job.save_step;
  if (remaining < 1)
    throw CannotJudge(fmt::format("the uninterrupted run took {}, which leaves none to resume",
                                  counted(std::ssize(whole.steps), "step")));
  findings.count(remaining);
  for (int step = 0; step < std::max(std::ssize(whole.steps), job.save_step + std::ssize(resumed.steps));
       ++step) {
    const auto rows_at = [](const RowLog& row_log, int index) -> std::optional<int> {
      if (index >= std::ssize(row_log.steps)) return std::nullopt;
      return std::ssize(rows_of(row_log.steps[index]));
    };
    findings.plot_rows(step,
                       step < job.save_step ? rows_at(whole, step) : rows_at(resumed, step - job.save_step),
                       rows_at(whole, step));
  }
  bool same = std::ssize(resumed.steps) <= remaining;
  for (int step = 0; step < std::min(remaining, std::ssize(resumed.steps)); ++step) {
    if (sorted_rows(resumed.steps[step]) == sorted_rows(whole.steps[job.save_step + step])) continue;
    findings.fault(fmt::format("After resuming, step {} gets other rows than in the uninterrupted run.",
                               job.save_step + step + 1),
                   {Cause::resume_changes_rows});
    same = false;
    break;
  }
  if (std::ssize(resumed.steps) != remaining) {
    findings.fault(fmt::format("The resumed run took {} of the {} that remained.", resumed.steps.size(),
                               counted(remaining, "step")),
                   {Cause::resume_miscounts_steps});
  }
  return same;
}

class ResumedRank {
 public:
  ResumedRank(const Job& job, const RankTrace& whole, const RankTrace& resumed, int rank, Findings& findings)
      : job_(job), whole_(whole), resumed_(resumed), rank_(rank), findings_(findings) {}

  // False if its gradients have no counterpart in the uninterrupted run, and are yet to be judged.
  bool check(bool same_rows) {
    alike_ = same_rows;
    if (job_.watch == Watch::final_weights) {
      check_rates();
      if (alike_) check_final_weights();
      return true;
    }
    check_weights();
    check_rates();
    for (int step = 0; alike_ && step < std::ssize(resumed_.steps); ++step) compare_step(step);
    if (!alike_) check_updates();
    check_last_weights(resumed_, rank_, findings_);
    return alike_;
  }

 private:
  const Step& original(int step) const { return whole_.steps.at(job_.save_step + step); }
  int number(int step) const { return job_.save_step + step + 1; }

  std::string sentence(const char* subject, const Comparison& comparison, int step) const {
    return mismatch(fmt::format("After resuming, the {}", subject), comparison, step, rank_);
  }

  bool agrees(const char* subject, const Comparison& comparison, int step) {
    findings_.weigh(comparison, subject, step, rank_);
    alike_ = alike_ && comparison.agrees();
    return comparison.agrees();
  }

  void check_weights() {
    const Tensors loaded = weights_before(resumed_, 0);
    const Tensors saved = weights_before(whole_, job_.save_step);
    const Comparison comparison = compare(loaded, saved, exactly);
    if (agrees("weights", comparison, 0)) return;
    // Weights that are lost stay as the model was built.
    const Tensors built = weights_before(whole_, 0);
    const bool lost = std::ranges::all_of(saved, [&](const auto& entry) {
      const auto& [name, values] = entry;
      if (!loaded.contains(name) || loaded.at(name).size() != values.size()) return false;
      return std::valarray<bool>(loaded.at(name) == values || loaded.at(name) == built.at(name)).min();
    });
    findings_.fault(sentence("weights", comparison, 0),
                    {lost ? Cause::resume_loses_weights : Cause::unexplained});
  }

  // The first step whose rate is not `due`.
  std::optional<int> first_other_rate(const std::function<double(int)>& due) const {
    for (int step = 0; step < std::ssize(resumed_.steps) && number(step) <= std::ssize(whole_.steps);
         ++step) {
      if (!(std::abs(resumed_.steps[step].rate - due(step)) <= rate_relative * job_.optimizer.rate))
        return step;
    }
    return std::nullopt;
  }

  void check_rates() {
    const std::optional<int> step = first_other_rate([&](int at) { return original(at).rate; });
    if (!step) return;
    alike_ = false;
    // The optimizer's checkpoint holds the next rate, so a schedule that starts again shows one step late.
    const auto restarts = [&](int from) {
      return !first_other_rate([&](int at) { return (at < from ? original(at) : whole_.steps[at]).rate; });
    };
    const bool lost =
        restarts(0) || restarts(1) || !first_other_rate([&](int) { return job_.optimizer.rate; });
    findings_.measure(std::abs(resumed_.steps[*step].rate - original(*step).rate) / job_.optimizer.rate);
    findings_.fault(fmt::format("After resuming, step {} has a learning rate of {:.6g} instead of {:.6g}.",
                                number(*step), resumed_.steps[*step].rate, original(*step).rate),
                    {lost ? Cause::resume_loses_schedule : Cause::unexplained});
  }

  bool draws_otherwise(int step) const {
    const std::vector<RandomStates>& then = original(step).effects.random_states;
    const std::vector<RandomStates>& now = resumed_.steps[step].effects.random_states;
    return has_dropout(job_) &&
           !std::ranges::equal(then, now, {}, &RandomStates::before, &RandomStates::before);
  }

  // check_resumed then holds them to a reference model that starts anew.
  Cause cause_of_other_gradients(int step) const {
    if (job_.alignment.reference.sync_steps > 0 || job_.alignment.reference.precomputed)
      return Cause::resume_loses_reference_model;
    return draws_otherwise(step) ? Cause::resume_loses_random_state : Cause::unexplained;
  }

  void compare_step(int step) {
    if (resumed_.steps[step].overflowed != original(step).overflowed) {
      alike_ = false;
      return findings_.fault(
          fmt::format("Step {} overflows in only one of the resumed and the uninterrupted run.",
                      number(step)),
          {Cause::resume_loses_loss_scale});
    }
    if (original(step).overflowed) return;
    const Comparison gradients =
        compare(gradients_in(resumed_.steps[step]), gradients_in(original(step)), tolerances_of(job_));
    if (!agrees("gradients", gradients, number(step))) {
      // Other ranks accumulate differently, so only a run that is right can be their measure.
      if (job_.resume_devices == 0 || findings_.holds(Claim::gradients))
        findings_.fault(sentence("gradients", gradients, number(step)), {cause_of_other_gradients(step)});
      return;
    }
    const Comparison updates = compare(update_in(resumed_, step), update_in(whole_, number(step) - 1),
                                       tolerances_of(job_), storage_slack(original(step).weights, 2));
    if (!agrees("updates", updates, number(step)))
      findings_.fault(sentence("updates", updates, number(step)), {cause_of_other_updates()});
  }

  Cause cause_of_other_updates() const {
    Descent without_moments = descent_after(job_, whole_, job_.save_step);
    without_moments.forget_moments();
    const bool lost = optimizer_of(job_.optimizer).has_moments &&
                      (updates_follow(job_, resumed_, descent_after(job_, whole_, 0)) ||
                       updates_follow(job_, resumed_, without_moments));
    return lost ? Cause::resume_loses_optimizer_state : Cause::unexplained;
  }

  void check_updates() {
    // An optimizer that was wrong from the start has been reported, and its state is not known.
    if (!findings_.holds(Claim::updates)) return;
    if (!updates_follow(job_, resumed_, descent_after(job_, whole_, job_.save_step)))
      findings_.fault("After resuming, the updates do not continue from the optimizer's state.",
                      {cause_of_other_updates()});
  }

  void check_final_weights() {
    const Tensors slack = storage_slack(final_weights_of(whole_), static_cast<double>(resumed_.steps.size()));
    const Comparison comparison =
        compare(widened(final_weights_of(resumed_)), trainable_among(whole_, whole_.final), exactly, slack);
    if (!agrees("final weights", comparison, 0))
      findings_.fault(sentence("final weights", comparison, 0), {});
  }

  const Job& job_;
  const RankTrace& whole_;
  const RankTrace& resumed_;
  int rank_;
  Findings& findings_;
  bool alike_ = true;  // so far
};

}  // namespace

void check_resumed(const Job& job, const Trace& whole, const Job& follow_up, const Trace& resumed,
                   const Oracle& oracle, Findings& findings) {
  const std::optional<RowLog> whole_row_log = read_row_log(job, whole, findings);
  std::optional<RowLog> row_log = read_row_log(follow_up, resumed, findings);
  if (!whole_row_log || !row_log) return;
  const bool same_rows = check_resumed_rows(job, *whole_row_log, *row_log, findings);
  if (findings.holds(Claim::frozen)) check_frozen(follow_up, resumed, oracle, findings);
  if (job.follow_up != FollowUp::resume) return;
  bool judged = true;
  for (int rank = 0; rank < std::ssize(resumed.ranks); ++rank) {
    ResumedRank own(job, whole.ranks[rank % whole.ranks.size()], resumed.ranks[rank], rank, findings);
    judged = own.check(same_rows) && judged;
  }
  if (judged || has_own_oracle(job)) return;
  row_log->steps_before = job.save_step;
  if (has_dropout(job)) check_dropout(follow_up, resumed, oracle, findings);
  check_gradients(follow_up, resumed, *row_log, oracle, findings);
}

}  // namespace tunefork
