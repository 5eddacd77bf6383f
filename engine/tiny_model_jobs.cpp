#include "engine/tiny_model_jobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/random.h"
#include "fixtures/model_types.h"
#include "fixtures/rows.h"
#include "judge/causes/rules.h"
#include "judge/tiny_model/roles.h"
#include "reference/adapter.h"

namespace tunefork {
namespace {

// Only what the model itself depends on, so that other cases plan an equal job.
Job plain_job(const Job& job, Task task) {
  return {.task = task,
          .objective = {.head = job.objective.head,
                        .classes = job.objective.classes,
                        .load_balancing = job.objective.load_balancing},
          .rows = {.count = 1, .edge_case = job.rows.edge_case},
          .batch = 1,
          .loader = {.pad_token = job.loader.pad_token},
          .adapter = {.rank = job.adapter.rank,
                      .last_layer_only = job.adapter.last_layer_only,
                      .every_layer = job.adapter.every_layer},
          .model = {.tied = job.model.tied},
          .shape = job.shape,
          .seed = job.seed};
}

Job with_default_config(Job job) {
  job.shape.config.clear();
  return job;
}

// It starts from the files in `restore`, and writes `checkpoint` and LoRA's `seeded` weights.
Job build_job(const Job& job, const fs::path& folder) {
  Job build = plain_job(job, Task::instantiate);
  build.materials.data = make_rows(build);
  build.paths = {.checkpoint = folder / "checkpoint",
                 .seeded = folder / "adapter.safetensors",
                 .restore = folder / "source"};
  const std::string& config = job.shape.config;
  write_file(folder / "source/config.json",
             config.empty() ? nlohmann::json{{"model_type", job.shape.id}}.dump() : config);
  write_file(folder / "source/shrinking.json", shrinking_rules(job));
  write_file(folder / "source/lora_targets.json", nlohmann::json{{"usual", lora_target_patterns},
                                                                 {"every", every_layer_pattern},
                                                                 {"one", one_layer_pattern},
                                                                 {"refused", refused_layer_pattern}}
                                                      .dump());
  return build;
}

Job at_real_size(Job build) {
  build.shape.size = Size::full;
  return build;
}

// They build the model, and say whose fault it is if that goes wrong.
JobPlan building_jobs(const Job& job, const fs::path& shared) {
  JobPlan plan;
  const auto add = [&](const char* role, const Job& planned, const char* after, bool if_finished) {
    plan.push_back({role, planned, after, if_finished, true});
  };
  const Job build = build_job(job, shared / "tiny");
  add("build", build, "", true);
  if (is_listed(job)) add("real-size", at_real_size(build), "build", false);
  if (job.shape.config.empty()) return plan;

  const Job by_default = build_job(with_default_config(job), shared / "default");
  add("real-size", at_real_size(build), "build", true);
  add("default-real-size", at_real_size(by_default), "real-size", false);
  if (!has_default_as_control(job)) return plan;
  // A build can finish and still fail, with logits that are NaN.
  add("default-build", by_default, "", true);
  add("default-build-real-size", at_real_size(by_default), "default-build", false);
  return plan;
}

// Each position gets the label that it predicts.
Row with_next_labels(Row row) {
  row.labels.erase(row.labels.begin());
  row.labels.push_back(ignored_label);
  return row;
}

Job oracle_job(const Job& job, const Misreading& misreading) {
  Job oracle = plain_job(job, Task::consult);
  oracle.adapter = job.adapter;
  oracle.objective.label_smoothing = job.objective.label_smoothing;
  oracle.loader.padding =
      job.loader.padding;  // left padding hands positions over, even to a row that is alone
  oracle.model.attention = misreading.default_attention ? Attention::by_default : Attention::eager;
  if (misreading.recomputed) oracle.model.checkpointing = job.model.checkpointing;
  oracle.adapter.excludes_module = misreading.bypasses_adapter;  // each that the model never calls
  if (misreading.adapts_after_embedding)
    oracle.adapter.adapted_tables = Tables::embedding;  // apart from its module
  oracle.model.cache = misreading.cached;
  if (misreading.raw_logits) oracle.watch = Watch::logits;  // those of the head's own module
  if (job.watch == Watch::modules) oracle.watch = Watch::modules;
  const bool shifts = predicts_next_token(job.objective.head) && !misreading.labels_not_shifted;
  for (const Row& row : job.materials.data)
    oracle.materials.data.push_back(shifts ? with_next_labels(row) : row);
  for (Row& row : oracle.materials.data) {
    // The decoder's inputs are still made from the labels.
    const Tokens scored = misreading.labels_shifted_twice ? with_next_labels(row).labels : Tokens{};
    row.target.insert(row.target.end(), scored.begin(), scored.end());
  }
  if (misreading.documents_attend) oracle.sft.packing = Packing::flattened;
  oracle.paths.checkpoint = job.paths.checkpoint;
  if (uses_lora(job.adapter)) oracle.paths.seeded = job.paths.seeded;
  if (misreading.batched || misreading.documents_attend) {
    oracle.batch = job.batch;
    oracle.paths.restore = job.paths.output;  // where the job notes which rows it batched
  }
  return oracle;
}

// The right reading, and each set of the rules that could matter to the job and that change what the model
// itself is given.
std::vector<Misreading> readings_of(const Job& job) {
  std::vector<Rules> sets{{}};
  for (const Rules& suspect : suspects(job, 1)) {
    if (oracle_role(misreading_of(job, suspect)) == oracle_role({})) continue;
    for (Rules set : std::vector(sets)) {
      set.insert(*suspect.begin());
      sets.push_back(set);
    }
  }
  std::vector<Misreading> readings;
  for (const Rules& set : sets) readings.push_back(misreading_of(job, set));
  return readings;
}

}  // namespace

std::string tiny_model_key(const Job& recipe) {
  return fmt::format("{:016x}", stable_hash(to_json_text(plain_job(recipe, Task::instantiate))));
}

JobPlan with_tiny_model(const JobPlan& own, const fs::path& shared) {
  JobPlan plan = building_jobs(with_role(own, "job").job, shared);
  const Paths built = plan.front().job.paths;
  for (PlannedJob planned : own) {
    Job& job = planned.job;
    job.paths.checkpoint = built.checkpoint;
    if (uses_lora(job.adapter) && job.adapter.start == Start::seeded) job.paths.seeded = built.seeded;
    if (planned.after.empty()) planned.after = "build";
    plan.push_back(planned);
  }
  const Job job = with_role(plan, "job").job;
  if (job.model.mapping != Mapping::none)
    plan.emplace_back(PlannedJob{.role = "place", .job = job, .after = "build"}).job.task = Task::place;
  for (const Misreading& reading : readings_of(job))
    plan.push_back(
        {.role = oracle_role(reading), .job = oracle_job(job, reading), .after = "build", .on_cpu = true});
  return plan;
}

}  // namespace tunefork
