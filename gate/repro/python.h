// A Job's settings as Python source.
#pragma once

#include <nlohmann/json.hpp>

#include "records/job.h"

namespace tunefork {

std::string python_literal(const nlohmann::ordered_json& value);

// Keyword arguments, filled into lines that start at column `indent` and end with a comma.
std::string python_keywords(const nlohmann::ordered_json& arguments, int indent);

// The keyword arguments of AutoConfig.for_model, from_pretrained, the adapter's config, TrainingArguments,
// and DataLoaderConfiguration. What a job does not need is left at the stack's default.
nlohmann::ordered_json config_arguments(const Job& job);
nlohmann::ordered_json loading_arguments(const Job& job);
nlohmann::ordered_json adapter_arguments(const Job& job);
nlohmann::ordered_json training_arguments(const Job& job);
nlohmann::ordered_json loader_arguments(const Job& job);

// What `accelerate launch` would put into the environment, where older releases look for it.
nlohmann::ordered_json launch_variables(const Job& job);

}  // namespace tunefork
