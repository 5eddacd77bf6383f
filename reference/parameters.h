// The names and sizes of a job's parameters, as its checkpoint has them.
#pragma once

#include "reference/adapter.h"
#include "reference/model.h"

namespace tunefork {

// What the pretrained checkpoint holds. A tied output head is not listed.
std::vector<Parameter> checkpoint_parameters(const Shape& shape);

// What the job adds to the checkpoint: a classification head and an adapter.
std::vector<Parameter> added_parameters(const Job& job);

// Every parameter of the job's model, with `trainable` set.
std::vector<Parameter> job_parameters(const Job& job);

}  // namespace tunefork
