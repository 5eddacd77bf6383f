// A Job: everything about one small training run, as plain data, and what follows from it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "records/alignment.h"
#include "records/job_parts.h"
#include "records/kernels.h"
#include "records/mesh.h"
#include "records/shape.h"

namespace tunefork {

// records/settings.cpp declares each setting.
struct Job {
  Task task = Task::train;
  ObjectiveSettings objective;
  RowPlan rows = {.steps = 1};
  int batch = 2;  // rows a device, or in all with split_batches
  int accumulation = 1;
  int epochs = 1;
  int max_steps = 0;  // overrides epochs
  Loader loader;
  AdapterSettings adapter;
  OptimizerSettings optimizer;
  Numerics numerics;
  ModelSettings model;
  KernelSettings kernels;
  Sharding sharding;
  Collective collective = Collective::all_reduce;
  Driver driver = Driver::trainer;
  SftSettings sft;
  AlignmentSettings alignment;
  Watch watch = Watch::gradients;
  FollowUp follow_up = FollowUp::none;
  int save_step = 0;
  int evaluation_step = 0;  // if set, it also evaluates after its last step
  int resume_devices = 0;   // 0 resumes on as many as saved
  Workaround workaround = Workaround::none;

  // Set by the suite's table.
  Shape shape;
  Layout layout;

  // Set as the job is about to run.
  std::uint64_t seed = 0;
  Devices devices = Devices::cpu;  // until then, the stand-in that is preferred
  Sharing sharing = Sharing::none;
  std::optional<CopyFault> fault;
  Materials materials;
  Paths paths;

  bool operator==(const Job&) const = default;
};

// Whether the head gives one prediction for a whole row.
bool classifies_rows(Head head);
// Whether each position predicts the next one's label.
bool predicts_next_token(Head head);
// Whether an encoder reads the row, and the labels are a decoder's.
bool has_encoder_and_decoder(Head head);
bool takes_images(Head head);
// Whether the job adds the head to a pretrained body, so that it trains beside an adapter.
bool is_new_head(Head head);

// Whether one of TRL's trainers for preferences or rewards runs it.
bool is_aligning(const Job& job);
bool is_grpo(const Job& job);
// GRPO's completions for each prompt, and the micro-batches that it generates at once.
int group_size(const Job& job);
int generation_steps(const Job& job);

// A row's tokens before its first label, and from it on.
Tokens prompt_of(const Row& row);
Tokens completion_of(const Row& row);
// The row in which only the completion has labels.
Row completed_prompt(const Tokens& prompt, const Tokens& completion);

bool resumes(const Job& job);
// In the model or in its adapter.
bool has_dropout(const Job& job);
// Whether the user's code builds the optimizer, and not Trainer or DeepSpeed.
bool builds_optimizer(const Job& job);
bool has_chat_headers(const Job& job);
// Whether SFTTrainer trains on every token of this format, whatever the roles.
bool trains_whole_text(DatasetFormat format);
// Whether its follow-up job loads what save_model wrote.
bool reloads(const Job& job);
// Whether accelerate works out the device map.
bool is_automatic(Mapping mapping);
// Whether the loader runs on the first rank alone, which hands out slices of each batch.
bool is_dispatched(const Job& job);
// The dtype that a projection should compute in, by torch's name for it.
std::string arithmetic_of(const Job& job);
// Whether FSDP or DeepSpeed should keep fp32 weights for the optimizer beside the half-precision ones.
bool keeps_master_weights(const Job& job);
// Whether the reference lacks the architecture, so that the stack's own model stands in for it.
bool has_own_oracle(const Job& job);
bool asks_for_sdpa_kernel(const Job& job);
// Whether plain torch takes the place of FlashAttention's kernels, which need a GPU and half precision.
bool stands_in_for_flash(const Job& job);

// Rows in one micro-batch over all replicas.
int global_batch(const Job& job);
int row_count(const Job& job);
// Optimizer steps in the whole run.
int total_steps(const Job& job);
int batches_per_epoch(const Job& job);
int steps_per_epoch(const Job& job);
int vocabulary(const Job& job);
inline constexpr std::int64_t eos_id = 2;
// What a chat template puts before each turn. The turns themselves have only lower ids.
inline constexpr std::array<std::int64_t, 2> user_header{96, 97};
inline constexpr std::array<std::int64_t, 3> assistant_header{98, 99, 100};
std::optional<std::int64_t> pad_id(const Job& job);

// The names that case ids, flags and results use.
std::string name(Method method);
std::string name(Devices devices);
std::string name(Sharing sharing);
std::string name(Collective collective);

// One line of JSON: what a driver reads, and the format of a Job file.
std::string to_json_text(const Job& job);
// A field that is absent has its default. Throws BadInput for anything that is no Job.
Job parse_job(const std::string& text);

}  // namespace tunefork
