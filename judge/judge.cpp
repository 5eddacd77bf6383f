#include "judge/judge.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "judge/alignment/generations.h"
#include "judge/checks/checks.h"
#include "judge/checks/kernels.h"
#include "judge/checks/launches.h"

namespace tunefork {
namespace {

// What a crash leaves to judge: the steps that every rank got through.
Trace completed_part(Trace trace) {
  std::size_t steps = trace.ranks.front().steps.size();
  for (const RankTrace& rank : trace.ranks) steps = std::min(steps, rank.steps.size());
  for (RankTrace& rank : trace.ranks) {
    if (rank.steps.size() > steps) rank.final.clear();
    rank.steps.resize(steps);
    rank.unstepped = {};
  }
  return trace;
}

void require_all_ranks(const Job& job, const Trace& trace) {
  const int expected = job.task == Task::collect_natively ? 1 : ranks(job.layout);
  if (std::ssize(trace.ranks) != expected)
    throw CannotJudge(fmt::format("{} of {} ranks reported", trace.ranks.size(), expected));
  rule_out_other_faults(job, trace);
  rule_out_absent_kernels(job, trace);
}

void judge_settings(const Job& job, const Trace& trace, Findings& findings) {
  using Check = void (*)(const Job&, const Trace&, Findings&);
  for (const auto& [claim, check] : {std::pair<Claim, Check>{Claim::strategy, check_strategy},
                                     {Claim::offload, check_offload},
                                     {Claim::loader, check_loader},
                                     {Claim::saving, check_saving},
                                     {Claim::precision, check_precision},
                                     {Claim::tf32, check_tf32},
                                     {Claim::attention, check_attention},
                                     {Claim::sdpa_kernel, check_sdpa_kernel},
                                     {Claim::hub_kernels, check_hub_kernels},
                                     {Claim::fused_kernels, check_fused_kernels},
                                     {Claim::compilation, check_compilation},
                                     {Claim::checkpointing, check_checkpointing},
                                     {Claim::optimizer_kernel, check_optimizer_kernel},
                                     {Claim::optimizer_state, check_optimizer_state}}) {
    findings.judge(claim, [&] { check(job, trace, findings); });
  }
}

void judge_training(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings) {
  bool same_model = true;
  findings.judge(Claim::start, [&] { same_model = check_start(job, trace, oracle, findings); });

  std::optional<RowLog> row_log;
  const auto judge_rows = [&] {
    row_log = read_row_log(job, trace, findings);
    if (row_log) check_row_log(job, *row_log, is_finished(trace), findings);
  };
  const auto replayable = [&]() -> const RowLog& {
    if (!row_log) throw CannotJudge("it is not known which rows each step trained on");
    if (!same_model) throw CannotJudge("the stack trained another model than the job's");
    return *row_log;
  };
  findings.judge(Claim::rows, judge_rows);
  findings.judge(Claim::sampling, [&] { check_sampling(job, trace, replayable(), oracle, findings); });
  findings.judge(Claim::uninterrupted_run, judge_rows);
  findings.judge(Claim::uninterrupted_run,
                 [&] { check_gradients(job, trace, replayable(), oracle, findings); });
  findings.judge(Claim::schedule, [&] {
    check_schedule(job, trace, row_log ? row_log->planned_steps : total_steps(job), findings);
  });
  findings.judge(Claim::loss_scaling, [&] { check_loss_scaling(job, trace, findings); });
  findings.judge(Claim::dropout, [&] { check_dropout(job, trace, oracle, findings); });

  std::optional<Rules> rules;
  findings.judge(Claim::gradients,
                 [&] { rules = check_gradients(job, trace, replayable(), oracle, findings); });
  findings.judge(Claim::logits, [&] { check_logits(job, trace, replayable(), oracle, rules, findings); });
  findings.judge(Claim::logs, [&] { check_logs(job, trace, replayable(), oracle, rules, findings); });
  findings.judge(Claim::updates, [&] { check_updates(job, trace, findings); });
  findings.judge(Claim::final_weights,
                 [&] { check_final_weights(job, trace, replayable(), oracle, findings); });
  findings.judge(Claim::ranks_agree, [&] { check_agreement(trace, findings); });
  findings.judge(Claim::evaluation, [&] { check_last_evaluation(job, trace, oracle, findings); });
  findings.judge(Claim::frozen, [&] { check_frozen(job, trace, oracle, findings); });
}

void judge_follow_up(const Job& job, const Trace& first, const std::optional<SecondJob>& follow_up,
                     const Oracle& oracle, Findings& findings) {
  if (follow_up)
    findings.judge(Claim::finishes, [&] { check_finished(follow_up->job, follow_up->trace, findings); });
  const auto second = [&]() -> const Trace& {
    if (!follow_up) throw CannotJudge("the follow-up job did not run");
    if (!is_finished(follow_up->trace)) throw CannotJudge("the follow-up job did not finish");
    return follow_up->trace;
  };
  if (follow_up && is_finished(follow_up->trace) && follow_up->job.task == Task::train)
    judge_settings(follow_up->job, follow_up->trace, findings);
  findings.judge(Claim::resume, [&] {
    const Trace& resumed = second();
    check_resumed(job, first, follow_up->job, resumed, oracle, findings);
  });
  findings.judge(Claim::reload, [&] { check_reloaded(job, first, second(), findings); });
  findings.judge(Claim::shuffling, [&] { check_reshuffled(job, first, second(), findings); });
}

// What a pass of a job that trains means.
std::string training_in_words(const Job& job, const Trace& trace) {
  switch (job.follow_up) {
    case FollowUp::reseed: return "Each epoch and each seed has an order of its own.";
    case FollowUp::resume: return "The resumed run equals the uninterrupted one.";
    case FollowUp::resume_rows:
      return "The resumed run feeds the same rows to the same steps as the uninterrupted one.";
    case FollowUp::reload:
    case FollowUp::merge:
      return "Training matches the reference, and so does the saved model in a new process.";
    case FollowUp::none: break;
  }
  if (has_own_oracle(job))
    return "Consistent with itself: the gradients are those of its own model, run one row at a time.";
  return fmt::format("The rows and the {} of {} match the reference.",
                     job.watch == Watch::final_weights ? "final weights" : "gradients and updates",
                     counted(std::ssize(trace.ranks.front().steps), "step"));
}

void note_what_is_left_out(const Job& job, Findings& findings) {
  if (has_own_oracle(job))
    findings.note(
        "The reference is the stack's own model, so this says nothing about its forward pass or pooling.");
  const Optimizer& optimizer = optimizer_of(job.optimizer);
  if (optimizer.plain_class.starts_with("bitsandbytes") && job.devices != Devices::cuda)
    findings.note("The optimizer ran its kernels for the CPU, not those for a GPU.");
  if (job.layout.division.context > 1 && !is_ulysses(job.layout) && job.devices != Devices::cuda)
    findings.note("torch's ring of attention ran, with the CPU's kernel standing in for a GPU's.");
  if (optimizer.is_paged)
    findings.note("Tensors as small as a tiny model's are not paged, so paging itself is not checked.");
  if (job.adapter.method == Method::qlora && job.numerics.precision != Precision::fp32)
    findings.note("4-bit layers compute in a dtype of their own, so the precision is not checked.");
}

Verdict judge_refused(const Job& job, const Trace& trace, const std::optional<SecondJob>& control) {
  Findings findings(claims_of(job, true));
  findings.judge(Claim::finishes, [&] { check_ranks_end(job, trace, findings); });
  findings.judge(Claim::refusal, [&] {
    if (!control) throw CannotJudge("the same job without it did not run");
    check_refused(job, trace, control->job, control->trace, findings);
  });
  return findings.verdict(refusal_in_words(job, trace));
}

Verdict judge_claims(const Job& job, const Trace& whole, const OwnModel& own_model,
                     const std::optional<SecondJob>& follow_up) {
  const std::vector<Claim> claims = claims_of(job);
  const auto makes = [&](Claim claim) { return std::ranges::count(claims, claim) > 0; };
  Findings findings(claims);
  findings.judge(Claim::finishes, [&] { check_finished(job, whole, findings); });
  findings.judge(Claim::refusal, [&] { check_accepted(job, whole, findings); });
  findings.judge(Claim::delivery, [&] { check_fabric(job, whole, findings); });
  if (makes(Claim::delivery)) return findings.verdict("Everything arrived as it was sent.");
  if (!makes(Claim::strategy)) return findings.verdict("The job finished.");

  std::optional<Trace> part;
  const Trace& trace = is_finished(whole) ? whole : part.emplace(completed_part(whole));
  judge_settings(job, trace, findings);
  if (job.task != Task::train) {
    findings.judge(Claim::evaluation, [&] { check_evaluation(job, trace, Oracle(job), findings); });
    return findings.verdict("Every row was scored once, in order, as the reference scores it.");
  }
  const Oracle oracle(job, trace.ranks.front().initial, own_model);
  judge_training(with_sampled_rows(job, trace), trace, oracle, findings);
  judge_follow_up(job, trace, follow_up, oracle, findings);
  if (!trace.ranks.front().steps.empty()) note_what_is_left_out(job, findings);
  Verdict verdict = findings.verdict(training_in_words(job, trace));
  if (const std::string launches = launches_in_words(job, trace); !launches.empty()) {
    if (verdict.outcome == Outcome::pass) {
      verdict.summary += " " + launches;
    } else {
      verdict.notes.push_back(launches);
    }
  }
  if (const std::string kernels = kernels_in_words(job, trace); !kernels.empty()) {
    if (verdict.outcome == Outcome::pass) {
      verdict.summary += " " + kernels;
    } else if (job.model.attention == Attention::by_default || findings.holds(Claim::attention)) {
      verdict.notes.push_back(kernels);
    }
  }
  return verdict;
}

}  // namespace

Verdict judge(const Job& job, const Trace& trace, const OwnModel& own_model,
              const std::optional<SecondJob>& follow_up) try {
  require_all_ranks(job, trace);
  if (follow_up) require_all_ranks(follow_up->job, follow_up->trace);
  return looks_refused(job, trace) ? judge_refused(job, trace, follow_up)
                                   : judge_claims(job, trace, own_model, follow_up);
} catch (const std::exception& error) {
  const std::string reason = error.what();
  const std::size_t line = reason.find('\n');
  return {.outcome = Outcome::error,
          .summary = fmt::format("Cannot judge: {}.", reason.substr(0, line)),
          .traceback = line == std::string::npos ? "" : reason.substr(line + 1)};
}

}  // namespace tunefork
