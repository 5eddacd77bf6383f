// What Llama's relatives take from it.
#pragma once

#include "reference/layers.h"
#include "reference/model.h"

namespace tunefork::definitions {

void list_llama_attention(const Shape& shape, const std::string& module, ParameterList& list, bool biases);
void list_head_norms(const Shape& shape, const std::string& module, ParameterList& list);
void list_gated_mlp(const Shape& shape, const std::string& module, ParameterList& list);
Tensor swiglu(const Pass& pass, const std::string& module, const Tensor& x);
nlohmann::json llama_config(const Shape& shape, double dropout);

// Where relatives differ.
struct LlamaTraits {
  bool attention_biases = false;  // of queries, keys and values
  bool head_norms = false;        // of queries and keys
  std::string mlp_module = "mlp.";
  decltype(&list_gated_mlp) list_mlp = list_gated_mlp;
  decltype(&swiglu) mlp = swiglu;
};

Model llama_relative(const std::string& type, const std::string& layer_class, std::vector<KnownShape> shapes,
                     const LlamaTraits& traits = {});

}  // namespace tunefork::definitions
