#include <algorithm>

#include "fixtures/shapes.h"
#include "suites/table.h"

namespace tunefork::suites {

namespace {

// Large enough to show beside the labels' loss. Three micro-batches tell a sum from a loss that is added
// twice.
constexpr double heavy_load_balancing = 0.5;

// Encoder-decoders classify at the end token. Scenarios share rows, so that they share the oracle's answers.
constexpr RowPlan ragged(int count) {
  return {.count = count, .ragged = true, .edge_case = RowEdgeCase::ends_with_eos};
}
constexpr RowPlan one_row{.count = 1, .edge_case = RowEdgeCase::ends_with_eos};

struct Trial {
  Scenario scenario;
  Method method = full;
  Layout layout;
};
using Trials = std::vector<Trial>;

// What the head and its loss could get wrong.
Trials of_head(Head head) {
  Trials trials{{{"loss", classifies_rows(head) ? "heads" : "counted-labels", {.rows = one_row, .batch = 1}}},
                {{"accumulation", "accumulation", {.rows = ragged(3), .batch = 1, .accumulation = 3}}},
                {{"right-padding", "padding", {.rows = ragged(3), .batch = 3}}},
                {{"adapter", "lora", {.rows = one_row, .batch = 1}}, lora}};
  if (head != Head::causal && head != Head::single_label) return trials;
  trials.push_back(
      {{"left-padding", "padding", {.rows = ragged(3), .batch = 3, .loader = {.padding = Side::left}}}});
  trials.push_back(
      {{"split", "placement", {.rows = one_row, .batch = 1, .model = {.mapping = Mapping::automatic}}},
       full,
       split(2)});
  return trials;
}

// What must leave any model's training as it is.
Trials of_body() {
  using enum Checkpointing;
  const Scenario ranks{"ranks", "data-parallel", {.rows = ragged(2), .batch = 1}};
  return {{{"reentrant-checkpointing",
            "recomputation",
            {.rows = one_row, .batch = 1, .model = {.checkpointing = reentrant}}}},
          {{"non-reentrant-checkpointing",
            "recomputation",
            {.rows = one_row, .batch = 1, .model = {.checkpointing = non_reentrant}}}},
          {{"weight-decay", "adamw", {.rows = one_row, .batch = 1, .optimizer = {.weight_decay = 0.3}}}},
          {{"resume",
            "resume-state",
            {.rows = ragged(2),
             .batch = 1,
             .optimizer = sensitive_adamw,
             .follow_up = FollowUp::resume,
             .save_step = 1}}},
          {ranks, full, ddp(2)},
          {{"sharding", "sharding", ranks.job}, full, fsdp2(2)},
          {{"one-layer", "lora", {.rows = one_row, .batch = 1, .adapter = {.last_layer_only = true}}}, lora},
          // Untied, since LoRA on one user of a shared weight cannot be merged into it.
          {{"every-layer",
            "merging",
            {.rows = one_row,
             .batch = 1,
             .adapter = {.every_layer = true},
             .model = {.tied = false},
             .follow_up = FollowUp::merge}},
           lora}};
}

Trials of_decoder() {
  const SftSettings flattened{.packing = Packing::flattened};
  return {{{"cache", "cache", {.rows = one_row, .batch = 1, .model = {.cache = true}}}},
          {{"packing", "packing", {.rows = ragged(3), .batch = 3, .sft = flattened}}},
          {{"sft", "counted-labels", {.rows = one_row, .batch = 1, .driver = Driver::trl}}},
          {{"sft-packing",
            "packing",
            {.rows = ragged(3), .batch = 3, .driver = Driver::trl, .sft = {.packing = Packing::packed}}}}};
}

// Heads that sit on one body would repeat its trials.
bool has_own_body(const ModelTypes& types, Head head, const std::string& type) {
  if (head == Head::causal || head == Head::seq2seq || takes_images(head)) return true;
  for (const Head other : {Head::causal, Head::seq2seq, Head::masked, Head::single_label}) {
    if (other == head) break;
    if (types.has(other, type)) return false;
  }
  return true;
}

Cases for_head(const Shape& shape, Head head, bool with_body) {
  Cases table;
  for (const Trials& trials :
       {of_head(head), with_body ? of_body() : Trials{}, head == Head::causal ? of_decoder() : Trials{}}) {
    for (auto [scenario, method, layout] : trials) {
      scenario.name = prefix_of(head) + "-" + scenario.name;
      scenario.job.objective.head = head;
      table.push_back(cases_on({scenario}, shape, method, layout).front());
    }
  }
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

Cases cases_for(const ModelTypes& types, const std::string& config = "") {
  Cases table;
  const auto add = [&](const Cases& more) { table.insert(table.end(), more.begin(), more.end()); };
  for (const auto& [head, of_head] : types.by_head) {
    for (const std::string& type : of_head)
      add(for_head(other_shape(type, config), head, has_own_body(types, head, type)));
  }
  // The second oracle has the load-balancing loss of one row at a time.
  for (const std::string& type : types.balanced) add(for_routers(other_shape(type, config), 1));
  return table;
}

}  // namespace

Cases architecture_cases(const ModelTypes& types, const std::string& config) {
  Cases table = cases_for(types, config);
  for (Case& entry : table) entry.id.insert(0, "architectures/");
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
           for_routers(shape_named(mixtral[0]), 2), cases_for(known_model_types())},
          {{"cache", "The cache of keys and values changes no gradient"}}};
}

}  // namespace tunefork::suites
