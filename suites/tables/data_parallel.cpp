#include "suites/table.h"

namespace tunefork::suites {

// Spreading the rows over ranks gives the same update as one process, and the ranks stay identical.
Suite data_parallel() {
  const Scenario equal{"equal-rows", "data-parallel", {.accumulation = 2}};
  const Scenario ragged{"ragged-rows", "data-parallel", {.rows = ragged_steps(1)}};
  const Scenarios more{{"three-steps", "data-parallel", {.rows = equal_steps(3)}},
                       {"split-batches",
                        "data-parallel",
                        {.rows = equal_steps(2), .batch = 6, .loader = {.split_batches = true}}}};
  const Scenario shuffled{"shuffling",
                          "shuffling",
                          {.rows = equal_rows(16), .batch = 4, .epochs = 2, .follow_up = FollowUp::reseed}};
  return {"data_parallel",
          {cases({equal, ragged}, llama, {full, lora, prompt}, {ddp(1), ddp(2), ddp(3), ddp(4)}),
           cases({equal, ragged}, llama, {prefix}, {ddp(2)}),
           cases({equal, ragged}, {"qwen2.5-14b", "falcon-7b", "granite-20b", "gpt2"}, {full}, {ddp(2)}),
           cases({shuffled, in_plain_loop({shuffled})[0]}, llama, {full}, {single, ddp(2)}),
           cases(more, llama, {full}, {ddp(2), ddp(3)}),
           cases(in_plain_loop({equal, more[0], more[1]}), llama, {full}, {ddp(2), ddp(3)})},
          {{"data-parallel", "Several GPUs give the update of one"}}};
}

}  // namespace tunefork::suites
