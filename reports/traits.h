// What a case's id says of its job, in the words of someone who would run one like it.
#pragma once

#include <array>
#include <string>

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

}  // namespace tunefork
