// Known ways in which an optimizer is set up wrongly.
#pragma once

#include "judge/causes/causes.h"
#include "reference/descent.h"

namespace tunefork {

// Those that could matter to the job, each before its first step.
std::vector<std::pair<Cause, Descent>> wrong_descents(const Job& job);

}  // namespace tunefork
