// Where in the model a wrong result starts, for a failure that no cause explains.
#pragma once

#include <functional>

#include "records/trace.h"
#include "reference/oracle.h"

namespace tunefork {

// What the modules should give and get back for that row of the batch, at those trainable weights.
using ModulesOf =
    std::function<ModuleTensors(const Tensors& weights, const Row& row, const MicroBatch&, Offset)>;

// A sentence, from the trace of a job that watched its modules. Throws CannotJudge if it has none.
std::string first_difference(const Job& job, const Trace& trace, const ModulesOf& expected);

// From the trace of the stack's own model, which watched its modules on each row alone.
ModuleTensors own_modules(const RankTrace& oracle, const Row& row);

}  // namespace tunefork
