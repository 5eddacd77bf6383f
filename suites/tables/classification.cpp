#include "suites/table.h"

namespace tunefork::suites {

// A classifier reads the row's last real token, and its loss is the mean over rows.
Suite classification() {
  using enum Head;
  const Scenarios heads{{"single-label", "heads", {.objective = {.head = single_label}}},
                        {"multi-label", "heads", {.objective = {.head = multi_label}}},
                        {"regression", "heads", {.objective = {.head = regression, .classes = 1}}}};
  const Scenarios pooling{
      {"right-padding", "pooling", {.objective = {.head = single_label}, .rows = ragged_steps(1)}},
      {"left-padding",
       "pooling",
       {.objective = {.head = single_label}, .rows = ragged_steps(1), .loader = {.padding = Side::left}}},
      {"pad-inside-row",
       "pooling",
       {.objective = {.head = single_label}, .rows = {.steps = 1, .edge_case = RowEdgeCase::pad_inside}}}};
  const Scenarios pad_tokens{
      {"pad-is-eos",
       "pooling",
       {.objective = {.head = single_label},
        .rows = {.steps = 1, .ragged = true, .edge_case = RowEdgeCase::ends_with_eos},
        .loader = {.pad_token = PadToken::eos}}},
      {"no-pad-token",
       "pooling",
       {.objective = {.head = single_label}, .batch = 1, .loader = {.pad_token = PadToken::none}}},
      {"no-pad-token-batched",
       "pooling",
       {.objective = {.head = single_label}, .loader = {.pad_token = PadToken::none}}}};
  const Scenario accumulation{
      "accumulation", "accumulation", {.objective = {.head = single_label}, .accumulation = 2}};
  const Scenario ranks{"ranks", "data-parallel", {.objective = {.head = single_label}}};
  const Scenario reload{
      "reload", "saving", {.objective = {.head = single_label}, .follow_up = FollowUp::reload}};
  return {"classification",
          {cases(heads, families, {full}, {single}), cases(heads, bert, {full}, {single}),
           cases(pooling, families, {full}, {single}),
           cases(pad_tokens, {"llama-2-7b", "gpt2"}, {full}, {single}),
           cases({accumulation}, {"llama-2-7b", "falcon-7b", "gpt2", "bert-base"}, {full, lora}, {single}),
           cases({ranks}, {"llama-2-7b", "falcon-7b", "bert-base"}, {full, lora}, {ddp(2)}),
           cases({{"multi-label-accumulation",
                   "accumulation",
                   {.objective = {.head = multi_label}, .accumulation = 2}},
                  {"regression-accumulation",
                   "accumulation",
                   {.objective = {.head = regression, .classes = 1}, .accumulation = 2}},
                  {"label-smoothing",
                   "label-smoothing",
                   {.objective = {.head = single_label, .label_smoothing = 0.1}}},
                  {"label-smoothing-accumulation",
                   "label-smoothing",
                   {.objective = {.head = single_label, .label_smoothing = 0.1}, .accumulation = 2}}},
                 llama, {full}, {single}),
           cases({reload}, {"llama-2-7b", "bert-base"}, {full, lora, prompt}, {single}),
           cases(in_plain_loop({accumulation}), llama, {full}, {single}),
           cases(in_plain_loop({ranks}), llama, {full}, {ddp(2)})},
          {{"heads", "Classifiers get the loss of their problem type"},
           {"pooling", "A classifier reads the last real token"}}};
}

}  // namespace tunefork::suites
