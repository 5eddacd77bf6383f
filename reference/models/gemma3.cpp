// Gemma Team, "Gemma 3 Technical Report": Gemma 2 with norms on queries and keys in place of the caps. Local
// and global layers each have their own rotary frequencies.
#include <nlohmann/json.hpp>

#include "reference/adapter.h"
#include "reference/models/gemma2.h"

namespace tunefork::definitions {
namespace {

constexpr double global_slowing = 8;

// A tiny model's is not the default, so that a stack must read it.
double local_base(const Shape& shape) { return shape.size == Size::tiny ? 100 : 1e4; }

// One layer in so many is global. A model that is cut short still needs both kinds.
int global_period(const Shape& shape) { return shape.size == Size::full ? 6 : 2; }
bool is_global(const Shape& shape, int layer) { return (layer + 1) % global_period(shape) == 0; }

nlohmann::json gemma3_config(const Shape& shape, double dropout) {
  nlohmann::json config = gemma_config(shape, dropout);
  config.update({{"rope_scaling", {{"rope_type", "linear"}, {"factor", global_slowing}}},
                 {"rope_local_base_freq", local_base(shape)},
                 {"sliding_window_pattern", global_period(shape)}});
  for (int i = 0; i < shape.layers; ++i)
    config["layer_types"].push_back(is_global(shape, i) ? "full_attention" : "sliding_attention");
  return config;
}

Tensor gemma3_attention(const Pass& pass, int layer, const std::string& module, const Tensor& x) {
  const Shape& shape = pass.job.shape;
  const bool global = is_global(shape, layer);
  const Tensor frequencies = global ? rotary_frequencies(shape.rotary_base, shape.head_size) / global_slowing
                                    : rotary_frequencies(local_base(shape), shape.head_size);
  const auto heads = [&](const char* name) { return split_heads(pass, linear(pass, module + name, x)); };
  const Tensor queries = rotate(pass, offset_norm(pass, module + "q_norm", heads("q_proj")), frequencies);
  const Tensor keys = rotate(pass, offset_norm(pass, module + "k_norm", heads("k_proj")), frequencies);
  return linear(
      pass, module + "o_proj",
      attend(pass, layer, queries, keys, heads("v_proj"), global ? 0 : shape.window, by_query_scalar));
}

// The scale belongs to the token table, which a prompt's virtual tokens do not come from.
Tensor gemma3_body(const Pass& pass, const Tensor& x) {
  const std::int64_t prompt = prompt_length(pass.job.adapter);
  const Tensor tokens = x.slice(0, prompt) * std::sqrt(pass.job.shape.hidden);
  return gemma_layers(pass, at::cat({x.slice(0, 0, prompt), tokens}), gemma3_attention);
}

}  // namespace

Model gemma3() {
  // Its config demands that the heads divide the hidden size, and a rehearsal may have 4, 5 or 6.
  // clang-format off
  return {.type = "gemma3_text",
          .layer_class = "Gemma3DecoderLayer",
          .shapes = {{{.id = "gemma-3-27b", .hidden = 5376, .mlp = 21504, .layers = 62, .heads = 32,
                       .kv_heads = 16, .head_size = 128, .vocabulary = 262208, .positions = 131072, .tied = true,
                       .norm_epsilon = 1e-6, .rotary_base = 1e6, .window = 1024}, {4, 2, 6, 60}}},
          .slice_layers = 2,
          .pad_is_constant = true,
          .has_key_groups = true,
          .config = gemma3_config,
          .parameters = [](const Shape& shape, ParameterList& list) { list_gemma(shape, list, true); },
          .body = gemma3_body,
          .seeding = [](const Parameter&, Seeding usual) { return Seeding{0, usual.spread}; }};  // norms are offsets
  // clang-format on
}

}  // namespace tunefork::definitions
