#include "suites/table.h"

namespace tunefork::suites {

// Short floats add rounding to the gradient, and neither scale it nor lose a step in silence.
Suite precision() {
  using enum Precision;
  const Scenario autocast{
      "bf16-autocast", "short-floats", {.rows = equal_windows(2), .precision = bf16_autocast}};
  const Scenario pure{"bf16-weights", "short-floats", {.rows = equal_windows(2), .precision = bf16}};
  const Scenario accumulated{
      "bf16-accumulation", "short-floats", {.accumulation = 2, .precision = bf16_autocast}};
  // The default loss scale may overflow once or twice by itself.
  const Scenario half{
      "fp16-autocast", "short-floats", {.rows = equal_windows(5), .precision = fp16_autocast}};
  const Scenarios scaled{{"fp16-overflow",
                          "overflow",
                          {.rows = equal_windows(3),
                           .optimizer = {.schedule = Schedule::linear},
                           .precision = fp16_autocast,
                           .overflow = true}},
                         {"fp16-clipping",
                          "clipping",
                          {.rows = equal_windows(5), .optimizer = clipping_sgd, .precision = fp16_autocast}}};
  return {
      "precision",
      {cases({autocast, pure}, families, {full}, {single}),
       cases({autocast, pure}, llama, {lora, prompt}, {single}),
       cases({autocast, pure, accumulated}, llama, {full}, {ddp(2)}),
       cases({autocast}, llama, {full}, {dp(2)}), cases({accumulated}, llama, {full}, {single}),
       cases({half}, llama, {full, lora}, {single, ddp(2)}), cases(scaled, llama, {full}, {single, ddp(2)}),
       cases({{"tf32", "short-floats", {.precision = tf32}}}, llama, {full}, {single}),
       cases(in_plain_loop({autocast, half}), llama, {full}, {single})}};
}

}  // namespace tunefork::suites
