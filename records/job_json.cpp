#include "records/settings.h"

namespace tunefork {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RotaryScaling, factor, low, high, original_positions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Shape, id, architecture, type, hidden, mlp, layers, heads,
                                                kv_heads, head_size, vocabulary, positions, tied,
                                                norm_epsilon, rotary_base, rotary_scaling, window, size,
                                                hub_id, experts, chosen_experts, config, takes_positions,
                                                image_inputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Row, tokens, labels, target, positions, rejected)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CopyFault, source, target, corruption)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Paths, checkpoint, seeded, tokenizer, output, restore)

namespace {

std::vector<JobField> stored_fields() {
  std::vector<JobField> fields{stored_as("task", TUNEFORK_MEMBER(task)),
                               stored_as("collective", TUNEFORK_MEMBER(collective)),
                               stored_as("must_recompute", TUNEFORK_MEMBER(model.must_recompute)),
                               stored_as("shape", TUNEFORK_MEMBER(shape)),
                               stored_as("seed", TUNEFORK_MEMBER(seed)),
                               stored_as("devices", TUNEFORK_MEMBER(devices)),
                               stored_as("sharing", TUNEFORK_MEMBER(sharing)),
                               stored_as("fault", TUNEFORK_MEMBER(fault)),
                               stored_as("data", TUNEFORK_MEMBER(materials.data)),
                               stored_as("evaluation_data", TUNEFORK_MEMBER(materials.evaluation_data)),
                               stored_as("prompt_text", TUNEFORK_MEMBER(materials.prompt_text)),
                               stored_as("device_map", TUNEFORK_MEMBER(materials.device_map)),
                               stored_as("paths", TUNEFORK_MEMBER(paths))};
  for (const JobSetting& setting : job_settings()) fields.push_back(setting.field);
  return fields;
}

const std::vector<JobField>& job_fields() {
  static const std::vector<JobField> fields = stored_fields();
  return fields;
}

}  // namespace

std::string to_json_text(const Job& job) {
  // All but the schema are derived, so that a driver has nothing to work out.
  nlohmann::json written{{"schema", 1},
                         {"ranks", ranks(job.layout)},
                         {"pad_id", pad_id(job)},
                         {"total_steps", total_steps(job)}};
  for (const JobField& field : job_fields()) written[field.key] = field.get(job);
  return written.dump();
}

Job parse_job(const std::string& text) try {
  const nlohmann::json written = nlohmann::json::parse(text);
  if (!written.is_object()) throw BadInput("it is no job: it is not a JSON object");
  Job job;
  for (const JobField& field : job_fields()) {
    if (written.contains(field.key)) field.set(job, written.at(field.key));
  }
  // Release 0.1.0 stored no type.
  Shape& shape = job.shape;
  if (shape.type.empty() && !shape.id.empty()) {
    const Architecture named =
        shape.architecture == Architecture::falcon2 ? Architecture::falcon : shape.architecture;
    shape.type = named == Architecture::other ? shape.id : stored_name(named);
  }
  return job;
} catch (const nlohmann::json::exception& error) {
  throw BadInput(std::string("it is no job: ") + error.what());
}

}  // namespace tunefork
