#include "suites/table.h"

namespace tunefork::suites {

namespace {

// One whole round and then each number of rows that leaves the next one short.
Scenarios remainders(const std::string& name, int round, const Job& job) {
  Scenarios scenarios;
  for (int left = 1; left < round; ++left) {
    scenarios.push_back({name + "-" + std::to_string(left) + "-left", "every-row", job});
    scenarios.back().job.rows = {.count = left, .steps = 1};
  }
  return scenarios;
}

}  // namespace

// Every row is trained on once an epoch, wherever the data ends.
Suite last_batch() {
  const Loader stream{.iterable = true};
  const Scenarios windows{
      {"short-window", "short-window", {.rows = {.count = 2, .steps = 1}, .accumulation = 4}},
      {"two-epochs", "short-window", {.rows = {.count = 4, .steps = 1}, .accumulation = 4, .epochs = 2}},
      {"epoch-shorter-than-window", "short-window", {.rows = equal_rows(4), .accumulation = 4, .epochs = 2}}};
  const Scenarios ends{
      {"max-steps-across-epochs", "every-row", {.rows = equal_steps(2), .accumulation = 2, .max_steps = 5}},
      {"max-steps-over-short-windows",
       "short-window",
       {.rows = {.count = 4, .steps = 1}, .accumulation = 3, .max_steps = 3}},
      {"drop-last",
       "every-row",
       {.rows = {.count = 1, .steps = 2}, .epochs = 2, .loader = {.drop_last = true}}},
      {"stream", "every-row", {.rows = {.count = 1, .steps = 2}, .max_steps = 4, .loader = stream}},
      {"stream-drop-last",
       "every-row",
       {.rows = {.count = 1, .steps = 2}, .max_steps = 3, .loader = {.iterable = true, .drop_last = true}}},
      {"stream-short-window",
       "short-window",
       {.rows = {.count = 4, .steps = 1}, .accumulation = 3, .max_steps = 3, .loader = stream}}};
  const Scenarios across_ranks{
      {"uneven-batches", "every-row", {.rows = equal_rows(7), .loader = {.even_batches = false}}},
      {"dispatched", "every-row", {.rows = equal_rows(8), .epochs = 2, .loader = {.dispatch = true}}},
      {"dispatched-ragged", "every-row", {.rows = ragged_rows(8), .loader = {.dispatch = true}}},
      {"split-drop-last",
       "every-row",
       {.rows = equal_rows(11), .batch = 4, .loader = {.drop_last = true, .split_batches = true}}},
      {"fewer-rows-than-ranks", "every-row", {.rows = equal_rows(1)}}};
  const Scenarios plain = remainders("batch", 4, {.epochs = 2});
  const Scenarios split = remainders("split", 4, {.batch = 4, .loader = {.split_batches = true}});
  return {
      "last_batch",
      {cases(windows, llama, {full}, {single, ddp(2)}), cases(ends, llama, {full}, {single, ddp(2)}),
       cases({windows[0]}, {"falcon-7b", "granite-20b"}, {full}, {single}),
       cases({windows[0]}, llama, {lora, prompt}, {single}),
       cases({{"short-window-classifier",
               "short-window",
               {.objective = {.head = Head::single_label}, .rows = equal_rows(10), .accumulation = 4}}},
             bert, {full}, {single}),
       cases(remainders("batch", 3, {.batch = 3, .epochs = 2}), llama, {full}, {single}),
       cases(remainders("window", 8, {.accumulation = 4, .epochs = 2}), llama, {full}, {single}),
       cases(remainders("window", 8, {.accumulation = 2}), llama, {full}, {ddp(2)}),
       cases(plain, llama, {full}, {ddp(2)}), cases(remainders("batch", 6, {}), llama, {full}, {ddp(3)}),
       cases(split, llama, {full}, {ddp(2)}),
       cases(remainders("dispatched", 4, {.loader = {.dispatch = true}}), llama, {full}, {ddp(2)}),
       cases(
           remainders("sharded-stream", 4, {.max_steps = 3, .loader = {.iterable = true, .dispatch = false}}),
           llama, {full}, {ddp(2)}),
       cases(remainders("split-stream", 4,
                        {.batch = 4, .max_steps = 3, .loader = {.iterable = true, .split_batches = true}}),
             llama, {full}, {ddp(2)}),
       cases(across_ranks, llama, {full}, {ddp(2)}), cases(in_plain_loop(plain), llama, {full}, {ddp(2)}),
       cases(in_plain_loop(split), llama, {full}, {ddp(2)}),
       cases(in_plain_loop({ends[2], across_ranks[1], across_ranks[2]}), llama, {full}, {ddp(2)})},
      {{"every-row", "Each epoch trains on every row once"},
       {"shuffling", "Shuffling follows the seed and the epoch"},
       {"short-window", "An epoch's last, smaller step is a correct step"}}};
}

}  // namespace tunefork::suites
