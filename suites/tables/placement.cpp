#include "suites/table.h"

namespace tunefork::suites {

// Where a model's parts lie has no effect on what it learns.
Suite placement() {
  using enum Mapping;
  const Scenario causal{"auto", "placement", {.model = {.mapping = automatic}}};
  const Scenario head{
      "head", "placement", {.objective = {.head = Head::single_label}, .model = {.mapping = automatic}}};
  const Scenarios heads{
      {"multi-label-head",
       "placement",
       {.objective = {.head = Head::multi_label}, .model = {.mapping = automatic}}},
      {"regression-head",
       "placement",
       {.objective = {.head = Head::regression, .classes = 1}, .model = {.mapping = automatic}}}};
  const Scenario in_turn{"in-order", "placement", {.model = {.mapping = in_order}}};
  const Scenarios by_hand{{"out-of-order", "placement", {.model = {.mapping = out_of_order}}},
                          {"revisiting", "placement", {.model = {.mapping = revisiting}}}};
  const Scenarios settings{
      {"balanced", "placement", {.rows = ragged_steps(1), .model = {.mapping = balanced}}},
      {"parameter-key", "placement", {.model = {.mapping = parameter_key}}},
      {"unmapped-buffer", "placement", {.model = {.mapping = no_buffer}}},
      {"accumulation", "placement", {.accumulation = 2, .model = {.mapping = in_order}}},
      {"clipping", "clipping", {.optimizer = clipping_sgd, .model = {.mapping = in_order}}},
      {"checkpointing",
       "recomputation",
       {.model = {.checkpointing = Checkpointing::by_default, .mapping = in_order}}},
      {"label-smoothing",
       "label-smoothing",
       {.objective = {.label_smoothing = 0.1}, .model = {.mapping = in_order}}},
      {"reload", "saving", {.model = {.mapping = in_order}, .follow_up = FollowUp::reload}}};
  const Scenarios replicated{{"data-parallel", "data-parallel", {.accumulation = 2}},
                             {"data-parallel-ragged", "data-parallel", {.rows = ragged_steps(1)}}};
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
                   {.rows = equal_steps(2), .model = {.mapping = in_order}, .follow_up = FollowUp::reload}}},
                 {"qwen3-4b", "falcon-7b", "gpt2"}, {full}, {split(2)}),
           cases({{"fifty-steps",
                   "placement",
                   {.rows = equal_steps(10), .epochs = 5, .model = {.layers = 4, .mapping = out_of_order}}}},
                 llama, {lora}, {split(4)}),
           cases(replicated, llama, {full, lora, prompt}, {dp(2)}), cases(replicated, llama, {full}, {dp(3)}),
           cases({{"map-beside-ranks", "placement-conflict", {.model = {.mapping = automatic}}}}, llama,
                 {full, lora}, {ddp(2)})},
          {{"placement", "A model split by a device map learns as on one GPU"},
           {"placement-conflict", "A device map under several processes trains correctly or is refused"}}};
}

}  // namespace tunefork::suites
