#include "suites/table.h"

namespace tunefork::suites {

namespace {

// SFTTrainer ends every row with the end token.
Scenarios in_sft_trainer(Scenarios scenarios) {
  for (Scenario& scenario : scenarios) {
    scenario.job.driver = Driver::trl;
    scenario.job.rows.edge_case = RowEdgeCase::ends_with_eos;
  }
  return scenarios;
}

}  // namespace

// SFTTrainer trains on the tokens that its settings name, and on each of them alike.
Suite trl() {
  using enum DatasetFormat;
  const RowPlan whole{.steps = 1, .labels = Labels::all};
  const RowPlan ragged_whole{.steps = 1, .ragged = true, .labels = Labels::all};
  const Scenarios masks = in_sft_trainer(
      {{"whole-text", "counted-labels", {.rows = whole, .sft = {.format = text}}},
       {"completion-only", "masks", {.rows = {.steps = 1, .labels = Labels::completion}}},
       {"assistant-only",
        "masks",
        {.rows = {.steps = 1, .labels = Labels::scattered}, .sft = {.format = conversation}}},
       {"pad-is-eos",
        "end-token",
        {.rows = ragged_whole, .loader = {.pad_token = PadToken::eos}, .sft = {.format = text}}},
       {"completion-pad-is-eos",
        "end-token",
        {.rows = ragged_steps(1), .loader = {.pad_token = PadToken::eos}}}});
  const Scenarios joined = in_sft_trainer(
      {{"padding-free", "packing", {.rows = ragged_steps(1), .sft = {.packing = Packing::flattened}}},
       {"packing", "packing", {.rows = equal_steps(2), .sft = {.packing = Packing::packed}}},
       {"packing-with-accumulation", "packing", {.accumulation = 2, .sft = {.packing = Packing::packed}}}});
  const RowPlan answers{.steps = 1, .ragged = true, .labels = Labels::completion};
  const RowPlan equal_whole{.steps = 2, .labels = Labels::all};
  const Scenarios prepared = in_sft_trainer(
      {{"chat",
        "masks",
        {.rows = {.steps = 1, .ragged = true, .labels = Labels::scattered}, .sft = {.format = chat}}},
       {"whole-chat", "masks", {.rows = ragged_whole, .sft = {.format = whole_chat}}},
       {"chat-completion", "masks", {.rows = answers, .sft = {.format = chat_completion}}},
       {"tokenized", "masks", {.rows = answers, .sft = {.format = tokenized}}},
       {"formatting-function", "masks", {.rows = ragged_whole, .sft = {.format = formatted}}},
       {"end-token-added", "end-token", {.rows = ragged_whole, .sft = {.format = text, .adds_end = true}}},
       {"completion-end-token-added", "end-token", {.rows = answers, .sft = {.adds_end = true}}},
       {"long-text", "masks", {.rows = ragged_whole, .batch = 4, .sft = {.format = text, .max_length = 10}}},
       {"long-completion", "masks", {.rows = answers, .batch = 3, .sft = {.max_length = 10}}},
       {"long-chat-completion",
        "masks",
        {.rows = answers, .sft = {.format = chat_completion, .max_length = 12}}},
       {"packing-completions", "packing", {.rows = answers, .batch = 6, .sft = {.packing = Packing::packed}}},
       {"packing-chats",
        "packing",
        {.rows = answers, .batch = 6, .sft = {.format = chat, .packing = Packing::packed}}},
       {"packing-long-text",
        "packing",
        {.rows = ragged_whole,
         .batch = 6,
         .sft = {.format = text, .packing = Packing::packed, .max_length = 13}}},
       {"packing-split",
        "packing",
        {.rows = equal_whole, .sft = {.format = text, .packing = Packing::split}}},
       {"packing-wrapped",
        "packing",
        {.rows = equal_whole, .sft = {.format = text, .packing = Packing::wrapped}}}});
  const Scenarios accumulation =
      in_sft_trainer({{"accumulation", "accumulation", {.rows = ragged_steps(1), .accumulation = 2}}});
  const Scenarios ends = in_sft_trainer(
      {{"last-batch", "every-row", {.rows = {.count = 1, .steps = 1, .ragged = true}, .epochs = 2}},
       {"short-window",
        "short-window",
        {.rows = {.count = 5, .steps = 1, .ragged = true}, .accumulation = 3}}});
  const Scenarios routers = in_sft_trainer(
      {{"balance", "balance", {.objective = {.load_balancing = 0.5}}},
       {"balance-accumulation", "balance", {.objective = {.load_balancing = 0.5}, .accumulation = 3}},
       {"balance-checkpointing",
        "balance",
        {.objective = {.load_balancing = 0.5}, .model = {.checkpointing = Checkpointing::by_default}}}});
  const auto with_loss = [](const char* name, SftLoss loss) {
    return Scenario{
        name, "accumulation", {.rows = ragged_steps(1), .accumulation = 2, .sft = {.loss = loss}}};
  };
  const Scenarios losses =
      in_sft_trainer({with_loss("loss-nll", SftLoss::nll), with_loss("loss-chunked", SftLoss::chunked_nll),
                      with_loss("loss-dft", SftLoss::dft)});
  return {"trl",
          {cases(masks, llama, {full}, {single, ddp(2)}), cases(joined, llama, {full}, {single, ddp(2)}),
           cases(prepared, llama, {full}, {single}),
           cases(accumulation, llama, {full, lora, prompt}, {single, ddp(2)}),
           cases(accumulation, {"qwen2.5-14b", "gpt2", "gemma-2-27b"}, {full}, {single}),
           cases(accumulation, llama, {full}, {fsdp2(2), zero3(2)}),
           cases(losses, llama, {full, lora}, {single, fsdp2(2), zero3(2)}),
           cases({masks[1]}, llama, {lora, prompt}, {single}), cases(ends, llama, {full}, {ddp(2), ddp(3)}),
           cases(routers, {"mixtral-8x7b"}, {full}, {single}),
           cases({routers[0]}, {"mixtral-8x7b"}, {full}, {ddp(3)})},
          {{"masks", "SFTTrainer trains on the completion or the assistant's turns alone"},
           {"end-token", "The end token is trained on, even where it also pads"}}};
}

}  // namespace tunefork::suites
