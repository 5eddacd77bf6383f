// The architectures, objectives, adapters and optimizers that the reference has. Each name here is a function
// in a file of reference/models, objectives, adapters or optimizers, and job files store it.
#pragma once

// clang-format off
#define TUNEFORK_MODELS(X) \
  X(llama) X(mistral) X(mixtral) X(qwen2) X(qwen3) X(falcon) X(falcon2) X(gpt_bigcode) X(gpt2) X(bert) \
  X(gemma2) X(gemma3) X(qwen3_moe) X(qwen3_5) X(gpt_oss)

#define TUNEFORK_OBJECTIVES(X) \
  X(causal) X(single_label) X(multi_label) X(regression) X(token) X(masked) X(seq2seq) X(image) \
  X(image_seq2seq)

// The objectives of preference tuning and reinforcement learning.
#define TUNEFORK_ALIGNMENTS(X) \
  X(dpo) X(orpo) X(kto) X(reward) X(grpo)

#define TUNEFORK_ADAPTERS(X) \
  X(full) X(lora) X(qlora) X(prompt) X(prefix) X(dora)

#define TUNEFORK_OPTIMIZERS(X) \
  X(sgd) X(adamw) X(adamw_fused) X(adafactor) X(adamw_8bit) X(paged_adamw) X(paged_adamw_8bit) \
  X(torchao_adamw_8bit) X(muon)
// clang-format on

namespace tunefork {

#define TUNEFORK_ENUMERATOR(name) name,
// `other` is any that the reference lacks. The shape's id is then its model_type.
enum class Architecture { TUNEFORK_MODELS(TUNEFORK_ENUMERATOR) other };
enum class Head { TUNEFORK_OBJECTIVES(TUNEFORK_ENUMERATOR) };
enum class Alignment { none, TUNEFORK_ALIGNMENTS(TUNEFORK_ENUMERATOR) };
enum class Method { TUNEFORK_ADAPTERS(TUNEFORK_ENUMERATOR) };
enum class Algorithm { TUNEFORK_OPTIMIZERS(TUNEFORK_ENUMERATOR) };
#undef TUNEFORK_ENUMERATOR

}  // namespace tunefork
