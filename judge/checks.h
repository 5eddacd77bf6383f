// The checks that judge() puts together, one file each. All throw CannotJudge when a record is missing.
#pragma once

#include <optional>

#include "judge/findings.h"
#include "judge/ledger.h"
#include "reference/oracle.h"

namespace tunefork {

// The verdict on a job that crashed, hung, or was refused; nothing if it ran to its end as it should.
std::optional<Verdict> judge_ending(const Job& job, const Trace& trace);

// The strategy, devices, precision, attention and checkpointing that ran are those asked for.
void check_engagement(const Job& job, const Trace& trace, Findings& findings);

// The right tensors exist and train, and start from the fixture's values. False if the steps cannot be
// judged.
bool check_start(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings);
// Frozen tensors still have the fixture's values.
void check_frozen(const Job& job, const Arrays& weights, int rank, const Oracle& oracle, Findings& findings);
// All ranks end with the same weights.
void check_agreement(const Trace& trace, Findings& findings);

// Each step's gradients, at the weights that the rank really had; then its logits or logs, if watched.
void check_gradients(const Job& job, const Trace& trace, const Ledger& ledger, const Oracle& oracle,
                     Findings& findings);
// One update a step, at the scheduled rate.
void check_schedule(const Job& job, const Trace& trace, Findings& findings);
// Each step's update, given the gradients that the rank really had.
void check_updates(const Job& job, const Trace& trace, Findings& findings);
// The final weights, against a free replay from the fixture's.
void check_final_weights(const Job& job, const Trace& trace, const Ledger& ledger, const Oracle& oracle,
                         Findings& findings);

void check_evaluation(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings);
// The loss that a training job gave for its evaluation rows after its last step.
void check_last_evaluation(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings);
void check_fabric(const Job& job, const Trace& trace, Findings& findings);
void check_resumed(const Job& job, const Trace& whole, const Job& sequel, const Trace& resumed,
                   Findings& findings);
// For two runs of two epochs that differ in their seed alone.
void check_reshuffled(const Job& job, const Trace& first, const Trace& second, Findings& findings);
void check_reloaded(const Job& job, const Trace& trained, const Trace& reloaded, Findings& findings);

// The rank's trainable weights before that step, counted from 0.
Tensors weights_before(const RankTrace& rank, std::size_t step);
// Those of `arrays` that the rank trains.
Tensors trainable_among(const RankTrace& rank, const Arrays& arrays);

// How far rounding to their dtypes, `times` times, may have moved these weights.
Tensors storage_slack(const Arrays& weights, double times = 1);

// Compares padded logits, [rows, ...], with the reference's for those rows.
Comparison compare_logits(const Job& job, const Array& logits, const std::vector<Row>& rows,
                          const Tensors& weights, const Oracle& oracle);

// The cause, if `observed` is `unclipped` times one factor, or times one for each rank's shard.
std::vector<std::string> clipping_causes(const Job& job, const Tensors& observed, const Tensors& unclipped);

}  // namespace tunefork
