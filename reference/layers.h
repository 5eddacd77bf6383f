// The layers that architectures are built from. Every tensor is float64 and holds one row: [tokens, width].
#pragma once

#include <map>
#include <string>

#include "reference/checkpoint.h"

namespace tunefork {

// One row on its way through a model.
struct Pass {
  const Job& job;
  const Checkpoint& checkpoint;
  const std::map<std::string, Tensor>& trainable;
  Tensor positions;                       // [tokens]
  Tensor allowed;                         // [tokens, tokens]: whether the first may attend to the second
  std::vector<Tensor>* routes = nullptr;  // collects each router's probabilities: [tokens, experts]

  bool has(const std::string& name) const;
  // The whole tensor; for small ones.
  Tensor operator[](const std::string& name) const;
};

// Both add the module's bias and its LoRA branch, where it has them.
Tensor embed(const Pass& pass, const std::string& module, const Tensor& ids, std::int64_t ungraded_id = -1);
// `tied_to` names the module whose weight this one shares.
Tensor linear(const Pass& pass, const std::string& module, const Tensor& x, const std::string& tied_to = "");

Tensor rms_norm(const Pass& pass, const std::string& module, const Tensor& x);
Tensor layer_norm(const Pass& pass, const std::string& module, const Tensor& x);
Tensor gelu_erf(const Tensor& x);
Tensor gelu_tanh(const Tensor& x);

// [tokens, heads * head size] to [heads, tokens, head size].
Tensor split_heads(const Pass& pass, const Tensor& x);
Tensor rotate(const Pass& pass, const Tensor& heads);
// Takes split heads and returns them joined. Query heads share key heads in consecutive groups, and all
// see the layer's prefix, if there is one.
Tensor attend(const Pass& pass, int layer, const Tensor& queries, Tensor keys, Tensor values);

// Each token goes through the experts that its router finds likeliest, weighted by their share among those.
Tensor mixture(const Pass& pass, const std::string& module, const Tensor& x);
// The balancing loss over all these routes: Fedus et al., "Switch Transformers", equation 4.
Tensor imbalance(const Shape& shape, const std::vector<Tensor>& routes);
// The factor on a LoRA branch.
double lora_scale(const Adapter& adapter);

// Each architecture's body, from token embeddings to the hidden states that a head reads.
Tensor llama(const Pass& pass, Tensor x);
Tensor falcon(const Pass& pass, Tensor x);
Tensor gpt(const Pass& pass, Tensor x);
Tensor bert(const Pass& pass, Tensor x);

}  // namespace tunefork
