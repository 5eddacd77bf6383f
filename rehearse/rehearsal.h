// Turns a user's own job and data into cases, and runs them.
#pragma once

#include "engine/run.h"
#include "rehearse/input.h"
#include "rehearse/input/launch.h"

namespace tunefork {

// For whatever cannot be read from a job's settings.
inline constexpr const char* pointer_to_audit =
    "To check the program as it is, run: tunefork audit -- YOUR COMMAND";

// Reads the job and installs nothing, so that bad input is refused at once. Throws BadInput.
Launch read_job(const RehearsalInput& input);

// `run_plan.cases` is not used. Throws BadInput for a model or data that cannot be read.
StackResult rehearse(const RehearsalInput& input, const Launch& launch, const StackRequest& request,
                     const EngineSettings& settings, const RunPlan& run_plan);

}  // namespace tunefork
