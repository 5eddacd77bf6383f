// The checks that judge() puts together. Each runs under a claim of Findings, and throws CannotJudge when the
// evidence that it needs is missing. The trace of a job that did not finish holds the steps that every rank
// did.
#pragma once

#include <optional>

#include "judge/causes/causes.h"
#include "judge/causes/rules.h"
#include "judge/findings.h"
#include "judge/judge.h"
#include "judge/row_log.h"
#include "reference/descent.h"
#include "reference/oracle.h"

namespace tunefork {

// Throws CannotJudge if what ended the job is the machine's or tunefork's fault.
void rule_out_other_faults(const Job& job, const Trace& trace);
// No rank crashed or hung.
void check_finished(const Job& job, const Trace& trace, Findings& findings);
// The rank whose end explains the others', in a job that did not finish.
int first_failure_of(const Trace& trace);
// Of an exception, cut to what fits a summary.
std::string first_line(const std::string& text);

// What a pass of a job that was refused means.
std::string refusal_in_words(const Job& job, const Trace& trace);
// No rank is left waiting for the one that refused.
void check_ranks_end(const Job& job, const Trace& trace, Findings& findings);
// The error was about the bad input: that had reached the model, and `control` trains without it.
void check_refused(const Job& job, const Trace& trace, const Job& control, const Trace& of_control,
                   Findings& findings);
// For a job that must be refused, and was not.
void check_accepted(const Job& job, const Trace& trace, Findings& findings);

// The wrapper, the processes, the shards and the devices are those asked for.
void check_strategy(const Job& job, const Trace& trace, Findings& findings);
void check_offload(const Job& job, const Trace& trace, Findings& findings);
// Each of these settings had its effect.
void check_precision(const Job& job, const Trace& trace, Findings& findings);
void check_loader(const Job& job, const Trace& trace, Findings& findings);
void check_saving(const Job& job, const Trace& trace, Findings& findings);
void check_tf32(const Job& job, const Trace& trace, Findings& findings);
void check_attention(const Job& job, const Trace& trace, Findings& findings);
void check_checkpointing(const Job& job, const Trace& trace, Findings& findings);
void check_optimizer_kernel(const Job& job, const Trace& trace, Findings& findings);
void check_optimizer_state(const Job& job, const Trace& trace, Findings& findings);

// The right tensors exist and train, and start from the fixture's values. False if the model is another than
// the reference's, whose gradients would then say nothing.
bool check_start(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings);
// Frozen tensors end as they started.
void check_frozen(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings);
// All ranks end with the same weights.
void check_agreement(const Trace& trace, Findings& findings);

// Each step's gradients, at the weights that the rank really had. Returns the rules that reproduce them.
std::optional<Rules> check_gradients(const Job& job, const Trace& trace, const RowLog& row_log,
                                     const Oracle& oracle, Findings& findings);
// Each batch got new masks, at the job's rates, wherever the model has dropout and nowhere else. The
// gradients are judged under those masks.
void check_dropout(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings);
// Whether checkpointing drew a mask that no forward pass of the step had.
bool recomputes_other_masks(const Step& step);
// Wrong ones get the causes of those rules, found by check_gradients, that account for them.
void check_logits(const Job& job, const Trace& trace, const RowLog& row_log, const Oracle& oracle,
                  const std::optional<Rules>& rules, Findings& findings);
// The logs give the loss and the norm that were trained on, by the rules that check_gradients found.
void check_logs(const Job& job, const Trace& trace, const RowLog& row_log, const Oracle& oracle,
                const std::optional<Rules>& rules, Findings& findings);

// One update a step, at the scheduled rate. A loop that miscounts its steps, which the claim on the rows
// reports, stretches its schedule to `planned_steps`.
void check_schedule(const Job& job, const Trace& trace, int planned_steps, Findings& findings);
// An fp16 step is skipped if its gradients overflow, and only then.
void check_loss_scaling(const Job& job, const Trace& trace, Findings& findings);
// Each step's update, given the gradients that the rank really had.
void check_updates(const Job& job, const Trace& trace, Findings& findings);
// The rank ends with the weights that its last step left.
void check_last_weights(const RankTrace& rank, int index, Findings& findings);
// The reference's optimizer after the rank's first `steps` steps.
Descent descent_after(const Job& job, const RankTrace& rank, int steps);
// Whether all of the rank's updates are those that `descent` would make next.
bool updates_follow(const Job& job, const RankTrace& rank, const Descent& descent);
// The final weights, against a free replay from the fixture's.
void check_final_weights(const Job& job, const Trace& trace, const RowLog& row_log, const Oracle& oracle,
                         Findings& findings);

void check_evaluation(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings);
// The loss that a training job gave for its evaluation rows after its last step.
void check_last_evaluation(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings);
void check_fabric(const Job& job, const Trace& trace, Findings& findings);
void check_resumed(const Job& job, const Trace& whole, const Job& follow_up, const Trace& resumed,
                   const Oracle& oracle, Findings& findings);
// For two runs of two epochs that differ in their seed alone.
void check_reshuffled(const Job& job, const Trace& first, const Trace& second, Findings& findings);
void check_reloaded(const Job& job, const Trace& trained, const Trace& reloaded, Findings& findings);

inline bool makes_update(const Step& step) { return step.updates > 0 && !step.overflowed; }
// The rank's steps, or for a job that does not train, all that it did as one. There is at least one.
std::vector<const Step*> steps_of(const Job& job, const RankTrace& rank);
// Reports the first step for which `instead` says what it did in place of following a setting.
void check_each_step(const Job& job, const Trace& trace, Cause cause, Findings& findings,
                     const std::function<std::string(const Step&)>& instead);
// All its weights when training had ended.
const Arrays& final_weights_of(const RankTrace& rank);
// The rank's trainable weights before that step, counted from 0.
Tensors weights_before(const RankTrace& rank, std::size_t step);
// As the optimizer got them. A tensor that had none is left out.
Tensors gradients_in(const Step& step);
// What that step added to the weights.
Tensors update_in(const RankTrace& rank, std::size_t step);
// Those of `arrays` that the rank trains.
Tensors trainable_among(const RankTrace& rank, const Arrays& arrays);

// How far rounding to their dtypes, `times` times, may have moved these weights.
Tensors storage_slack(const Arrays& weights, double times = 1);

// Compares padded logits, [rows, ...], with the reference's for those rows.
Comparison compare_logits(const Job& job, const Array& logits, const std::vector<Row>& rows,
                          const Tensors& weights, const Oracle& oracle, const Misreading& misreading = {});

// The cause, if `observed` is what a wrong way of clipping to `limit` makes of `unclipped`.
Causes clipping_causes(const Job& job, const Tensors& observed, const Tensors& unclipped, double limit);

}  // namespace tunefork
