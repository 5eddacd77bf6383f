// Qwen3 is Llama with a norm on each head's queries and keys.
#include "reference/models/llama.h"

namespace tunefork::definitions {

Model qwen3() {
  // clang-format off
  return llama_relative("qwen3", "Qwen3DecoderLayer", {
      {{.id = "qwen3-4b", .hidden = 2560, .mlp = 9728, .layers = 36, .heads = 32, .kv_heads = 8,
        .head_size = 128, .vocabulary = 151936, .positions = 40960, .tied = true, .norm_epsilon = 1e-6,
        .rotary_base = 1e6}, {4, 2, 6}}},
      {.head_norms = true});
  // clang-format on
}

}  // namespace tunefork::definitions
