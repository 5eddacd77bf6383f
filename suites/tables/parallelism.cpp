#include "fixtures/shapes.h"
#include "suites/table.h"

namespace tunefork::suites {
namespace {

const Layout tp2 = divided({.tensors = 2});
const Layout tp2_fsdp2 = divided({.tensors = 2, .shards = 2});
const Layout ep2 = divided({.experts = 2});
const Layout ep2_fsdp2 = divided({.experts = 2, .shards = 2});
const Layout tp2_ep2 = divided({.tensors = 2, .experts = 2});
const Layout cp2 = context_parallel(2);
const Layout cp2_fsdp2 = context_parallel(2, 2);
const Layout sp2 = ulysses(2);
const Layout sp2_zero2 = ulysses(2, Strategy::zero2, 2);
const Layout hsdp2x2 = divided({.shards = 2, .replicas = 2});

const char* requirement_of(const Layout& layout) {
  if (layout.division.context > 1) return "context-parallel";
  if (layout.division.experts > 1) return "expert-parallel";
  return layout.division.tensors > 1 ? "tensor-parallel" : "sharding";
}

// Its ids have the model's type.
Cases on(const Scenarios& scenarios, const Shape& shape, Method method, const Layouts& layouts) {
  Cases table;
  for (const Layout& layout : layouts) {
    for (Case entry : cases_on(scenarios, shape, method, layout)) {
      entry.id.replace(entry.id.find('/') + 1, shape.id.size(), shape.type);
      entry.requirement = requirement_of(layout);
      table.push_back(entry);
    }
  }
  return table;
}

// Only the first step is held to the stack's own model.
Cases for_every_plan() {
  const RowPlan rows{.steps = 1, .ragged = true, .edge_case = RowEdgeCase::ends_with_eos};
  const Scenarios both{{"accumulation", "", {.rows = rows, .batch = 1, .accumulation = 3}},
                       {"clipping", "", {.rows = rows, .batch = 1, .optimizer = clipping_sgd}}};
  const Scenarios through_sft{
      {"sft", "", {.rows = rows, .batch = 1, .accumulation = 3, .driver = Driver::trl}}};
  Cases table;
  const auto add = [&](const Cases& more) { table.insert(table.end(), more.begin(), more.end()); };
  for (const std::string& type : known_model_types().with_tensor_plan)
    add(on(both, other_shape(type), full, {tp2}));
  for (const std::string& type : known_model_types().with_expert_plan)
    add(on(both, other_shape(type), full, {ep2}));
  add(on(through_sft, other_shape("llama"), full, {tp2, tp2_fsdp2, hsdp2x2, cp2}));
  add(on(through_sft, other_shape("qwen3_moe"), full, {ep2, ep2_fsdp2}));
  return table;
}

}  // namespace

// Splitting layers, rows and experts over ranks changes nothing.
Suite parallelism() {
  const Scenarios training{
      {"steps", "", {.rows = ragged_steps(2), .accumulation = 2, .optimizer = sensitive_adamw}},
      {"clipped-steps", "", {.rows = ragged_steps(2), .optimizer = clipping_sgd, .watch = Watch::logs}}};
  const Scenarios keeping{{"reload", "", {.rows = ragged_steps(1), .follow_up = FollowUp::reload}},
                          {"resume",
                           "",
                           {.rows = ragged_steps(2),
                            .optimizer = sensitive_adamw,
                            .follow_up = FollowUp::resume,
                            .save_step = 1}}};
  // Its ranks take turns with each other's micro-batches, so there is an even number of those.
  const Scenarios by_ulysses{training[0],
                             training[1],
                             {"sft",
                              "",
                              {.rows = {.steps = 2, .ragged = true, .edge_case = RowEdgeCase::ends_with_eos},
                               .driver = Driver::trl}},
                             {"equal-rows", "", {.rows = equal_steps(2), .accumulation = 2}}};
  const Layouts dense{tp2, tp2_fsdp2, hsdp2x2, cp2, cp2_fsdp2};
  const Layouts with_experts{ep2, ep2_fsdp2, tp2_ep2};
  const Shape llama_2 = shape_named("llama-2-7b");
  const Shape qwen3_moe = shape_named("qwen3-30b-a3b");
  return {"parallelism",
          {on(training, llama_2, full, dense), on(keeping, llama_2, full, dense),
           on(training, llama_2, lora, dense), on(keeping, llama_2, lora, {tp2}),
           on(training, shape_named("qwen3-4b"), full, {tp2, cp2}),
           on(training, shape_named("mistral-7b"), full, {tp2, cp2}),
           on({{"plain", "", {.rows = ragged_steps(1)}}}, shape_named("qwen3-4b"), full, {tp2}),
           on(training, qwen3_moe, full, with_experts), on(keeping, qwen3_moe, full, {ep2, ep2_fsdp2}),
           on(training, qwen3_moe, lora, {ep2}), on(by_ulysses, llama_2, full, {sp2, sp2_zero2}),
           on(by_ulysses, llama_2, lora, {sp2}), for_every_plan()},
          {{"tensor-parallel", "Splitting each layer over GPUs changes nothing"},
           {"context-parallel", "Splitting each row over GPUs changes nothing"},
           {"expert-parallel", "Dividing the experts among GPUs changes nothing"}}};
}

}  // namespace tunefork::suites
