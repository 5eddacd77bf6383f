// A job's DeepSpeed config. It runs as written, apart from sizes and from what is said not to run.
#pragma once

#include "rehearse/scaled_down/plan.h"

namespace tunefork {

// Trainer refuses a config whose values are not its own. So these become the defaults of Trainer's settings,
// and a job that contradicts them is BadInput.
void agree_with_deepspeed(Launch& launch, const ScaledDownJob& plan);

// Describes the config's optimizer, schedule and clipping in the plan's Job, and keeps the config.
void plan_deepspeed(Settings& settings, ScaledDownJob& plan);

// The plan's config with the sizes of `job`, and with what that case changes of the job as launched.
std::string deepspeed_config_for(const ScaledDownJob& plan, const Job& job);

// The value of a setting such as "deepspeed.fp16.enabled" in a config, as JSON; empty if it is not there.
std::string deepspeed_value(const std::string& config, const std::string& name);

}  // namespace tunefork
