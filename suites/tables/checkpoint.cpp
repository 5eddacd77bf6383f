#include "suites/table.h"

namespace tunefork::suites {

// A run that is resumed in new processes equals the same stack's uninterrupted run.
Suite checkpoint() {
  using enum FollowUp;
  constexpr OptimizerSettings stateful{.algorithm = Algorithm::adamw,
                                       .rate = 0.01,
                                       .epsilon = 1e-3,
                                       .schedule = Schedule::linear,
                                       .warmup = 1};
  const RowPlan four = equal_steps(4);
  const Scenarios rows{
      {"resume-second-epoch",
       "resume-rows",
       {.rows = four, .epochs = 2, .follow_up = resume_rows, .save_step = 5}},
      {"resume-short-window",
       "resume-rows",
       {.rows = {.count = 2, .steps = 2}, .accumulation = 2, .follow_up = resume_rows, .save_step = 1}},
      {"resume-at-epoch-end",
       "resume-rows",
       {.rows = four, .epochs = 2, .follow_up = resume_rows, .save_step = 4}},
      {"resume-a-stream",
       "resume-rows",
       {.rows = four,
        .max_steps = 4,
        .loader = {.iterable = true},
        .follow_up = resume_rows,
        .save_step = 2}}};
  const Scenario state{"resume-optimizer",
                       "resume-state",
                       {.rows = four, .optimizer = stateful, .follow_up = resume, .save_step = 2}};
  const Scenarios more{
      {"resume-dropout",
       "resume-state",
       {.rows = four, .model = {.dropout = 0.2}, .follow_up = resume, .save_step = 2}},
      {"resume-random-collator",
       "resume-state",
       {.rows = four,
        .loader = {.draws = true},
        .model = {.dropout = 0.2},
        .follow_up = resume,
        .save_step = 2}},
      {"resume-dropout-at-epoch-end",
       "resume-state",
       {.rows = equal_steps(2), .epochs = 2, .model = {.dropout = 0.2}, .follow_up = resume, .save_step = 2}},
      {"resume-accumulation",
       "resume-state",
       {.rows = equal_steps(3),
        .accumulation = 2,
        .optimizer = stateful,
        .follow_up = resume,
        .save_step = 1}},
      {"resume-before-short-window",
       "resume-state",
       {.rows = {.count = 2, .steps = 2},
        .accumulation = 2,
        .max_steps = 3,
        .optimizer = stateful,
        .follow_up = resume,
        .save_step = 2}}};
  return {"checkpoint",
          {cases(rows, llama, {full}, {single, ddp(2)}),
           cases({state}, llama, {full, lora, prompt}, {single, ddp(2)}),
           cases({state}, {"falcon-7b"}, {full}, {single}), cases(more, llama, {full}, {single, ddp(2)}),
           cases(in_plain_loop({rows[0], rows[2], state}), llama, {full}, {single, ddp(2)}),
           cases(in_plain_loop({{"reload", "saving", {.follow_up = reload}}}), llama, {full, lora}, {single}),
           cases({{"reload", "saving", {.follow_up = reload}}}, families, {full}, {single})},
          {{"resume-rows", "A resumed run trains on the same rows"},
           {"resume-state", "A resumed run ends with the same weights"}}};
}

}  // namespace tunefork::suites
