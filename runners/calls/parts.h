// The parts of calls_of.
#pragma once

#include "runners/calls/calls_of.h"

namespace tunefork {

void add_data(const Job& job, Calls& calls);
// Loads the model from the folder of that name.
void add_model(const Job& job, Stage stage, const std::string& folder, Calls& calls);
Expression loaded_model(const Job& job, const std::string& folder);
void add_adapter(const Job& job, Calls& calls);
// Each adds what comes before the model, the trainer, and its run.
void add_trainer(const Job& job, Calls& calls);
void add_sft_trainer(const Job& job, Calls& calls);
void add_alignment_trainer(const Job& job, Calls& calls);
void add_plain_loop(const Job& job, Calls& calls);

// Shared by those.
bool asks_for_cpu(const Job& job);
// The name of TrainingArguments' switch, or null.
const char* switch_for(Precision precision);
std::string schedule_of(const OptimizerSettings& optimizer);
// Its own ones, where it advances `pace` times an update.
OrderedJson schedule_options(const Job& job, int pace = 1);
// The fields of accelerate's DataLoaderConfiguration that are away from their defaults.
OrderedJson batching_of(const Job& job);
// The optimizer as the user's code builds it, over the model's parameters.
Expression own_optimizer(const Job& job);
void switch_on_checkpointing(const Job& job, Stage stage, Calls& calls);

// Shared by Trainer and TRL's trainers.
Keywords training_arguments(const Job& job, Calls& calls);
// The same, without those defaults of TRL that a job has not asked for.
Keywords trl_arguments(const Job& job, Calls& calls);
// Names `tokenizer`. Gives the model, the arguments, the data set, the optimizer and the adapter.
Keywords trl_parts(const Job& job, Calls& calls);
void add_training(const Job& job, Calls& calls);

// The training rows as the job's loader takes them.
Expression dataset_of(const Job& job);
// The rows in the job's format of data set.
OrderedJson examples_of(const Job& job, const std::vector<Row>& rows);
// The turns of one row, as a chat's messages.
OrderedJson turns_of(const Job& job, const Row& row);
OrderedJson alignment_examples(const Job& job);
Expression peft_config(const Job& job);
// The TrainingArguments for FSDP. It also sets what `accelerate launch` would in the environment.
Keywords fsdp_arguments(const Job& job, Calls& calls);
// All that `accelerate launch` sets for FSDP, which is how a plain loop gets it.
void set_fsdp_variables(const Job& job, Calls& calls);
Expression distributed_config(const Layout& layout);
Expression ulysses_config(const Layout& layout);
OrderedJson deepspeed_config(const Job& job);

// What comes before the model is loaded, what is done to the loaded one, and what Trainer is told.
void prepare_kernels(const Job& job, Calls& calls);
void add_fused_head(const Job& job, Calls& calls);
Keywords kernel_arguments(const Job& job);

}  // namespace tunefork
