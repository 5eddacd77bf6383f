#include "suites/table.h"

namespace tunefork::suites {

// Each architecture computes what its definition says, however it is padded, packed or recomputed.
Suite models() {
  using enum Checkpointing;
  constexpr Watch logits = Watch::logits;
  const Scenario architecture{"architecture", "architecture", {.watch = logits}};
  const Scenario classifier{
      "architecture", "architecture", {.objective = {.head = Head::single_label}, .watch = logits}};
  const Scenarios kernels{
      {"eager",
       "architecture",
       {.rows = ragged_rows(2), .model = {.attention = Attention::eager}, .watch = logits}},
      {"sdpa",
       "architecture",
       {.rows = ragged_rows(2), .model = {.attention = Attention::sdpa}, .watch = logits}},
      {"left-padding",
       "padding",
       {.rows = ragged_rows(2), .loader = {.padding = Side::left}, .watch = logits}}};
  const RowPlan packed{.count = 2, .edge_case = RowEdgeCase::packed};
  const Scenario packed_eager{
      "packed-eager", "packing", {.rows = packed, .model = {.attention = Attention::eager}}};
  const Scenarios layouts_of_rows{
      {"right-padding", "padding", {.rows = ragged_rows(2), .loader = {.pad_to = 24}, .watch = logits}},
      {"left-padding-eager",
       "padding",
       {.rows = ragged_rows(2), .loader = {.padding = Side::left}, .model = {.attention = Attention::eager}}},
      {"packed", "packing", {.rows = packed}},
      {"reentrant-checkpointing", "recomputation", {.model = {.checkpointing = reentrant}}},
      {"non-reentrant-checkpointing", "recomputation", {.model = {.checkpointing = non_reentrant}}}};
  const Scenarios flash{{"flash",
                         "architecture",
                         {.rows = ragged_rows(2),
                          .numerics = {.precision = Precision::bf16},
                          .model = {.attention = Attention::flash}}},
                        {"packed-flash",
                         "packing",
                         {.rows = packed,
                          .batch = 1,
                          .numerics = {.precision = Precision::bf16},
                          .model = {.attention = Attention::flash}}}};
  const Models recent{"gemma-3-27b", "qwen3-30b-a3b", "qwen3.5-4b", "gpt-oss-20b"};
  const Scenario decay{"weight-decay",
                       "adamw",
                       {.optimizer = {.algorithm = Algorithm::adamw, .rate = 0.01, .weight_decay = 0.3}}};
  const Scenario balance{
      "balance", "balance", {.objective = {.load_balancing = 0.5}, .rows = ragged_rows(2)}};
  const Scenario pooled{"classifier",
                        "architecture",
                        {.objective = {.head = Head::single_label}, .rows = ragged_rows(2), .watch = logits}};
  // Linear attention works through a row in chunks of 64 tokens.
  const Scenario chunks{
      "long-rows", "architecture", {.rows = {.count = 2, .ragged = true, .longest = 150}, .watch = logits}};
  const auto dropping = [](const char* name, Job job) {
    job.rows = ragged_steps(2);
    job.model.dropout = 0.2;
    return Scenario{name, "dropout", job};
  };
  const Scenarios dropout{
      dropping("dropout", {}),
      dropping("dropout-eager", {.model = {.attention = Attention::eager}}),
      dropping("dropout-checkpointing", {.model = {.checkpointing = non_reentrant}}),
      dropping("dropout-reentrant-checkpointing", {.model = {.checkpointing = reentrant}}),
      dropping("dropout-left-padding", {.loader = {.padding = Side::left}}),
      dropping("dropout-accumulation", {.accumulation = 2})};
  return {
      "models",
      {cases({architecture}, decoders, {full}, {single}),
       cases({architecture}, {"llama-2-13b"}, {full}, {single}),
       cases(kernels, decoders, {full}, {single}),
       cases(layouts_of_rows, families, {full}, {single}),
       cases({packed_eager,
              {"packed-without-cache", "packing", {.rows = packed, .workaround = Workaround::no_cache}}},
             {"llama-2-7b", "mistral-7b"}, {full}, {single}),
       cases({architecture, kernels[0], layouts_of_rows[1], packed_eager}, {"gemma-2-27b"}, {full}, {single}),
       cases({kernels[0]}, {"gemma-2-27b"}, {lora}, {single}),
       cases(flash, llama, {full}, {single}),
       cases({architecture, kernels[2], layouts_of_rows[0], layouts_of_rows[2], layouts_of_rows[4], pooled,
              decay},
             recent, {full}, {single}),
       cases({kernels[0]}, recent, {lora}, {single}),
       cases({kernels[1]}, {"gemma-3-27b", "qwen3-30b-a3b", "qwen3.5-4b"}, {full}, {single}),
       cases({balance}, {"qwen3-30b-a3b", "gpt-oss-20b"}, {full}, {single}),
       cases(dropout, llama, {full}, {single}),
       cases({dropout[0], dropout[1]}, {"gpt2", "granite-20b", "falcon-7b", "gemma-3-27b"}, {full}, {single}),
       cases({dropout[0]}, llama, {prompt, prefix}, {single}),
       cases({dropout[5]}, llama, {full}, {ddp(2)}),
       cases({dropping("dropout", {.objective = {.head = Head::single_label}})}, bert, {full}, {single}),
       cases({chunks}, {"qwen3.5-4b"}, {full}, {single}),
       cases({classifier,
              {"eager",
               "architecture",
               {.objective = {.head = Head::single_label},
                .rows = ragged_rows(2),
                .model = {.attention = Attention::eager}}},
              {"right-padding",
               "padding",
               {.objective = {.head = Head::single_label}, .rows = ragged_rows(2), .watch = logits}}},
             bert, {full}, {single}),
       cases({architecture},
             {"llama-2-7b@slice", "llama-2-13b@slice", "llama-3.1-8b@slice", "mistral-7b@slice",
              "qwen2.5-14b@slice", "qwen3-4b@slice", "falcon-7b@slice", "falcon2-11b@slice",
              "granite-20b@slice", "gpt2@slice", "gemma-3-27b@slice", "qwen3-30b-a3b@slice",
              "qwen3.5-4b@slice", "gpt-oss-20b@slice"},
             {lora}, {single}),
       cases({architecture},
             {"llama-2-7b@full", "llama-2-13b@full", "qwen2.5-14b@full", "falcon-7b@full", "falcon2-11b@full",
              "granite-20b@full", "gpt2@full", "distilgpt2", "smollm2-135m"},
             {lora}, {single}),
       cases({classifier}, {"bert-base@slice", "bert-base@full", "bert-base-uncased"}, {lora}, {single})},
      {{"architecture", "The model computes what its paper defines"},
       {"padding", "Padding changes nothing"},
       {"packing", "Packed documents do not see each other"},
       {"dropout", "Dropout drops what it should, and training follows its masks"},
       {"recomputation", "Gradient checkpointing runs and changes no gradient"}}};
}

}  // namespace tunefork::suites
