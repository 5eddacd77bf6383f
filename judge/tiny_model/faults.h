// What the trace of building a tiny model says: whether the model failed, and whose fault that may be.
#pragma once

#include <optional>
#include <string>

#include "judge/causes/causes.h"
#include "judge/claims.h"
#include "records/job.h"
#include "records/trace.h"
#include "records/verdict.h"

namespace tunefork {

// For an `instantiate` job. Nothing if the model ran, and its numbers are finite and repeat.
std::optional<Verdict> tiny_model_failure(const Job& job, const RankTrace& rank);

Verdict failed_claim(Claim claim, Cause cause, const std::string& summary);

// The failure as an `error`, with the reason why it may not be the stack's.
Verdict in_doubt(const Verdict& failure, const std::string& reason);

bool asks_for_a_package(const RankTrace& rank);
// Whether it was not built for want of a value, which a default config may lack and a published one has.
bool misses_a_config_value(const RankTrace& rank);
// Whether it raised as a model does whose config does not add up.
bool may_come_from_sizes(const RankTrace& rank);
// Whether it raised because its tensors have no memory, or for a kernel that the stack lacks.
bool cannot_run_on_shapes(const RankTrace& rank);
// The same type of exception, from the same line.
bool raise_alike(const RankTrace& one, const RankTrace& other);

}  // namespace tunefork
