#include <fmt/ranges.h>
#include <re2/re2.h>

#include "base/places.h"
#include "base/template.h"
#include "fixtures/config.h"
#include "fixtures/materials.h"
#include "gate/repro/python.h"
#include "gate/repro/repro.h"
#include "judge/checks/deepspeed_rate.h"
#include "judge/checks/launches.h"
#include "records/refusal.h"
#include "reference/adapter.h"
#include "reference/alignment.h"
#include "reference/descent.h"
#include "reference/objective.h"
#include "reference/optimizer.h"
#include "runners/calls/calls_of.h"

namespace tunefork {
namespace {

using nlohmann::json;

// A line of the docstring, which a stack's error message must not be able to end.
std::string prose(std::string text) {
  RE2::GlobalReplace(&text, R"(\\)", "/");
  RE2::GlobalReplace(&text, "\"\"\"", "'''");
  RE2::GlobalReplace(&text, R"((.{80,}?) )", "\\1\n");
  return text;
}

// How far a sound stack's whole update may be from plain torch's. Adam with a small epsilon turns the
// rounding of a gradient that is zero into a full step.
double tolerance(const Job& job) {
  if (job.numerics.precision == Precision::bf16 || job.numerics.precision == Precision::bf16_autocast)
    return 0.25;
  if (optimizer_of(job.optimizer).rounding != Rounding::none) return 0.1;
  const bool noisy = optimizer_of(job.optimizer).has_moments && job.optimizer.epsilon < 1e-5;
  // bitsandbytes' CPU kernels compute in bf16 outside training.
  return noisy || job.numerics.precision != Precision::fp32 || job.adapter.method == Method::qlora ? 0.05
                                                                                                   : 1e-3;
}

// What a projection must compute in, or false. A 4-bit layer has a dtype of its own.
json half_dtype(const Job& job) {
  const std::string dtype = arithmetic_of(job);
  return dtype == "float32" || job.adapter.method == Method::qlora ? json(false) : json(dtype);
}

// For a model with random weights, which the script makes itself.
Expression config_of(const Job& job) {
  const OrderedJson config = OrderedJson::parse(model_config(job));
  Keywords arguments;
  for (const auto& [key, value] : config.items()) arguments.set_if(key != "model_type", key, value);
  const bool tiny = job.shape.size == Size::tiny;
  // Weights large enough for every token to matter.
  arguments.set_if(!has_own_oracle(job), "initializer_range", tiny ? 0.2 : 0.02);
  // In wide heads those would turn the softmax into a choice that rounding tips over.
  arguments.set_if(tiny && (job.rows.longest > 0 || job.model.attention == Attention::flash),
                   "initializer_range", 0.08);
  if (const auto loading = objective_of(job).loading) arguments.update(loading(job));
  return call("transformers.AutoConfig.for_model", {config.at("model_type")}, arguments);
}

// The same model and adapter, loaded in the plainest way.
Job plain_copy(Job job) {
  job.driver = Driver::trainer;
  job.numerics = {};
  if (job.layout.division != Division{}) job.layout = {};
  job.adapter.dropout = 0;
  job.alignment = {};
  job.kernels = {};
  if (optimizer_of(job.optimizer).rounding == Rounding::state_in_8_bits)
    job.optimizer.algorithm = Algorithm::adamw;
  job.model = {.attention = Attention::eager, .added_tokens = job.model.added_tokens};
  return job;
}

// What the stack has said of a model that only it knows.
std::string facts_of(const Job& job) {
  if (!has_own_oracle(job)) return "";
  std::string lines;
  if (job.loader.padding == Side::left)
    lines += python_statement("takes_positions", job.shape.takes_positions);
  if (takes_images(job.objective.head))
    lines += python_statement("image_inputs", OrderedJson::parse(job.shape.image_inputs));
  if (!uses_lora(job.adapter)) return lines;
  std::vector<std::string> modules;
  std::vector<std::string> experts;
  for (const std::string& target : job.adapter.targets)
    (std::ranges::count(job.shape.parameters, target, &Parameter::name) > 0 ? experts : modules)
        .push_back(target);
  lines += python_statement("lora_targets", modules);
  if (job.adapter.every_layer) lines += python_statement("expert_weights", experts);
  return is_new_head(job.objective.head) ? lines + python_statement("head_modules", job.adapter.also_train)
                                         : lines;
}

// The job's own calls, and those of the copy that says what to expect.
json printed_calls(const Job& job, const Calls& calls) {
  using enum Stage;
  Job copy = plain_copy(job);
  const Calls plain = calls_of(copy);
  copy.task = Task::reload;
  const Calls reloading = calls_of(copy);
  return {{"facts", facts_of(job)},
          {"data", python_statements(calls, {data})},
          {"config", python_statement("model_config", config_of(job))},
          {"model", python_statements(calls, {setup, model, adapter}, 4)},
          {"trainer", python_statements(calls, {trainer}, 4)},
          {"kernel", python_statements(calls, {kernel}, 4)},
          {"run", python_statements(calls, {run}, job.task == Task::train ? 4 : 0)},
          {"save", python_statements(calls, {save}, 4)},
          {"plain", python_statements(plain, {model, adapter})},
          {"optimizer", python_statement("optimizer", plain_optimizer(copy, named("groups")))},
          {"reload", python_statements(reloading, {model, adapter})},
          {"merge", python_statements(reloading, {merge})}};
}

// How many micro-batches a rank sees in each step. An epoch's last step takes what is left of them.
std::vector<int> batches_by_step(const Job& job) {
  const int replicas = job.layout.strategy == Strategy::data_parallel ? job.layout.devices : 1;
  std::vector<int> counts(total_steps(job));
  for (int step = 0; step < std::ssize(counts); ++step) {
    const int left = batches_per_epoch(job) - step % steps_per_epoch(job) * job.accumulation;
    counts[step] = std::min(job.accumulation, left) * replicas;
  }
  return counts;
}

// Of the first parameter group.
std::vector<double> rates_by_step(const Job& job) {
  std::vector<double> rates(total_steps(job));
  for (int step = 0; step < std::ssize(rates); ++step)
    rates[step] = job.sharding.own_schedule ? deepspeed_rate(job, step) : scheduled_rate(job, step);
  return rates;
}

json kernels_due_in(const Job& job) {
  json all = json::array();
  for (const KernelSigns& kernel : kernels_due(job))
    all.push_back({{"name", kernel.name}, {"node", kernel.node ? kernel.node : ""}});
  return all;
}

json expectations_of(const Job& job) {
  std::optional<Refusal> refusal = refusal_of(job);
  if (refusal && ranks(job.layout) > 1)
    refusal->says.emplace_back("by peer");  // as the others see a rank refuse
  const int batches = std::min(batches_per_epoch(job), total_steps(job) * job.accumulation);
  return {{"rows_due", std::min(row_count(job), batches * global_batch(job))},
          {"batches_by_step", fmt::format("[{}]", fmt::join(batches_by_step(job), ", "))},
          {"steps_per_epoch", steps_per_epoch(job)},
          {"global_batch", global_batch(job)},
          {"prompt_length", prompt_length(job.adapter)},
          {"plain_loss", objective_of(job).plain_loss},
          {"tolerance", tolerance(job)},
          {"half_dtype", half_dtype(job)},
          {"resumed", resumes(job)},
          {"checks_evaluation", job.evaluation_step > 0 && job.driver != Driver::accelerate &&
                                    job.objective.load_balancing == 0 && !resumes(job)},
          {"rates", fmt::format("[{}]", fmt::join(rates_by_step(job), ", "))},
          {"classifies_rows", classifies_rows(job.objective.head)},
          {"has_decoder", has_encoder_and_decoder(job.objective.head)},
          {"takes_images", takes_images(job.objective.head)},
          {"shifts_labels", predicts_next_token(job.objective.head)},
          {"decays_all", job.sharding.own_optimizer || builds_optimizer(job)},
          {"aligning", is_aligning(job)},
          {"grpo", is_grpo(job)},
          {"has_reference_model", has_reference_model(job.alignment)},
          {"has_mismatched_rows", has_mismatched_rows(job.alignment)},
          {"given_head_factor", given_head_factor},
          {"generation_steps", generation_steps(job)},
          {"reward_weights", reward_weights(job.alignment.grpo)},
          {"first_layer", first_layer_of(job)},
          {"kernels_due", kernels_due_in(job)},
          {"must_recompute", job.model.must_recompute && job.model.checkpointing != Checkpointing::off},
          {"refusal", refusal ? json{{"what", refusal->what},
                                     {"says", python_source(pattern_of(*refusal))},
                                     {"required", refusal->required}}
                              : json(false)}};
}

// Those of the calls, and what a worker has for the same devices.
std::string variables_of(const Job& job, const Calls& calls) {
  Keywords variables;
  variables.set_if(job.devices == Devices::cpu, "CUDA_VISIBLE_DEVICES", "");
  variables.set_if(job.devices == Devices::cpu && is_zero(job.layout), "DS_ACCELERATOR", "cpu");
  variables.set_if(job.devices != Devices::cpu && !job.shape.id.empty(), "USE_HUB_KERNELS", "NO");
  for (const auto& [name, value] : calls.variables().items()) variables.set(name, value);
  return variables.tree().empty() ? "" : python_statement("", call("os.environ.update", {}, variables));
}

json values_for(Job job, const Sighting& sighting) {
  const bool has_model = !job.shape.id.empty();
  // Dropout draws from the generator that may shuffle the rows, and plain torch cannot draw its masks.
  const bool needs_masks = has_dropout(job) && !resumes(job);
  const bool only_rows = needs_masks && sighting.has_wrong_rows;
  const bool without_dropout = needs_masks && !only_rows;
  if (without_dropout) job.model.dropout = job.adapter.dropout = 0;
  if (has_model) job = with_rows(job);
  if (resumes(job)) job.paths.restore = "restore";  // the script passes None the first time
  const Calls calls = calls_of(job);
  json values = has_model ? expectations_of(job) : json::object();
  if (has_model) values["calls"] = printed_calls(job, calls);
  values["calls"]["devices"] = python_statements(calls, {Stage::devices});
  values.update({{"job", json::parse(to_json_text(job))},
                 {"variables", variables_of(job, calls)},
                 {"special_words",
                  fmt::format(R"("{}", "{}", "{}")", word_for(job, 0), word_for(job, 1), word_for(job, 2))},
                 {"chat_template", chat_template(job)},
                 {"asks_for_kernel", asks_for_sdpa_kernel(job)},
                 {"without_dropout", without_dropout},
                 {"only_rows", only_rows},
                 {"launched", is_launched(job.layout)},
                 {"sharers", mesh_of(job.layout).sharers},
                 {"fsdp", is_fsdp(job.layout)},
                 {"zero", is_zero(job.layout)}});
  return values;
}

}  // namespace

std::string launch_line(const Job& job, const std::string& file_name) {
  if (is_launched(job.layout))
    return fmt::format("torchrun --nproc-per-node {} {}", ranks(job.layout), file_name);
  if (job.devices == Devices::cpu) return "python " + file_name;
  std::string devices = "0";
  for (int device = 1; device < job.layout.devices; ++device) devices += fmt::format(",{}", device);
  return fmt::format("CUDA_VISIBLE_DEVICES={} python {}", devices, file_name);
}

std::string reproducer(const Case& entry, const Sighting& sighting, const std::string& file_name) {
  const fs::path file = resource("gate/repro/templates/script.py.in");
  json values = values_for(entry.job, sighting);
  for (const char* later :
       {"id", "verdict", "versions", "launch", "standard_imports", "library_imports", "definitions"})
    values[later] = "";
  const Prelude prelude = prelude_for(render(file, values, Escaping::none));

  std::string verdict;
  for (const std::string& line : sighting.lines) verdict += prose(line) + "\n";
  values.update({{"id", entry.id},
                 {"verdict", verdict},
                 {"versions", prose(sighting.versions)},
                 {"launch", prose(launch_line(entry.job, file_name))},
                 {"standard_imports", prelude.standard_imports},
                 {"library_imports", prelude.library_imports},
                 {"definitions", prelude.definitions}});
  std::string script = render(file, values, Escaping::none);
  RE2::GlobalReplace(&script, "\n{4,}", "\n\n\n");
  return script;
}

}  // namespace tunefork
