// The seam for methods of fine-tuning: what one adds to a model. Each is a file in adapters/.
#pragma once

#include "records/calls.h"
#include "records/feature.h"
#include "records/job.h"
#include "reference/declarations.h"

namespace tunefork {

class Checkpoint;

// A function that is unset adds or changes nothing.
struct Adapter {
  std::string title;         // completes "training ..."
  std::string config_class;  // of peft; empty if the model itself trains
  bool is_low_rank = false;  // it has LoRA's settings

  Needs (*needs)(const Job&) = nullptr;  // beside peft
  Keywords (*config)(const Job&) = nullptr;
  Keywords (*loading)(const Job&) = nullptr;  // of from_pretrained
  // Under the names that peft saves.
  std::vector<Parameter> (*parameters)(const Job&) = nullptr;
  // The first values of one of them, if they follow from the pretrained weights. Otherwise undefined.
  Tensor (*start)(const Job&, const Checkpoint&, const std::string& name) = nullptr;

  // The pretrained weights that its start changes, as it leaves them.
  std::map<std::string, Tensor> (*residuals)(const Job&, const Checkpoint&) = nullptr;
  // What the module gives in place of `y`, which is `x` times the transpose of `weight`, without the bias.
  Tensor (*linear)(const Pass&, const std::string& module, const Tensor& weight, const Tensor& x,
                   const Tensor& y) = nullptr;
  // The same for a table, in which `ungraded_id` gets no gradient.
  Tensor (*embedding)(const Pass&, const std::string& module, const Tensor& ids, std::int64_t ungraded_id,
                      const Tensor& y) = nullptr;
  // The embeddings that come before a row's own: [virtual tokens, hidden].
  Tensor (*prompt)(const Pass&) = nullptr;
  // The keys and values that come before a layer's own: [virtual tokens, 2, key heads * head size].
  Tensor (*prefix)(const Pass&, int layer) = nullptr;
};

const Adapter& adapter_of(const AdapterSettings& settings);

inline bool uses_lora(const AdapterSettings& settings) { return adapter_of(settings).is_low_rank; }

inline bool uses_virtual_tokens(const AdapterSettings& settings) {
  return adapter_of(settings).prompt != nullptr || adapter_of(settings).prefix != nullptr;
}

// The positions that come before a row's own in the logits.
inline std::int64_t prompt_length(const AdapterSettings& settings) {
  return adapter_of(settings).prompt != nullptr ? settings.virtual_tokens : 0;
}

namespace definitions {
#define TUNEFORK_DECLARATION(name) Adapter name();
TUNEFORK_ADAPTERS(TUNEFORK_DECLARATION)
#undef TUNEFORK_DECLARATION
}  // namespace definitions

}  // namespace tunefork
