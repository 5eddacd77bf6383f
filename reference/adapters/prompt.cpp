// Lester et al., "The Power of Scale for Parameter-Efficient Prompt Tuning".
#include <fmt/ranges.h>

#include "reference/adapter.h"
#include "reference/layers.h"

namespace tunefork::definitions {
namespace {

constexpr const char* prompt_table = "prompt_encoder.embedding.weight";

Keywords prompt_config(const Job& job) {
  Keywords config{{"num_virtual_tokens", job.adapter.virtual_tokens}};
  if (job.adapter.start == Start::from_text) {
    config.update(
        {{"prompt_tuning_init", "TEXT"},
         {"prompt_tuning_init_text", fmt::format("t{}", fmt::join(job.materials.prompt_text, " t"))},
         {"tokenizer_name_or_path", named("tokenizer_folder")}});
  }
  return config;
}

std::vector<Parameter> prompt_parameters(const Job& job) {
  return {{prompt_table, {job.adapter.virtual_tokens, job.shape.hidden}, Role::embedding}};
}

}  // namespace

Adapter prompt() {
  return {.title = "a prompt",
          .config_class = "PromptTuningConfig",
          .config = prompt_config,
          .parameters = prompt_parameters,
          .prompt = [](const Pass& pass) { return pass[prompt_table]; }};
}

}  // namespace tunefork::definitions
