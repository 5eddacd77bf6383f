#include "suites/table.h"

namespace tunefork::suites {

// Accumulating micro-batches gives the same update as one batch of the same rows.
Suite accumulation() {
  const Scenario equal{"equal-rows", "accumulation", {.accumulation = 2}};
  const Scenario ragged{"ragged-rows", "accumulation", {.rows = ragged_steps(1), .accumulation = 2}};
  const Scenarios splits{
      {"one-row-at-a-time", "accumulation", {.rows = ragged_steps(1), .batch = 1, .accumulation = 4}},
      {"three-micro-batches", "accumulation", {.rows = ragged_steps(1), .accumulation = 3}},
      {"three-windows", "accumulation", {.rows = equal_steps(3), .accumulation = 2}}};
  return {"accumulation",
          {cases({equal, ragged}, decoders, {full}, {single}),
           cases({equal, ragged}, families, {lora, prompt}, {single}),
           cases({equal, ragged}, llama, {prefix}, {single}),
           cases({ragged}, llama, {full, lora, prompt}, {ddp(2), ddp(3)}),
           cases(splits, llama, {full, lora}, {single, ddp(2)}),
           cases(in_plain_loop({equal, splits[2]}), llama, {full, lora}, {single})},
          {{"accumulation", "Gradient accumulation equals one large batch"}}};
}

}  // namespace tunefork::suites
