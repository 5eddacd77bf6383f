#include "suites/table.h"

namespace tunefork::suites {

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
  return {
      "optimizer",
      {cases({decay}, decoders, {full}, {single}), cases({decay}, llama, {lora, prompt}, {single}),
       cases(adam, llama, {full}, {single, ddp(2)}), cases(clipping, llama, {full}, {single, ddp(2)}),
       cases(adafactors, llama, {full}, {single}), cases({adafactors[0]}, llama, {lora}, {single, ddp(2)}),
       cases(in_plain_loop({adafactors[0], decay, groups}), llama, {full}, {single}),
       cases({groups}, llama, {full}, {single}),
       cases({groups, in_plain_loop({groups_in_deepspeed})[0]}, llama, {full}, {zero2(2)}),
       cases({clipping[0], norm}, llama, {lora}, {single}), cases({norm}, llama, {full}, {single, ddp(2)}),
       cases(schedules, llama, {full}, {single, ddp(2)}), cases({schedules[1]}, llama, {full}, {ddp(3)}),
       cases(in_plain_loop({clipping[1], schedules[1], schedules[3]}), llama, {full}, {single, ddp(2)})},
      {{"adamw", "AdamW and weight decay update as defined"},
       {"groups", "Each parameter group learns at its own rate"},
       {"adafactor", "Adafactor updates as defined"},
       {"clipping", "Gradients are clipped by their global norm"},
       {"schedule", "The learning rate follows its schedule"}}};
}

}  // namespace tunefork::suites
