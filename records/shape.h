// The dimensions and traits of one model.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "records/seams.h"

namespace tunefork {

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

  bool operator==(const RotaryScaling&) const = default;
};

enum class Role {
  embedding,
  linear,             // [out, in]
  transposed_linear,  // [in, out], as GPT-2 stores it
  norm,
  bias,
  zero,  // seeded small, where the library would start it at zero
  other,
  experts,             // one matrix each: [experts, out, in]
  transposed_experts,  // [experts, in, out]
};

struct Parameter {
  std::string name;
  std::vector<std::int64_t> shape;
  Role role = Role::linear;
  bool trainable = false;

  bool operator==(const Parameter&) const = default;
};

std::int64_t elements(const Parameter& parameter);
std::int64_t elements(const std::vector<Parameter>& parameters);

struct Shape {
  std::string id;  // as in a case id: "falcon-7b@slice"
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
  int experts = 0;
  int chosen_experts = 0;  // for each token
  Architecture architecture = Architecture::llama;
  std::string type;  // config.json's model_type

  // Of an `other` architecture. The config.json is at first a user's or empty, and then the tiny model's.
  std::string config;
  std::vector<Parameter> parameters;
  bool takes_positions = false;
  std::string image_inputs;  // how an image enters it, as JSON for the drivers' WithImages

  bool operator==(const Shape&) const = default;
};

}  // namespace tunefork
