// The learning rates of DeepSpeed's own schedules: WarmupLR, WarmupDecayLR and WarmupCosineLR.
#pragma once

#include "records/job.h"

namespace tunefork {

// The rate after `updates` updates. What the Job has no field for comes from its DeepSpeed config.
double deepspeed_rate(const Job& job, double updates);

}  // namespace tunefork
