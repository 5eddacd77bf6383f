#include <set>

#include "base/enums.h"
#include "fixtures/shapes.h"
#include "suites/table.h"

namespace tunefork::suites {
namespace {

constexpr const char* fused = "fused-kernels";
constexpr RowPlan completions{.steps = 1, .ragged = true, .labels = Labels::completion};

void append(Cases& table, const Cases& more) { table.insert(table.end(), more.begin(), more.end()); }

std::string name_of(Liger kernel) { return "liger-" + dashed(kernel); }

// Unequal micro-batches show a loss that is divided by the wrong count.
Job with_liger(Liger kernel, bool before_loading = false) {
  return {.rows = ragged_steps(1), .accumulation = 2, .kernels = {kernel, before_loading}};
}

Scenarios each_liger_kernel(const std::string& type) {
  Scenarios scenarios{{"liger", fused, with_liger(Liger::all)},
                      {"liger-before-loading", fused, with_liger(Liger::all, true)}};
  for (const Liger kernel : liger_kernels_of(type))
    scenarios.push_back({name_of(kernel), fused, with_liger(kernel)});
  return scenarios;
}

// With images, unless only text can be given to its tiny model.
Head head_for(const std::string& type) {
  const ModelTypes& types = known_model_types();
  const Job with_images{.objective = {.head = Head::image}, .shape = other_shape(type)};
  const bool only_text = !types.has(Head::image, type) || tiny_limits(with_images).no_image_inputs;
  return only_text && types.has(Head::causal, type) ? Head::causal : Head::image;
}

// The reference has some of the types, and for the others the model without Liger stands in.
Cases for_every_patched_type() {
  Cases table;
  std::set<std::string> done;
  for (const char* model : {"llama-3.1-8b", "mistral-7b", "qwen2.5-14b", "qwen3-4b", "gemma-2-27b",
                            "gemma-3-27b", "mixtral-8x7b", "qwen3-30b-a3b", "gpt-oss-20b", "qwen3.5-4b"}) {
    const std::string type = shape_named(model).type;
    append(table, cases(each_liger_kernel(type), {model}, {full}, {single}));
    done.insert(type);
  }
  for (const auto& [type, kernels] : known_model_types().liger_kernels) {
    if (done.contains(type)) continue;
    Scenarios scenarios = each_liger_kernel(type);
    for (Scenario& scenario : scenarios) {
      Job& job = scenario.job;
      job.objective.head = head_for(type);
      job.rows.edge_case = RowEdgeCase::ends_with_eos;
      job.batch = 1;
      if (job.kernels.liger != Liger::fused_linear_cross_entropy) job.accumulation = 1;
    }
    append(table, cases_on(scenarios, other_shape(type), full, single));
  }
  return table;
}

Cases liger_with_other_settings() {
  const auto with = [](const char* name, void (*change)(Job&)) {
    Scenario scenario{std::string("liger-") + name, fused, with_liger(Liger::all)};
    change(scenario.job);
    return scenario;
  };
  const Scenario steps = with("steps", [](Job& job) { job.rows = ragged_steps(2); });
  const Scenarios settings{
      with("bf16", [](Job& job) { job.numerics.precision = Precision::bf16_autocast; }),
      with("bf16-weights", [](Job& job) { job.numerics.precision = Precision::bf16; }),
      with("checkpointing", [](Job& job) { job.model.checkpointing = Checkpointing::by_default; }),
      // Each row then has positions of its own.
      with("packed-rows", [](Job& job) { job.rows = {.steps = 1, .edge_case = RowEdgeCase::packed}; }),
      with("sft", [](Job& job) {
        job.rows.edge_case = RowEdgeCase::ends_with_eos;
        job.driver = Driver::trl;
      })};
  Cases table = cases(settings, llama, {full}, {single});
  append(table, cases({steps}, llama, {full, lora}, {single, ddp(2), fsdp2(2), zero3(2)}));
  append(table, cases({with("saved-head", [](Job& job) { job.adapter.saved_tables = Tables::both; })}, llama,
                      {lora}, {single}));
  return table;
}

// The scenario's name ends with its trainer's.
Scenarios in_trl(const std::string& name, const KernelSettings& kernels,
                 const std::vector<Alignment>& objectives) {
  Scenarios scenarios;
  for (const Alignment objective : objectives) {
    Job job{
        .rows = completions, .accumulation = 2, .kernels = kernels, .alignment = {.objective = objective}};
    if (objective == Alignment::none) job.rows.edge_case = RowEdgeCase::ends_with_eos;
    if (objective != Alignment::none) job.rows.steps = 2;  // the model is its reference at first
    scenarios.push_back({name + "-" + (objective == Alignment::none ? "sft" : dashed(objective)), fused,
                         with_objective(job)});
  }
  return scenarios;
}

Cases fused_heads() {
  using enum Alignment;
  const Scenarios of_trl = in_trl("fused-head", {.head = FusedHead::trl}, {none, dpo, kto, grpo});
  // It refuses fp32.
  const Scenario cut{"cut-cross-entropy",
                     fused,
                     {.rows = completions,
                      .accumulation = 2,
                      .numerics = {.precision = Precision::bf16_autocast},
                      .kernels = {.head = FusedHead::cut_cross_entropy}}};
  const Models capped_too{"llama-2-7b", "gemma-2-27b"};
  Cases table = cases(of_trl, capped_too, {full}, {single});
  append(table, cases({of_trl.front()}, llama, {lora}, {single, ddp(2)}));
  append(table, cases(in_trl("liger-loss", {Liger::preference_loss}, {dpo, kto, grpo}), capped_too, {full},
                      {single}));
  append(table, cases({cut}, capped_too, {full}, {single}));
  append(table, cases({cut}, llama, {lora}, {single, ddp(2)}));
  return table;
}

// In fp32 a stand-in always runs, and holds transformers' part to the tighter tolerance.
Cases flash_attention() {
  const auto with = [](const char* name, Job job, Precision precision = Precision::fp32) {
    job.model.attention = Attention::flash;
    job.numerics.precision = precision;
    return Scenario{name, "flash-attention", job};
  };
  const Job padded{.rows = ragged_rows(3), .batch = 3};
  const Job flattened{.rows = ragged_rows(3), .batch = 3, .sft = {.packing = Packing::flattened}};
  const Job packed{.rows = {.count = 6, .ragged = true, .edge_case = RowEdgeCase::ends_with_eos},
                   .batch = 6,
                   .driver = Driver::trl,
                   .sft = {.packing = Packing::packed}};
  // Only rows without padding reach the function that takes no lengths.
  const Job equal{.rows = equal_steps(1)};
  Cases table = cases(
      {with("flash-equal-rows", equal), with("flash-padded", padded), with("flash-flattened", flattened)},
      {"llama-3.1-8b", "mistral-7b", "qwen3-4b", "gemma-2-27b", "gemma-3-27b", "falcon-7b", "granite-20b",
       "mixtral-8x7b"},
      {full}, {single});
  append(table, cases({with("flash-flattened-bf16", flattened, Precision::bf16_autocast)}, {"gpt2"}, {full},
                      {single}));
  append(
      table,
      cases(
          {with("flash-left-padded", {.rows = ragged_rows(3), .batch = 3, .loader = {.padding = Side::left}}),
           with("flash-packed-rows", {.rows = {.steps = 1, .edge_case = RowEdgeCase::packed}}),
           with("flash-sft-packing", packed), with("flash-padded-bf16", padded, Precision::bf16_autocast),
           with("flash-flattened-bf16", flattened, Precision::bf16_autocast),
           with("flash-sft-packing-bf16", packed, Precision::bf16_autocast)},
          {"llama-3.1-8b"}, {full}, {single}));
  return table;
}

// Rows of several lengths make it compile again, for any length, which takes as long as the first time.
Cases compiled() {
  const Job ragged{.rows = ragged_steps(2), .accumulation = 2, .kernels = {.compiler = Compiler::inductor}};
  const Job equal{.rows = equal_steps(2), .kernels = {.compiler = Compiler::aot_eager}};
  const Scenario captured{"compile-aot-eager", "compilation", equal};
  Cases table = cases({{"compile", "compilation", ragged}}, llama, {full, lora}, {single});
  append(table, cases({captured}, {"llama-2-7b", "gemma-2-27b", "gpt2"}, {full}, {single}));
  append(table, cases({captured}, llama, {lora}, {ddp(2)}));
  return table;
}

}  // namespace

// Replacing a model's arithmetic by a faster one changes nothing but the rounding.
Suite kernels() {
  return {
      "kernels",
      {for_every_patched_type(), liger_with_other_settings(), fused_heads(), flash_attention(), compiled()},
      {{fused, "Liger's kernels and fused losses run, and differ by rounding alone"},
       {"flash-attention", "FlashAttention is told where each row and each document ends"},
       {"compilation", "A compiled model differs by rounding alone"}}};
}

}  // namespace tunefork::suites
