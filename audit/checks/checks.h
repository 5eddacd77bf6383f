// One function for each requirement. Each leaves its requirement out where the program gives no occasion for
// it, and throws CannotJudge where the evidence is missing.
#pragma once

#include "audit/checks/measures.h"
#include "audit/finding.h"

namespace tunefork::audit {

// How the run ended. Returns its ranks, in order, if all of them have a step to be judged.
std::vector<const Observation*> check_ending(const Watched& watched, const Request& request,
                                             Findings& findings);
void check_strategy(const Facts& facts, Findings& findings);
// Returns whether they are intact.
bool check_copies(const Facts& facts, Findings& findings);

// After run_documents. If the program has another GELU than its config, the model takes that from here on,
// and the documents are run again.
void check_activation(StepReading& step, const Facts& facts, OwnModel& model, Findings& findings);
// These three come after run_documents and read_loss, while `model` has the step's weights.
void check_forward(const StepReading& step, const Facts& facts, OwnModel& model, Findings& findings);
void check_targets(const StepReading& step, const Facts& facts, Findings& findings);
// Sets the step's scale. `earlier` is the step just before it, if that was recorded.
void check_gradients(StepReading& step, const StepReading* earlier, const Facts& facts, OwnModel& model,
                     Findings& findings);

void check_labels(const Reading& reading, Findings& findings);
// These two are for TRL's trainers for preferences and rewards.
void check_examples(const Reading& reading, Findings& findings);
// It also judges the loss's weights. Returns false for any other
// program, and for a loss that the reference lacks.
bool check_objective(const Reading& reading, OwnModel& model, Findings& findings);
// Returns false if the weights have no form that it knows, so that only a second run can tell.
bool check_loss_weights(const Reading& reading, Findings& findings);
void check_clipping(StepReading& step, const Facts& facts, Findings& findings);
bool is_clipped_early(const Step& step);
void check_updates(const Reading& reading, Findings& findings);
void check_what_trains(const Reading& reading, Findings& findings);
void check_schedule(const Reading& reading, Findings& findings);
void check_ranks_agree(const Reading& reading, Findings& findings);
// Ranks that split the layers among them get the same rows.
void check_sharers(const std::vector<const Observation*>& ranks, Findings& findings);
void check_rows(const Reading& reading, Findings& findings);
void check_saved(const Reading& reading, OwnModel& model, Findings& findings);

}  // namespace tunefork::audit
