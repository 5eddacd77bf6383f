#include <algorithm>

#include "fixtures/shapes.h"
#include "suites/table.h"

namespace tunefork::suites {

namespace {

// Large enough to show beside the labels' loss. Three micro-batches tell a sum from a loss that is added
// twice.
constexpr double heavy_load_balancing = 0.5;

Cases for_head(const Shape& shape, Head head) {
  const std::string prefix = head == Head::causal ? "causal-" : "classifier-";
  // Encoder-decoders classify at the end token. Scenarios share rows, so that they share the oracle's
  // answers.
  const RowPlan one{.count = 1, .edge_case = RowEdgeCase::ends_with_eos};
  const RowPlan ragged{.count = 3, .ragged = true, .edge_case = RowEdgeCase::ends_with_eos};
  const Job row{.objective = {.head = head}, .rows = one, .batch = 1};
  Job split_row = row;
  split_row.model.mapping = Mapping::automatic;
  Cases table = cases_on(
      {{prefix + "loss", head == Head::causal ? "counted-labels" : "heads", row},
       {prefix + "accumulation",
        "accumulation",
        {.objective = {.head = head}, .rows = ragged, .batch = 1, .accumulation = 3}},
       {prefix + "right-padding", "padding", {.objective = {.head = head}, .rows = ragged, .batch = 3}},
       {prefix + "left-padding",
        "padding",
        {.objective = {.head = head}, .rows = ragged, .batch = 3, .loader = {.padding = Side::left}}}},
      shape, full, single);
  table.push_back(cases_on({{prefix + "adapter", "lora", row}}, shape, lora, single).front());
  table.push_back(cases_on({{prefix + "split", "placement", split_row}}, shape, full, split(2)).front());
  return table;
}

Cases for_routers(const Shape& shape, int batch) {
  const Scenario alone{
      "balance", "balance", {.objective = {.load_balancing = heavy_load_balancing}, .batch = batch}};
  const Scenario accumulated{
      "balance-accumulation",
      "balance",
      {.objective = {.load_balancing = heavy_load_balancing}, .batch = batch, .accumulation = 3}};
  Cases table = cases_on({alone, accumulated}, shape, full, single);
  table.push_back(cases_on({alone}, shape, full, ddp(3)).front());
  return table;
}

}  // namespace

Cases cases_for(const ModelTypes& types, const std::string& config) {
  Cases table;
  const auto add = [&](const Cases& more) { table.insert(table.end(), more.begin(), more.end()); };
  for (const std::string& type : types.causal) add(for_head(other_shape(type, config), Head::causal));
  for (const std::string& type : types.classifiers)
    add(for_head(other_shape(type, config), Head::single_label));
  // The second oracle has the load-balancing loss of one row at a time.
  for (const std::string& type : types.balanced) add(for_routers(other_shape(type, config), 1));
  return table;
}

// Every architecture trains as its own model says it should, and Mixtral as the reference says.
Suite architectures() {
  const Models mixtral{"mixtral-8x7b"};
  const Scenarios definition{
      {"architecture", "architecture", {.watch = Watch::logits}},
      {"balance-padding",
       "balance",
       {.objective = {.load_balancing = heavy_load_balancing}, .rows = ragged_rows(2)}}};
  return {"architectures",
          {cases(definition, mixtral, {full}, {single}), cases({definition[0]}, mixtral, {lora}, {single}),
           for_routers(shape_named(mixtral[0]), 2), cases_for(known_model_types())}};
}

}  // namespace tunefork::suites
