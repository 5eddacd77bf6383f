// The user's job at its real size, in a Job's terms.
#pragma once

#include "records/job.h"
#include "rehearse/data/example.h"
#include "rehearse/input.h"
#include "rehearse/input/launch.h"
#include "rehearse/scaled_down/model.h"

namespace tunefork {

struct ScaledDownJob {
  // Its batch, accumulation and layout are the real ones, and its shape is tiny. It has no rows or steps yet.
  Job job;
  std::optional<std::int64_t> rows;
  double epochs = 3;
  std::int64_t max_steps = 0;  // overrides the epochs
  std::optional<bool> iterable;
  double warmup = 0;  // steps, or below 1 a share of all steps
  std::int64_t lora_rank = 0;
  std::string deepspeed;          // its config as JSON, without what cannot run here
  bool stack_picks_fsdp = false;  // the version is left to the stack's default
  Packing packing = Packing::none;
  bool asks_for_flash = false;  // which the scaled-down job does not run
  bool evaluates = false;
  bool saves_model = true;  // in a form that one process can load
  bool saves_each_epoch = false;
  double save_steps = 0;  // below 1, a share of all steps; 0 is no checkpoint
  bool resumes = false;
  std::int64_t resume_step = 0;    // 0 if the job does not say
  std::vector<std::string> notes;  // sentences
  std::string obstacle;            // why no scaled-down job may stand for this one, if none may
};

// What the data has shown.
struct DataFacts {
  std::optional<Kind> kind;
  std::optional<std::int64_t> rows;
  bool pad_is_eos = false;
  bool pads_left = false;
};

// Reads the settings that the scaled-down job keeps, and marks those that it cannot. It marks none as tested.
// Throws BadInput.
ScaledDownJob plan_of(Launch& launch, const UserModel& model, const DataFacts& data,
                      const RehearsalInput& input);

// Whether the job's loss leaves out each row's prompt; unset if it does not say.
std::optional<bool> masks_prompt(Settings& settings);
// Whether it resizes the embedding table to its tokenizer.
bool resizes_table(Settings& settings);

// The parts of plan_of, in the order that it calls them.
void plan_strategy(Launch& launch, const UserModel& model, int ranks, ScaledDownJob& plan);
void plan_method(Launch& launch, const UserModel& model, const DataFacts& data, ScaledDownJob& plan);
void plan_precision(Settings& settings, const UserModel& model, ScaledDownJob& plan);
void plan_optimizer(Settings& settings, ScaledDownJob& plan);
void plan_batches(Settings& settings, const DataFacts& data, ScaledDownJob& plan);
void plan_packing(Launch& launch, ScaledDownJob& plan);

}  // namespace tunefork
