#include "suites/table.h"

namespace tunefork::suites {
namespace {

Scenario resumed(Scenario scenario, int step) {
  scenario.job.follow_up = FollowUp::resume;
  scenario.job.save_step = step;
  return {scenario.name + "-resumed", "resume-state", scenario.job};
}

}  // namespace

// The optimizer, the clipping and the schedule are those of their definitions.
Suite optimizer() {
  using enum Algorithm;
  using enum Schedule;
  const RowPlan three = equal_steps(3);
  const RowPlan five = equal_steps(5);
  const Scenario decay{"weight-decay",
                       "adamw",
                       {.rows = three, .optimizer = {.algorithm = adamw, .rate = 0.01, .weight_decay = 0.3}}};
  const Scenarios adam{
      {"adamw", "adamw", {.rows = three, .optimizer = {.algorithm = adamw, .rate = 0.01}}},
      {"adamw-settings",
       "adamw",
       {.rows = three,
        .optimizer = {.algorithm = adamw, .rate = 0.01, .beta1 = 0.7, .beta2 = 0.9, .epsilon = 1e-3}}},
      {"adamw-fused",
       "adamw",
       {.rows = three, .optimizer = {.algorithm = adamw_fused, .rate = 0.01, .weight_decay = 0.3}}}};
  const Scenario groups{
      "two-groups", "groups", {.rows = three, .optimizer = {.schedule = linear, .first_layer_factor = 0.25}}};
  const Scenario groups_in_deepspeed{"two-groups-own-schedule",
                                     "groups",
                                     {.rows = equal_steps(4),
                                      .optimizer = {.warmup = 2, .first_layer_factor = 0.25},
                                      .sharding = {.own_schedule = true}}};
  const OptimizerSettings factored{.algorithm = adafactor, .rate = 0.01};
  const Scenarios adafactors{
      {"adafactor", "adafactor", {.rows = three, .optimizer = factored}},
      // Its memory of past gradients grows with the steps, and passes the usual 0.8 at the eighth.
      {"adafactor-twelve-steps", "adafactor", {.rows = three, .epochs = 4, .optimizer = factored}},
      {"adafactor-weight-decay",
       "adafactor",
       {.rows = three, .optimizer = {.algorithm = adafactor, .rate = 0.01, .weight_decay = 0.3}}},
      {"adafactor-resumed",
       "resume-state",
       {.rows = three, .optimizer = factored, .follow_up = FollowUp::resume, .save_step = 1}}};
  const Scenarios clipping{
      {"clipping", "clipping", {.rows = equal_steps(2), .optimizer = clipping_sgd}},
      {"clipping-with-accumulation", "clipping", {.accumulation = 2, .optimizer = clipping_sgd}},
      {"below-the-clip", "clipping", {.optimizer = {.clip = 100}}}};
  const Scenario norm{
      "logged-norm", "logs", {.rows = equal_steps(2), .optimizer = clipping_sgd, .watch = Watch::logs}};
  const Scenarios schedules{
      {"warm-up", "schedule", {.rows = five, .optimizer = {.warmup = 3}}},
      {"linear", "schedule", {.rows = five, .optimizer = {.schedule = linear, .warmup = 2}}},
      {"cosine", "schedule", {.rows = five, .optimizer = {.schedule = cosine, .warmup = 1}}},
      {"linear-with-accumulation",
       "schedule",
       {.rows = equal_steps(2), .accumulation = 2, .epochs = 2, .optimizer = {.schedule = linear}}}};
  const auto scheduled = [&](const char* name, Schedule schedule) {
    return Scenario{name,
                    "schedule",
                    {.rows = equal_steps(3),
                     .epochs = 2,
                     .optimizer = {.schedule = schedule, .warmup = 2, .decay_steps = 3}}};
  };
  const Scenarios newer_schedules{scheduled("cosine-with-floor", cosine_with_min_lr),
                                  scheduled("warmup-stable-decay", warmup_stable_decay),
                                  scheduled("polynomial", polynomial),
                                  scheduled("inverse-square-root", inverse_sqrt)};
  Scenarios resumed_schedules = newer_schedules;
  for (Scenario& scenario : resumed_schedules) scenario = resumed(scenario, 4);
  const auto run_by = [&](const char* name, const char* requirement, Algorithm algorithm) {
    return Scenario{
        name,
        requirement,
        {.rows = ragged_steps(4), .optimizer = {.algorithm = algorithm, .rate = 0.002, .weight_decay = 0.3}}};
  };
  const Scenarios lossy{run_by("adamw-8bit", "adamw-8bit", adamw_8bit),
                        run_by("paged-adamw-8bit", "adamw-8bit", paged_adamw_8bit),
                        run_by("torchao-adamw-8bit", "adamw-8bit", torchao_adamw_8bit),
                        run_by("paged-adamw", "adamw", paged_adamw)};
  const Scenario orthogonal = run_by("muon", "muon", muon);
  const Scenarios lossy_resumed{resumed(lossy[0], 2), resumed(lossy[2], 2)};
  return {"optimizer",
          {cases(newer_schedules, llama, {full}, {single}),
           cases(resumed_schedules, llama, {full}, {single}),
           cases(in_plain_loop(newer_schedules), llama, {full}, {ddp(2)}),
           cases(resumed_schedules, llama, {full}, {zero2(2)}),
           cases(lossy, llama, {full}, {single}),
           cases({lossy[1]}, llama, {lora, qlora}, {single}),
           cases({resumed(lossy[3], 2)}, llama, {full}, {single}),
           cases(lossy_resumed, llama, {full}, {single, ddp(2), fsdp1(2), fsdp2(2), zero2(2), zero3(2)}),
           cases({orthogonal}, llama, {full}, {single, ddp(2)}),
           cases({resumed(orthogonal, 2)}, llama, {full}, {single}),
           cases(in_plain_loop(
                     {{"muon", "muon", {.rows = equal_steps(4), .optimizer = orthogonal.job.optimizer}}}),
                 llama, {lora}, {single}),
           cases(in_plain_loop({resumed(
                     {"muon", "muon", {.rows = equal_steps(4), .optimizer = orthogonal.job.optimizer}}, 2)}),
                 llama, {full}, {fsdp2(2)}),
           cases({decay}, decoders, {full}, {single}),
           cases({decay}, llama, {lora, prompt}, {single}),
           cases(adam, llama, {full}, {single, ddp(2)}),
           cases(clipping, llama, {full}, {single, ddp(2)}),
           cases(adafactors, llama, {full}, {single}),
           cases({adafactors[0]}, llama, {lora}, {single, ddp(2)}),
           cases(in_plain_loop({adafactors[0], decay, groups}), llama, {full}, {single}),
           cases({groups}, llama, {full}, {single}),
           cases({groups, in_plain_loop({groups_in_deepspeed})[0]}, llama, {full}, {zero2(2)}),
           cases({clipping[0], norm}, llama, {lora}, {single}),
           cases({norm}, llama, {full}, {single, ddp(2)}),
           cases(schedules, llama, {full}, {single, ddp(2)}),
           cases({schedules[1]}, llama, {full}, {ddp(3)}),
           cases(in_plain_loop({clipping[1], schedules[1], schedules[3]}), llama, {full}, {single, ddp(2)})},
          {{"adamw", "AdamW and weight decay update as defined"},
           {"groups", "Each parameter group learns at its own rate"},
           {"adafactor", "Adafactor updates as defined"},
           {"adamw-8bit", "8-bit AdamW stays as near to AdamW as its 8 bits allow"},
           {"muon", "Muon updates as defined"},
           {"clipping", "Gradients are clipped by their global norm"},
           {"schedule", "The learning rate follows its schedule"}}};
}

}  // namespace tunefork::suites
