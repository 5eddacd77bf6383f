// The parts of calls_of.
#pragma once

#include "runners/calls/calls_of.h"

namespace tunefork {

void add_data(const Job& job, Calls& calls);
// Loads the model from the folder of that name.
void add_model(const Job& job, Stage stage, const std::string& folder, Calls& calls);
void add_adapter(const Job& job, Calls& calls);
// Each adds what comes before the model, the trainer, and its run.
void add_trainer(const Job& job, Calls& calls);
void add_sft_trainer(const Job& job, Calls& calls);
void add_plain_loop(const Job& job, Calls& calls);

// The training rows as the job's loader takes them.
Expression dataset_of(const Job& job);
Expression peft_config(const Job& job);
// The TrainingArguments for FSDP. It also sets what `accelerate launch` would in the environment.
Keywords fsdp_arguments(const Job& job, Calls& calls);
OrderedJson deepspeed_config(const Job& job);

}  // namespace tunefork
