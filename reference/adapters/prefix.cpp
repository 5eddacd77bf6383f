// Li and Liang, "Prefix-Tuning", without the network that makes the prefix.
#include "reference/adapter.h"
#include "reference/layers.h"

namespace tunefork::definitions {
namespace {

constexpr const char* prefix_table = "prompt_encoder.embedding.weight";

std::vector<Parameter> prefix_parameters(const Job& job) {
  const Shape& shape = job.shape;
  const std::int64_t width = shape.kv_heads * shape.head_size * 2 * shape.layers;
  return {{prefix_table, {job.adapter.virtual_tokens, width}, Role::embedding}};
}

Tensor prefix_of_layer(const Pass& pass, int layer) {
  const Job& job = pass.job;
  return pass[prefix_table].view({job.adapter.virtual_tokens, job.shape.layers, 2, -1}).select(1, layer);
}

}  // namespace

Adapter prefix() {
  return {
      .title = "a prefix",
      .config_class = "PrefixTuningConfig",
      .config = [](const Job& job) { return Keywords{{"num_virtual_tokens", job.adapter.virtual_tokens}}; },
      .parameters = prefix_parameters,
      .prefix = prefix_of_layer};
}

}  // namespace tunefork::definitions
