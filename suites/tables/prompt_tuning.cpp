#include "suites/table.h"

namespace tunefork::suites {

// Virtual tokens come before the row, and the labels and the mask move with it.
Suite prompt_tuning() {
  const Scenario right{"right-padding", "virtual-tokens", {.rows = ragged_steps(1)}};
  const Scenario left{
      "left-padding", "padding", {.rows = ragged_steps(1), .loader = {.padding = Side::left}}};
  const Scenario first_label{"first-label", "counted-labels", {.rows = {.steps = 1, .labels = Labels::all}}};
  const Scenario reload{"reload", "saving", {.follow_up = FollowUp::reload}};
  const Scenarios starts{
      {"random-start", "adapter-start", {.adapter = {.start = Start::by_library}}},
      {"text-start", "adapter-start", {.adapter = {.virtual_tokens = 5, .start = Start::from_text}}}};
  const Scenario classifier{"classification", "virtual-tokens", {.objective = {.head = Head::single_label}}};
  const Scenario padded_classifier{"classification-padded",
                                   "pooling",
                                   {.objective = {.head = Head::single_label}, .rows = ragged_steps(1)}};
  return {
      "prompt_tuning",
      {cases({right}, decoders, {prompt}, {single}),
       cases({first_label, left, starts[1]}, {"llama-2-7b", "falcon-7b", "gpt2"}, {prompt}, {single}),
       cases({starts[0],
              reload,
              {"completion-only", "virtual-tokens", {.rows = {.steps = 1, .labels = Labels::completion}}},
              {"checkpointing", "recomputation", {.model = {.checkpointing = Checkpointing::by_default}}}},
             llama, {prompt, prefix}, {single}),
       cases({starts[0], starts[1], reload}, llama, {prompt}, {ddp(2)}),
       cases({right}, {"llama-2-7b", "llama-3.1-8b", "qwen2.5-14b", "qwen3-4b", "gpt2"}, {prefix}, {single}),
       cases({left, first_label}, llama, {prefix}, {single}),
       cases({classifier, padded_classifier}, {"llama-2-7b", "gpt2", "bert-base"}, {prompt}, {single})},
      {{"virtual-tokens", "Prompt and prefix tuning keep labels, mask and positions in step"}}};
}

}  // namespace tunefork::suites
