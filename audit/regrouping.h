// The relation that any loss is held to: the first step's gradient stays when its rows are grouped otherwise.
#pragma once

#include "audit/finding.h"
#include "audit/reading.h"

namespace tunefork::audit {

// Whether the first step has several micro-batches or ranks at all.
bool splits_rows(const Reading& reading);

// What the observer is to do in a second run, with groups that are no larger than they need be. Throws
// CannotJudge if the rows did not come from a data set by their numbers.
nlohmann::json regrouping_for(const Reading& reading);

// Throws CannotJudge unless both runs had the same rows and weights, in other groups.
void check_regrouped(const Reading& reading, const Reading& regrouped, Findings& findings);

}  // namespace tunefork::audit
