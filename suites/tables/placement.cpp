#include "suites/table.h"

namespace tunefork::suites {

// Where a model's parts lie has no effect on what it learns.
Suite placement() {
  using enum Mapping;
  const Scenario causal{"auto", "placement", {.mapping = automatic}};
  const Scenario head{"head", "placement", {.head = Head::single_label, .mapping = automatic}};
  const Scenarios heads{
      {"multi-label-head", "placement", {.head = Head::multi_label, .mapping = automatic}},
      {"regression-head", "placement", {.head = Head::regression, .classes = 1, .mapping = automatic}}};
  const Scenario in_turn{"in-order", "placement", {.mapping = in_order}};
  const Scenarios by_hand{{"out-of-order", "placement", {.mapping = out_of_order}},
                          {"revisiting", "placement", {.mapping = revisiting}}};
  const Scenarios settings{
      {"balanced", "placement", {.rows = ragged_windows(1), .mapping = balanced}},
      {"parameter-key", "placement", {.mapping = parameter_key}},
      {"unmapped-buffer", "placement", {.mapping = no_buffer}},
      {"accumulation", "placement", {.accumulation = 2, .mapping = in_order}},
      {"clipping", "clipping", {.optimizer = clipping_sgd, .mapping = in_order}},
      {"checkpointing", "recomputation", {.checkpointing = Checkpointing::by_default, .mapping = in_order}},
      {"label-smoothing", "label-smoothing", {.label_smoothing = 0.1, .mapping = in_order}},
      {"reload", "saving", {.mapping = in_order, .sequel = Sequel::reload}}};
  const Scenarios replicated{{"data-parallel", "data-parallel", {.accumulation = 2}},
                             {"data-parallel-ragged", "data-parallel", {.rows = ragged_windows(1)}}};
  return {"placement",
          {cases({causal}, decoders, {full}, {split(2)}),
           cases({causal}, families, {lora, prompt}, {split(3)}), cases({head}, decoders, {lora}, {split(4)}),
           cases({head}, {"llama-2-7b", "bert-base"}, {full, prompt}, {split(2)}),
           cases(heads, {"llama-2-7b", "falcon-7b"}, {lora}, {split(4)}),
           cases({in_turn}, llama, {full, prompt, prefix}, {split(2), split(5)}),
           cases(by_hand, llama, {full}, {split(3), split(6), split(7)}),
           cases(by_hand, {"falcon-7b", "granite-20b"}, {full}, {split(4)}),
           cases(settings, llama, {full}, {split(4)}),
           // Tied tables, with the last layer on another device than the first.
           cases({{"tied-weights",
                   "placement",
                   {.rows = equal_windows(2), .mapping = in_order, .sequel = Sequel::reload}}},
                 {"qwen3-4b", "falcon-7b", "gpt2"}, {full}, {split(2)}),
           cases({{"fifty-steps",
                   "placement",
                   {.rows = equal_windows(10), .epochs = 5, .layers = 4, .mapping = out_of_order}}},
                 llama, {lora}, {split(4)}),
           cases(replicated, llama, {full, lora, prompt}, {dp(2)}), cases(replicated, llama, {full}, {dp(3)}),
           cases({{"map-beside-ranks", "placement-conflict", {.mapping = automatic}}}, llama, {full, lora},
                 {ddp(2)})}};
}

}  // namespace tunefork::suites
