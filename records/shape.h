// The dimensions and traits of one model.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tunefork {

enum class Architecture { llama, mistral, qwen2, qwen3, falcon, falcon2, gpt_bigcode, gpt2, bert };

enum class Size {
  tiny,       // the architecture's traits in a few thousand parameters
  slice,      // the real width, heads and vocabulary in one layer
  full,       // the real dimensions, with seeded weights
  published,  // the real dimensions and weights
};

// Llama 3's slowing of the rotary frequencies whose wavelength exceeds the original context.
struct RotaryScaling {
  double factor = 8;
  double low = 1;
  double high = 4;
  int original_positions = 8192;
};

struct Shape {
  std::string id;  // as in a case id: "falcon-7b@slice"
  Architecture architecture = Architecture::llama;
  std::int64_t hidden = 0;
  std::int64_t mlp = 0;
  int layers = 0;
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;
  std::int64_t head_size = 0;
  int vocabulary = 0;
  int positions = 0;
  bool tied = false;
  double norm_epsilon = 1e-5;
  double rotary_base = 0;  // 0 where positions are learned
  std::optional<RotaryScaling> rotary_scaling;
  int window = 0;  // of sliding attention; 0 is none
  Size size = Size::full;
  std::string hub_id;  // published weights only
};

}  // namespace tunefork
