// What Gemma 3 takes from Gemma 2.
#pragma once

#include "reference/models/llama.h"

namespace tunefork::definitions {

nlohmann::json gemma_config(const Shape& shape, double dropout);
void list_gemma(const Shape& shape, ParameterList& list, bool head_norms);
Tensor by_query_scalar(const Pass& pass, const Tensor& products);

using GemmaAttention = Tensor (*)(const Pass&, int layer, const std::string& module, const Tensor& x);
// From scaled embeddings to the final norm's output. Each branch has a norm before it and one after it.
Tensor gemma_layers(const Pass& pass, Tensor x, GemmaAttention attention);

}  // namespace tunefork::definitions
