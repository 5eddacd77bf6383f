// What the objectives share that give a whole row one prediction.
#pragma once

#include "reference/layers.h"
#include "reference/objective.h"

namespace tunefork::definitions {

// It lacks its target and its loss.
Objective classifier(const std::string& title, const std::string& plain_loss);

Keywords classifier_loading(const Job& job, const char* problem_type);

}  // namespace tunefork::definitions
