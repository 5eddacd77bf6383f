#include "suites/table.h"

namespace tunefork::suites {

// The loss is the mean over the labels that are predicted, and no others.
Suite loss() {
  using enum Labels;
  const Scenarios labels{
      {"first-label", "counted-labels", {.rows = {.steps = 1, .labels = all}}},
      {"completion-only", "counted-labels", {.rows = {.steps = 1, .labels = completion}}},
      {"label-smoothing", "label-smoothing", {.objective = {.label_smoothing = 0.1}, .accumulation = 2}},
      {"int32-labels", "label-dtype", {.loader = {.int32_labels = true}}}};
  const Scenarios corners{
      {"scattered-labels", "counted-labels", {.rows = {.steps = 1, .labels = scattered}}},
      {"empty-row", "counted-labels", {.rows = {.steps = 1, .labels = one_row_empty}}},
      {"empty-micro-batch",
       "counted-labels",
       {.rows = {.steps = 1, .labels = most_rows_empty}, .accumulation = 2}},
      {"label-smoothing-one-batch", "label-smoothing", {.objective = {.label_smoothing = 0.1}}},
      {"label-smoothing-ragged",
       "label-smoothing",
       {.objective = {.label_smoothing = 0.1}, .rows = ragged_steps(1), .accumulation = 2}},
      {"logged", "logs", {.rows = equal_steps(2), .watch = Watch::logs}},
      {"logged-with-accumulation",
       "logs",
       {.rows = equal_steps(2), .accumulation = 2, .watch = Watch::logs}}};
  return {
      "loss",
      {cases(labels, families, {full}, {single}), cases(labels, llama, {lora}, {single, ddp(2)}),
       cases(corners, llama, {full}, {single, ddp(2)}), cases({corners[3]}, llama, {lora, prompt}, {single})},
      {{"counted-labels", "The loss is the mean over the predicted tokens"},
       {"label-smoothing", "Label smoothing gives the documented loss"},
       {"label-dtype", "int32 labels train correctly or are refused"},
       {"logs", "The logged loss and gradient norm are the real ones"},
       {"balance", "A mixture of experts gets its load-balancing loss"}}};
}

}  // namespace tunefork::suites
