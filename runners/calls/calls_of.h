// The one translation of a Job into calls of the libraries. What a job does not mention keeps the stack's
// default, and every argument is spelled as all releases accept it.
#pragma once

#include "records/calls.h"
#include "records/job.h"

namespace tunefork {

// For a job with its materials. Beside the libraries and drivers/tunefork_drivers/user_code, the calls use
// names that whoever makes them supplies:
//   seed                                         the job's
//   checkpoint, tokenizer_folder, restore        folders that hold what the job starts from
//   output, saved, merged                        folders that it writes
//   lora_targets, expert_weights, head_modules,  of a model that only the stack knows
//   takes_positions, image_inputs
Calls calls_of(const Job& job);

// What a driver reads: the job file, and the text of its calls under "calls".
std::string driver_input(const Job& job);

// The job's optimizer as a plain loop builds it.
Expression plain_optimizer(const Job& job, const Expression& parameters);

}  // namespace tunefork
