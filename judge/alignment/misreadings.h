// The known wrong ways in which TRL has turned scores into a loss.
#pragma once

#include "reference/oracle.h"

namespace tunefork {

// terms_of, as a trainer with that misreading has it. `prompts` has the length of each example's.
std::vector<Term> misread_terms(AlignmentSettings settings, ScoredBatch own,
                                const std::vector<ScoredBatch>& round,
                                const std::vector<std::size_t>& prompts, const Misreading& misreading);

}  // namespace tunefork
