// What a case's id says of its job, in the words of someone who would run one like it.
#pragma once

#include <array>
#include <string>
#include <vector>

namespace tunefork {

struct JobTraits {
  std::string model;     // "llama-2-7b"
  std::string method;    // "LoRA"
  std::string strategy;  // "DDP"
  std::string trainer;   // "SFTTrainer"
};
inline constexpr std::array all_traits{&JobTraits::trainer, &JobTraits::method, &JobTraits::strategy,
                                       &JobTraits::model};

// Those that the id does not give are empty.
JobTraits traits_of(const std::string& id);

// The `model_type` of a model that an id names: "qwen3" for "qwen3-4b", and for "qwen3".
std::string model_type_of(const std::string& model);

// The values of a trait whose defects a job with this value is likely to share, the nearest first:
// "LoRA" and "full tuning" for "QLoRA". A model is given by its type.
std::vector<std::string> plainer_than(std::string JobTraits::* trait, const std::string& value);

}  // namespace tunefork
