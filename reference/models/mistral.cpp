// Mistral is Llama with a sliding window.
#include "reference/models/llama.h"

namespace tunefork::definitions {

Model mistral() {
  // clang-format off
  return llama_relative("mistral", "MistralDecoderLayer", {
      {{.id = "mistral-7b", .hidden = 4096, .mlp = 14336, .layers = 32, .heads = 32, .kv_heads = 8,
        .head_size = 128, .vocabulary = 32000, .positions = 32768, .rotary_base = 1e4, .window = 4096},
       {4, 2, 6}}});
  // clang-format on
}

}  // namespace tunefork::definitions
