#include "suites/table.h"

namespace tunefork::suites {

namespace {

// Rounding in 16 bits grows with depth and as large steps sharpen the model, and averages out over rows.
constexpr OptimizerSettings gentle{.rate = 0.01};
constexpr int shallow = 4;
constexpr int many_rows = 16;

// Prompt tuning over four GPUs trained on labels that a faulty copy had corrupted.
std::vector<Cases> corrupted_labels() {
  const Models qwen{"qwen2.5-14b"};
  const Job report{.rows = ragged_steps(2),
                   .batch = many_rows,
                   .loader = {.pad_to = 32},
                   .adapter = {.virtual_tokens = 16, .start = Start::from_text},
                   .optimizer = gentle,
                   .numerics = {.precision = Precision::bf16},
                   .model = {.layers = shallow, .mapping = Mapping::balanced}};
  Job control = report;
  control.adapter = {};
  Job unsplit = report;
  unsplit.model.mapping = Mapping::none;
  unsplit.numerics.precision = Precision::bf16_autocast;
  Job both = unsplit;
  both.model.mapping = Mapping::balanced;
  const Job second{.objective = {.head = Head::multi_label},
                   .rows = equal_steps(5),
                   .adapter = {.all_linear = true},
                   .numerics = {.precision = Precision::fp16_autocast},
                   .model = {.mapping = Mapping::automatic}};
  return {cases({{"1-copies", "copies", {.task = Task::copy}}}, {"-"}, {full}, {split(4)}),
          cases({{"1-prompt-over-devices", "placement", report}}, qwen, {prompt}, {split(4)}),
          cases({{"1-control-without-adapter", "placement", control}}, qwen, {full}, {split(4)}),
          cases({{"1-control-without-map", "sharding", unsplit},
                 {"1-map-beside-zero", "placement-conflict", both}},
                qwen, {prompt}, {zero2(2)}),
          cases({{"1-map-beside-ranks", "placement-conflict", second}}, qwen, {lora}, {ddp(2)})};
}

// A hand-written map over seven GPUs, out of order, with a parameter as a key and a buffer left out.
std::vector<Cases> hand_written_map() {
  using enum Mapping;
  return {cases({{"2-any-order",
                  "placement",
                  {.rows = equal_steps(10), .epochs = 5, .model = {.mapping = out_of_order}}},
                 {"2-revisiting", "placement", {.model = {.mapping = revisiting}}},
                 {"2-parameter-key", "placement", {.model = {.mapping = parameter_key}}},
                 {"2-unmapped-buffer", "placement", {.model = {.mapping = no_buffer}}},
                 {"2-control-in-order", "placement", {.model = {.mapping = in_order}}}},
                llama, {lora}, {split(7)})};
}

// Falcon's classifier left the labels on the first device.
std::vector<Cases> split_classifier() {
  const Job report{.objective = {.head = Head::single_label, .classes = 11},
                   .rows = equal_steps(4),
                   .batch = many_rows,
                   .adapter = {.all_linear = true, .prepare_for_kbit = true},
                   .optimizer = gentle,
                   .numerics = {.precision = Precision::fp16_autocast},
                   .model = {.layers = shallow, .mapping = Mapping::automatic}};
  // The report's peft also adapts the head under all-linear, a defect that the lora suite is there for.
  Job control = report;
  control.adapter.all_linear = false;
  Job unsplit = control;
  unsplit.model.mapping = Mapping::none;
  return {
      cases({{"3-split-classifier", "placement", report}}, {"falcon-7b", "falcon2-11b"}, {lora}, {split(4)}),
      cases({{"3-control-other-model", "placement", control}}, {"llama-2-7b", "mistral-7b"}, {lora},
            {split(4)}),
      cases({{"3-control-one-device", "heads", unsplit}}, {"falcon-7b"}, {lora}, {single})};
}

// A token id one beyond the table killed all ranks, far from its cause.
std::vector<Cases> id_beyond_table() {
  Job control{.numerics = {.precision = Precision::bf16_autocast},
              .model = {.checkpointing = Checkpointing::by_default},
              .sharding = {.offload = true},
              .watch = Watch::final_weights};
  Job report = control;
  report.rows.edge_case = RowEdgeCase::token_beyond_table;
  const Job resized{.numerics = {.precision = Precision::bf16_autocast},
                    .model = {.checkpointing = Checkpointing::by_default, .added_tokens = 1},
                    .follow_up = FollowUp::reload};
  return {
      cases({{"4-id-beyond-table", "bad-ids", report}}, {"llama-2-7b", "llama-2-13b"}, {full}, {fsdp1(2)}),
      cases({{"4-control-clean-rows", "sharding", control}, {"4-control-resized", "resizing", resized}},
            llama, {full}, {fsdp1(2)})};
}

// Two crashes at the end of an epoch: one in the dispatcher, one in the optimizer.
std::vector<Cases> end_of_epoch() {
  // Rows of unequal length with equally many labels, so that no way of averaging matters.
  const auto stream = [](int rows, std::optional<bool> dispatch = {}) {
    return Job{.rows = {.count = rows, .ragged = true, .labels = Labels::last_three},
               .batch = 4,
               .max_steps = 6,
               .loader = {.iterable = true, .split_batches = true, .dispatch = dispatch}};
  };
  // Unwatched, because summoning FSDP's gradients changes the path that crashes.
  const auto epoch = [](int batches, int accumulation) {
    return Job{.rows = equal_rows(8 * batches),
               .batch = 8,
               .accumulation = accumulation,
               .epochs = 2,
               .loader = {.drop_last = true, .split_batches = true},
               .optimizer = {.algorithm = Algorithm::adamw,
                             .rate = 1e-3,
                             .weight_decay = 0.1,
                             .beta2 = 0.98,
                             .epsilon = 1e-10,
                             .schedule = Schedule::cosine,
                             .warmup = 1},
               .model = {.checkpointing = Checkpointing::reentrant, .must_recompute = false},
               .watch = Watch::final_weights};
  };
  const Models granite{"granite-20b"};
  return {
      cases({{"5a-last-batch-of-stream", "every-row", stream(23)},
             {"5a-control-22-rows", "every-row", stream(22)},
             {"5a-control-24-rows", "every-row", stream(24)},
             {"5a-control-no-dispatch", "every-row", stream(23, false)}},
            granite, {full}, {ddp(2)}),
      cases({{"5b-window-at-epoch-end", "short-window", epoch(5, 4)},
             {"5b-epoch-shorter-than-window", "short-window", epoch(3, 4)},
             {"5b-control-whole-windows", "sharding", epoch(8, 4)},
             {"5b-control-no-accumulation", "sharding", epoch(2, 1)}},
            granite, {full}, {fsdp1(2)}),
      cases({{"5b-recommended-pin", "data-parallel", {.rows = equal_steps(2)}}}, granite, {full}, {ddp(2)})};
}

}  // namespace

// The five public reports that docs/measurements.md retells, made small, with the controls their threads
// asked for.
Suite incidents() {
  Suite suite{"incidents"};
  for (const auto& tables :
       {corrupted_labels(), hand_written_map(), split_classifier(), id_beyond_table(), end_of_epoch()}) {
    suite.tables.insert(suite.tables.end(), tables.begin(), tables.end());
  }
  return suite;
}

}  // namespace tunefork::suites
