#include <algorithm>

#include "suites/table.h"

namespace tunefork::suites {
namespace {

// More than two tiles of 128 tokens, and no whole number of any kernel's tiles.
constexpr RowPlan long_rows{.steps = 1, .longest = 277};
// Only for these does transformers give SDPA a mask.
constexpr RowPlan long_padded_rows{.steps = 1, .ragged = true, .longest = 277};

Scenario on_sdpa(const std::string& name, SdpaKernel kernel, Precision precision, RowPlan rows,
                 Side padding = Side::right) {
  if (precision == Precision::fp16_autocast) rows.steps = 2;  // the first step may overflow
  return {name,
          "kernels",
          {.rows = rows,
           .loader = {.padding = padding},
           .numerics = {.precision = precision},
           .model = {.attention = Attention::sdpa, .sdpa_kernel = kernel}}};
}

// The first model has a key head for each query head, and the second groups them.
Cases attention_kernels(const std::string& dtype, Precision precision, const Models& models) {
  using enum SdpaKernel;
  Cases table = cases({on_sdpa(dtype + "-long-rows", any, precision, long_rows),
                       on_sdpa(dtype + "-long-padded-rows", any, precision, long_padded_rows),
                       // The flash kernel takes no mask.
                       on_sdpa("flash-kernel-" + dtype, flash, precision, long_rows),
                       on_sdpa("efficient-kernel-padded-" + dtype, efficient, precision, long_padded_rows),
                       on_sdpa("cudnn-kernel-" + dtype, cudnn, precision, long_rows),
                       on_sdpa("cudnn-kernel-padded-" + dtype, cudnn, precision, long_padded_rows)},
                      models, {full}, {single});
  // Without a mask transformers leaves heads grouped, which this kernel refuses on ROCm and in older torch.
  std::ranges::copy(cases({on_sdpa("efficient-kernel-" + dtype, efficient, precision, long_rows)},
                          {models.front()}, {full}, {single}),
                    std::back_inserter(table));
  return table;
}

Cases hub_kernels() {
  using enum HubKernels;
  constexpr Precision bf16 = Precision::bf16_autocast;
  return cases(
      {{"hub-layers", "kernels", {.rows = long_padded_rows, .model = {.hub_kernels = layers}}},
       {"hub-layers-bf16",
        "kernels",
        {.rows = long_padded_rows, .numerics = {.precision = bf16}, .model = {.hub_kernels = layers}}},
       {"hub-flash-bf16",
        "kernels",
        {.rows = long_padded_rows,
         .numerics = {.precision = bf16},
         .model = {.attention = Attention::flash, .hub_kernels = attention}}}},
      {"llama-3.1-8b@head64"}, {full}, {single});
}

}  // namespace

// Half precision adds rounding to the gradient, and neither scales it nor loses a step in silence.
Suite precision() {
  using enum Precision;
  const Scenario autocast{
      "bf16-autocast", "short-floats", {.rows = equal_steps(2), .numerics = {.precision = bf16_autocast}}};
  const Scenario pure{
      "bf16-weights", "short-floats", {.rows = equal_steps(2), .numerics = {.precision = bf16}}};
  const Scenario accumulated{
      "bf16-accumulation", "short-floats", {.accumulation = 2, .numerics = {.precision = bf16_autocast}}};
  // The default loss scale may overflow once or twice by itself.
  const Scenario half{
      "fp16-autocast", "short-floats", {.rows = equal_steps(5), .numerics = {.precision = fp16_autocast}}};
  const Scenarios scaled{
      {"fp16-overflow",
       "overflow",
       {.rows = equal_steps(3),
        .optimizer = {.schedule = Schedule::linear},
        .numerics = {.precision = fp16_autocast, .overflow = true}}},
      {"fp16-clipping",
       "clipping",
       {.rows = equal_steps(5), .optimizer = clipping_sgd, .numerics = {.precision = fp16_autocast}}}};
  return {
      "precision",
      {cases({autocast, pure}, families, {full}, {single}),
       cases({autocast, pure}, llama, {lora, prompt}, {single}),
       cases({autocast, pure, accumulated}, llama, {full}, {ddp(2)}),
       cases({autocast}, llama, {full}, {dp(2)}), cases({accumulated}, llama, {full}, {single}),
       cases({half}, llama, {full, lora}, {single, ddp(2)}), cases(scaled, llama, {full}, {single, ddp(2)}),
       cases({{"tf32", "short-floats", {.numerics = {.precision = tf32}}}}, llama, {full}, {single}),
       cases(in_plain_loop({autocast, half}), llama, {full}, {single}),
       attention_kernels("bf16", bf16_autocast, {"llama-2-7b@head128", "llama-3.1-8b@head64"}),
       attention_kernels("fp16", fp16_autocast, {"llama-2-7b@head64", "qwen3-4b@head128"}),
       // A query in the padding has no key to attend to.
       cases({on_sdpa("bf16-long-left-padded-rows", SdpaKernel::any, bf16_autocast, long_padded_rows,
                      Side::left)},
             {"qwen3-4b@head128"}, {full}, {single}),
       hub_kernels()},
      {{"short-floats", "Half precision and TF32 differ by rounding alone"},
       {"kernels", "Fused attention kernels differ by rounding alone"},
       {"master-weights", "Mixed precision updates fp32 weights"},
       {"overflow", "An fp16 step that overflows is skipped, and no other"}}};
}

}  // namespace tunefork::suites
