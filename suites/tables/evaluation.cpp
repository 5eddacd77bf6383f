#include "suites/table.h"

namespace tunefork::suites {

// Every row is scored exactly once, in order, however the rows divide among ranks.
Suite evaluation() {
  using enum Task;
  constexpr Head classes = Head::single_label;
  const Scenario in_order{
      "predict", "scored-once", {.task = predict, .objective = {.head = classes}, .rows = ragged_rows(7)}};
  const Scenarios predictions{{"predict-tokens", "scored-once", {.task = predict, .rows = equal_rows(5)}},
                              {"predict-one-row",
                               "scored-once",
                               {.task = predict, .objective = {.head = classes}, .rows = equal_rows(1)}},
                              {"predict-a-stream",
                               "scored-once",
                               {.task = predict,
                                .objective = {.head = classes},
                                .rows = equal_rows(7),
                                .loader = {.iterable = true}}}};
  const Scenarios losses{
      {"loss", "evaluation-loss", {.task = evaluate, .rows = equal_steps(2)}},
      {"loss-ragged-rows", "evaluation-loss", {.task = evaluate, .rows = ragged_steps(2)}},
      {"loss-uneven-ranks", "evaluation-loss", {.task = evaluate, .rows = {.count = 1, .steps = 1}}},
      {"loss-of-a-classifier",
       "evaluation-loss",
       {.task = evaluate, .objective = {.head = classes}, .rows = equal_steps(2)}}};
  return {
      "evaluation",
      {cases({in_order}, llama, {full}, {single, ddp(2), ddp(3), ddp(4)}),
       cases(predictions, llama, {full}, {ddp(2), ddp(3)}), cases(losses, llama, {full}, {single, ddp(2)}),
       cases({in_order, losses[0]}, llama, {lora}, {ddp(2)}),
       cases(in_plain_loop({in_order, predictions[2]}), llama, {full}, {ddp(2), ddp(3)})},
      {{"scored-once", "Evaluation scores every row once, in order"},
       {"evaluation-loss", "The evaluation loss is the mean over all labels"}}};
}

}  // namespace tunefork::suites
