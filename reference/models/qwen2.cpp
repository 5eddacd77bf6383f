// Qwen2 is Llama with biases on queries, keys and values.
#include "reference/models/llama.h"

namespace tunefork::definitions {

Model qwen2() {
  // clang-format off
  return llama_relative("qwen2", "Qwen2DecoderLayer", {
      {{.id = "qwen2.5-14b", .hidden = 5120, .mlp = 13824, .layers = 48, .heads = 40, .kv_heads = 8,
        .head_size = 128, .vocabulary = 152064, .positions = 32768, .norm_epsilon = 1e-6, .rotary_base = 1e6},
       {10, 2, 4}}},
      {.attention_biases = true});
  // clang-format on
}

}  // namespace tunefork::definitions
