// What LoRA's variants take from it.
#pragma once

#include "reference/adapter.h"
#include "reference/layers.h"

namespace tunefork {

// What LoRA adds to the weight of a module that it adapts: [out, in]. A table's inputs are its ids.
// With several experts, it is [experts, out, in].
Tensor lora_product(const Pass& pass, const std::string& module, std::int64_t experts = 1);

}  // namespace tunefork
