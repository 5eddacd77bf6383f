#include "suites/table.h"

namespace tunefork::suites {

// A classifier reads the row's last real token, and its loss is the mean over rows.
Suite classification() {
  using enum Head;
  const Scenarios heads{{"single-label", "heads", {.head = single_label}},
                        {"multi-label", "heads", {.head = multi_label}},
                        {"regression", "heads", {.head = regression, .classes = 1}}};
  const Scenarios pooling{
      {"right-padding", "pooling", {.head = single_label, .rows = ragged_windows(1)}},
      {"left-padding", "pooling", {.head = single_label, .rows = ragged_windows(1), .padding = Side::left}},
      {"pad-inside-row",
       "pooling",
       {.head = single_label, .rows = {.windows = 1, .oddity = Oddity::pad_inside}}}};
  const Scenarios pad_tokens{
      {"pad-is-eos",
       "pooling",
       {.head = single_label,
        .rows = {.windows = 1, .ragged = true, .oddity = Oddity::ends_with_eos},
        .pad_token = PadToken::eos}},
      {"no-pad-token", "pooling", {.head = single_label, .batch = 1, .pad_token = PadToken::none}},
      {"no-pad-token-batched", "pooling", {.head = single_label, .pad_token = PadToken::none}}};
  const Scenario accumulation{"accumulation", "accumulation", {.head = single_label, .accumulation = 2}};
  const Scenario ranks{"ranks", "data-parallel", {.head = single_label}};
  const Scenario reload{"reload", "saving", {.head = single_label, .sequel = Sequel::reload}};
  return {"classification",
          {cases(heads, families, {full}, {single}), cases(heads, bert, {full}, {single}),
           cases(pooling, families, {full}, {single}),
           cases(pad_tokens, {"llama-2-7b", "gpt2"}, {full}, {single}),
           cases({accumulation}, {"llama-2-7b", "falcon-7b", "gpt2", "bert-base"}, {full, lora}, {single}),
           cases({ranks}, {"llama-2-7b", "falcon-7b", "bert-base"}, {full, lora}, {ddp(2)}),
           cases({{"multi-label-accumulation", "accumulation", {.head = multi_label, .accumulation = 2}},
                  {"regression-accumulation",
                   "accumulation",
                   {.head = regression, .classes = 1, .accumulation = 2}},
                  {"label-smoothing", "label-smoothing", {.head = single_label, .label_smoothing = 0.1}},
                  {"label-smoothing-accumulation",
                   "label-smoothing",
                   {.head = single_label, .accumulation = 2, .label_smoothing = 0.1}}},
                 llama, {full}, {single}),
           cases({reload}, {"llama-2-7b", "bert-base"}, {full, lora, prompt}, {single}),
           cases(in_plain_loop({accumulation}), llama, {full}, {single}),
           cases(in_plain_loop({ranks}), llama, {full}, {ddp(2)})}};
}

}  // namespace tunefork::suites
