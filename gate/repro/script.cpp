#include <fmt/format.h>
#include <re2/re2.h>

#include "fixtures/rows.h"
#include "gate/repro/python.h"
#include "gate/repro/repro.h"
#include "records/places.h"
#include "records/refusal.h"
#include "records/template.h"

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
  if (job.precision == Precision::bf16 || job.precision == Precision::bf16_autocast) return 0.25;
  const bool noisy = job.optimizer.algorithm != Algorithm::sgd && job.optimizer.epsilon < 1e-5;
  // bitsandbytes' CPU kernels compute in bf16 outside training.
  return noisy || job.precision != Precision::fp32 || job.adapter.method == Method::qlora ? 0.05 : 1e-3;
}

// What a projection must compute in, or false. A 4-bit layer has a dtype of its own.
json short_dtype(const Job& job) {
  const std::string dtype = arithmetic_of(job);
  return dtype == "float32" || job.adapter.method == Method::qlora ? json(false) : json(dtype);
}

// The rows are the case's in length and labels, and drawn by the script.
json rows_of(const Job& job) {
  nlohmann::ordered_json lengths;
  for (const Row& row : make_rows(job)) lengths.push_back(row.tokens.size());
  const int batches = std::min(batches_per_epoch(job), total_steps(job) * job.accumulation);
  return {{"due", std::min(row_count(job), batches * global_batch(job))},
          {"lengths", job.rows.ragged ? python_literal(lengths)
                                      : fmt::format("[{}] * {}", lengths[0].dump(), lengths.size())}};
}

json settings_of(const Job& job) {
  const bool resumed = job.sequel == Sequel::resume || job.sequel == Sequel::resume_rows;
  std::optional<Refusal> refusal = refusal_of(job);
  if (refusal && ranks(job.layout) > 1)
    refusal->says.emplace_back("by peer");  // as the others see a rank refuse
  return {{"rows", rows_of(job)},
          {"config", python_keywords(config_arguments(job), 4)},
          {"loading", python_keywords(loading_arguments(job), 4)},
          {"adapter", python_keywords(adapter_arguments(job), 8)},
          {"training", python_keywords(training_arguments(job), 8)},
          {"loader", python_keywords(loader_arguments(job), 8)},
          {"deepspeed", python_literal(training_arguments(job).value("deepspeed", nlohmann::ordered_json()))},
          {"chat_template", read_file(resource("fixtures/chat_template.jinja"))},
          {"positions", job.padding == Side::left &&
                            (has_own_oracle(job) ? job.shape.takes_positions : job.shape.rotary_base == 0)},
          {"vocabulary", vocabulary(job)},
          {"batches", batches_per_epoch(job)},
          {"global_batch", global_batch(job)},
          {"tolerance", tolerance(job)},
          {"short_dtype", short_dtype(job)},
          {"resumed", resumed},
          {"must_recompute", job.must_recompute && job.checkpointing != Checkpointing::off},
          {"refusal", refusal ? json{{"what", refusal->what},
                                     {"says", python_literal(pattern_of(*refusal))},
                                     {"required", refusal->required}}
                              : json(false)}};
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
  const Job& job = entry.job;
  json values = job.shape.id.empty() ? json{{"refusal", false}} : settings_of(job);
  std::string verdict;
  for (const std::string& line : sighting.lines) verdict += prose(line) + "\n";
  values.update({{"job", json::parse(to_json_text(job))},
                 {"id", entry.id},
                 {"verdict", verdict},
                 {"versions", prose(sighting.versions)},
                 {"launch", prose(launch_line(job, file_name))},
                 {"variables", python_keywords(launch_variables(job), 4)},
                 {"asks_for_kernel", asks_for_sdpa_kernel(job)},
                 {"launched", is_launched(job.layout)},
                 {"fsdp", is_fsdp(job.layout)},
                 {"zero", is_zero(job.layout)}});
  std::string script = render(resource("gate/repro/templates/script.py.in"), values, Escaping::none);
  RE2::GlobalReplace(&script, "\n{4,}", "\n\n\n");
  return script;
}

}  // namespace tunefork
