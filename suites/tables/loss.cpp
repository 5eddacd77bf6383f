#include "suites/table.h"

namespace tunefork::suites {

// The loss is the mean over the labels that are predicted, and no others.
Suite loss() {
  using enum Labels;
  const Scenarios labels{
      {"first-label", "counted-labels", {.rows = {.windows = 1, .labels = all}}},
      {"completion-only", "counted-labels", {.rows = {.windows = 1, .labels = completion}}},
      {"label-smoothing", "label-smoothing", {.accumulation = 2, .label_smoothing = 0.1}},
      {"int32-labels", "label-dtype", {.int32_labels = true}}};
  const Scenarios corners{
      {"scattered-labels", "counted-labels", {.rows = {.windows = 1, .labels = scattered}}},
      {"empty-row", "counted-labels", {.rows = {.windows = 1, .labels = one_row_empty}}},
      {"empty-micro-batch",
       "counted-labels",
       {.rows = {.windows = 1, .labels = most_rows_empty}, .accumulation = 2}},
      {"label-smoothing-one-batch", "label-smoothing", {.label_smoothing = 0.1}},
      {"label-smoothing-ragged",
       "label-smoothing",
       {.rows = ragged_windows(1), .accumulation = 2, .label_smoothing = 0.1}},
      {"logged", "logs", {.rows = equal_windows(2), .watch = Watch::logs}},
      {"logged-with-accumulation",
       "logs",
       {.rows = equal_windows(2), .accumulation = 2, .watch = Watch::logs}}};
  return {"loss",
          {cases(labels, families, {full}, {single}), cases(labels, llama, {lora}, {single, ddp(2)}),
           cases(corners, llama, {full}, {single, ddp(2)}),
           cases({corners[3]}, llama, {lora, prompt}, {single})}};
}

}  // namespace tunefork::suites
