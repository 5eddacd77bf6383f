// Where a case runs, and the closed list of reasons why it may not. All is decided before the job starts.
#pragma once

#include <optional>
#include <set>

#include "records/job.h"
#include "runners/runner.h"

namespace tunefork {

using Reason = std::optional<std::string>;

// What `--devices auto` picks: real GPUs if there are enough, else CPU ranks if they will do, else virtual
// GPUs.
Devices automatic_devices(const Job& job, const Runner& runner);

// For a job whose devices are set: too few of them, too little memory, or a limit of the stand-in devices.
Reason machine_lacks(const Job& job, const Runner& runner);
// A package or an API that the job needs is not among the stack's features.
Reason stack_lacks(const Job& job, const std::set<std::string>& features);

// The feature that a stack has if its transformers offers that head on that model type.
std::string head_feature(Head head, const std::string& model_type);

// Large jobs run alone, with every core and more time.
bool is_large(const Job& job);

}  // namespace tunefork
