#include "suites/table.h"

namespace tunefork::suites {

// LoRA adds a scaled low-rank branch to its targets, and trains nothing else.
Suite low_rank_adapters() {
  using enum Checkpointing;
  const Scenario attention{"attention", "lora", {.rows = equal_steps(2)}};
  const Scenario all_linear{"all-linear", "lora", {.adapter = {.all_linear = true}}};
  const Scenario reload{"reload", "saving", {.follow_up = FollowUp::reload}};
  const Scenario merge{"merge", "merging", {.adapter = {.all_linear = true}, .follow_up = FollowUp::merge}};
  const AdapterSettings with_head{.also_train = {"lm_head", "model.norm"}};
  const AdapterSettings on_tables{.targets = {"embed_tokens", "lm_head"}};
  const Scenarios settings{
      {"mlp", "lora", {.adapter = {.targets = {"gate_proj", "down_proj"}}}},
      {"rank-and-alpha", "lora", {.adapter = {.rank = 8, .alpha = 4}}},
      {"rank-stabilised", "lora", {.adapter = {.rank = 4, .alpha = 3, .rank_stabilised = true}}},
      {"default-start", "adapter-start", {.rows = equal_steps(2), .adapter = {.start = Start::by_library}}},
      {"modules-to-save", "lora", {.adapter = with_head}},
      {"modules-to-save-reload", "saving", {.adapter = with_head, .follow_up = FollowUp::reload}},
      {"frozen-base-with-decay",
       "frozen-base",
       {.rows = equal_steps(2),
        .optimizer = {.algorithm = Algorithm::adamw, .rate = 0.01, .weight_decay = 0.1}}},
      {"checkpointing", "recomputation", {.model = {.checkpointing = by_default}}},
      {"non-reentrant-checkpointing", "recomputation", {.model = {.checkpointing = non_reentrant}}},
      // peft's guides ask for this with the reentrant kind.
      {"reentrant-checkpointing",
       "recomputation",
       {.model = {.checkpointing = reentrant}, .workaround = Workaround::input_gradients}}};
  // Each is trained, saved and merged. Qwen2.5's attention has biases, and `pairs` takes them to other
  // models.
  Scenarios options{
      {"lora-bias", "merging", {.adapter = {.own_bias = true}}},
      {"all-biases", "merging", {.adapter = {.biases = Biases::all}}},
      {"adapted-biases", "merging", {.adapter = {.biases = Biases::lora_only}}},
      {"patterns", "merging", {.adapter = {.other_rank = 2, .other_alpha = 2}}},
      {"regex-and-exclusion", "merging", {.adapter = {.targets_by_regex = true, .excludes_module = true}}},
      {"last-layer", "merging", {.adapter = {.last_layer_only = true}}},
      {"trainable-tokens", "merging", {.adapter = {.trains_tokens = true}}},
      {"pissa", "adapter-start", {.adapter = {.start = Start::pissa}}},
      {"olora", "adapter-start", {.adapter = {.start = Start::olora}}},
      {"orthogonal", "adapter-start", {.adapter = {.rank = 4, .start = Start::orthogonal}}}};
  for (Scenario& option : options) option.job.follow_up = FollowUp::merge;
  const Scenario decomposed{"dora", "dora", {.rows = equal_steps(2), .adapter = {.all_linear = true}}};
  const Scenarios dropout{
      {"dropout", "dropout", {.rows = ragged_steps(2), .adapter = {.all_linear = true, .dropout = 0.1}}},
      {"dropout-checkpointing",
       "dropout",
       {.rows = ragged_steps(2), .adapter = {.dropout = 0.1}, .model = {.checkpointing = non_reentrant}}}};
  return {
      "lora",
      {cases({attention, reload}, llama, {lora}, {single, ddp(2)}),
       cases({all_linear}, decoders, {lora}, {single}),
       cases({all_linear, settings[4], settings[7]}, llama, {lora}, {ddp(2)}),
       cases({{"all-linear-classifier",
               "lora",
               {.objective = {.head = Head::single_label}, .adapter = {.all_linear = true}}}},
             llama, {lora}, {single}),
       cases(settings, llama, {lora}, {single}), cases({merge}, families, {lora}, {single}),
       cases({{"merge-rank-stabilised",
               "merging",
               {.adapter = {.rank_stabilised = true}, .follow_up = FollowUp::merge}}},
             llama, {lora}, {single}),
       // Qwen3 ties the two tables, and Llama does not.
       cases({{"embeddings", "lora", {.adapter = on_tables}},
              {"embeddings-reload", "saving", {.adapter = on_tables, .follow_up = FollowUp::reload}}},
             {"llama-2-7b", "qwen3-4b"}, {lora}, {single}),
       cases({{"tied-embeddings", "lora", {.adapter = {.targets = {"wte", "c_attn"}}}}}, {"granite-20b"},
             {lora}, {single}),
       cases({{"four-bit", "qlora", {.rows = equal_steps(2), .adapter = {.all_linear = true}}},
              {"four-bit-prepared", "qlora", {.adapter = {.prepare_for_kbit = true}}}},
             {"llama-2-7b", "llama-3.1-8b"}, {qlora}, {single}),
       cases(dropout, llama, {lora, qlora}, {single}),
       cases({dropout[0]}, llama, {lora}, {ddp(2), fsdp2(2), zero3(2)}),
       cases({{"dropout-fsdp-checkpointing",
               "dropout",
               {.adapter = {.dropout = 0.1},
                .model = {.checkpointing = by_default},
                .sharding = {.checkpoints = true}}}},
             llama, {lora}, {fsdp2(2)}),
       cases(options, {"qwen2.5-14b"}, {lora}, {single}),
       cases({decomposed, reload, merge}, {"llama-2-7b", "qwen2.5-14b", "gpt2"}, {Method::dora}, {single}),
       cases({decomposed}, llama, {Method::dora}, {ddp(2)}),
       cases({settings[3]}, {"llama-2-7b", "gpt2"}, {Method::dora}, {single}),
       cases({{"embeddings", "dora", {.adapter = on_tables}}}, llama, {Method::dora}, {single}),
       cases({{"embeddings-start",
               "adapter-start",
               {.adapter = {.targets = on_tables.targets, .start = Start::by_library}}}},
             {"llama-2-7b", "qwen3-4b"}, {Method::dora}, {single})},
      {{"lora", "LoRA adapts and trains what was asked for"},
       {"qlora", "QLoRA trains correctly over 4-bit weights"},
       {"dora", "DoRA trains each row's direction and length"},
       {"frozen-base", "Frozen weights never change"},
       {"adapter-start", "Adapters start from their documented values"},
       {"merging", "A merged adapter gives the same logits"},
       {"saving", "What is saved is what was trained"}}};
}

}  // namespace tunefork::suites
