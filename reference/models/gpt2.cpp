// GPT-2, and GPT-BigCode, which is GPT-2 with one key head and its weights stored as torch's own layers do.
#include <nlohmann/json.hpp>

#include "reference/layers.h"
#include "reference/model.h"

namespace tunefork::definitions {
namespace {

nlohmann::json gpt_config(const char* activation, const Shape& shape, double dropout) {
  return {{"n_embd", shape.hidden},
          {"n_inner", shape.mlp},
          {"n_layer", shape.layers},
          {"n_head", shape.heads},
          {"n_positions", shape.positions},
          {"multi_query", shape.kv_heads == 1},
          {"activation_function", activation},
          {"layer_norm_epsilon", shape.norm_epsilon},
          {"attn_pdrop", dropout},
          {"embd_pdrop", dropout},
          {"resid_pdrop", dropout}};
}

void list_gpt(const Shape& shape, ParameterList& list) {
  const auto projection = [&](const std::string& module, std::int64_t in, std::int64_t out) {
    model_of(shape).is_transposed ? list.transposed_linear(module, in, out)
                                  : list.linear(module, in, out, true);
  };
  list.table("transformer.wpe", shape.positions);
  for (int i = 0; i < shape.layers; ++i) {
    const std::string layer = numbered("transformer.h", i);
    list.layer_norm(layer + "ln_1");
    projection(layer + "attn.c_attn", shape.hidden, (shape.heads + 2 * shape.kv_heads) * shape.head_size);
    projection(layer + "attn.c_proj", shape.hidden, shape.hidden);
    list.layer_norm(layer + "ln_2");
    projection(layer + "mlp.c_fc", shape.hidden, shape.mlp);
    projection(layer + "mlp.c_proj", shape.mlp, shape.hidden);
  }
  list.layer_norm("transformer.ln_f");
}

Tensor gpt_attention(const Pass& pass, int layer, const std::string& module, const Tensor& x) {
  const Shape& shape = pass.job.shape;
  const Tensor fused = split_heads(pass, linear(pass, module + "c_attn", x));
  const std::vector<Tensor> parts = fused.split_with_sizes({shape.heads, shape.kv_heads, shape.kv_heads});
  return linear(pass, module + "c_proj", attend(pass, layer, parts[0], parts[1], parts[2]));
}

Tensor gpt_body(const Pass& pass, Tensor x) {
  const double rate = pass.job.model.dropout;
  x = dropout(pass, "transformer.drop", x + embed(pass, "transformer.wpe", pass.positions), rate);
  for (int i = 0; i < pass.job.shape.layers; ++i) {
    const std::string layer = numbered("transformer.h", i);
    const Tensor attended = gpt_attention(pass, i, layer + "attn.", layer_norm(pass, layer + "ln_1", x));
    x = x + dropout(pass, layer + "attn.resid_dropout", attended, rate);
    const Tensor wide = linear(pass, layer + "mlp.c_fc", layer_norm(pass, layer + "ln_2", x));
    x = x + dropout(pass, layer + "mlp.dropout", linear(pass, layer + "mlp.c_proj", gelu_tanh(wide)), rate);
  }
  return layer_norm(pass, "transformer.ln_f", x);
}

}  // namespace

Model gpt2() {
  return {.type = "gpt2",
          .layer_class = "GPT2Block",
          // clang-format off
          .shapes = {{{.id = "gpt2", .hidden = 768, .mlp = 3072, .layers = 12, .heads = 12, .kv_heads = 12,
                       .head_size = 64, .vocabulary = 50257, .positions = 1024, .tied = true}, {5, 5, 5}},
                     {{.id = "distilgpt2", .hidden = 768, .mlp = 3072, .layers = 6, .heads = 12,
                       .kv_heads = 12, .head_size = 64, .vocabulary = 50257, .positions = 1024, .tied = true,
                       .size = Size::published, .hub_id = "distilbert/distilgpt2"}}},
          // clang-format on
          .anatomy = {"transformer.wte", "transformer.h", "score", {"c_attn"}},
          .is_transposed = true,
          .config = std::bind_front(gpt_config, "gelu_new"),
          .parameters = list_gpt,
          .body = gpt_body};
}

Model gpt_bigcode() {
  Model model = gpt2();
  model.type = "gpt_bigcode";
  model.layer_class = "GPTBigCodeBlock";
  // clang-format off
  model.shapes = {{{.id = "granite-20b", .hidden = 6144, .mlp = 24576, .layers = 52, .heads = 48,
                    .kv_heads = 1, .head_size = 128, .vocabulary = 49152, .positions = 8192, .tied = true},
                   {5, 1, 7}}};
  // clang-format on
  model.is_transposed = false;
  model.config = std::bind_front(gpt_config, "gelu_pytorch_tanh");
  return model;
}

}  // namespace tunefork::definitions
