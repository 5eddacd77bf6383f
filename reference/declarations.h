// Lets the seams speak of tensors, and code outside reference/ read them without libtorch's headers.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace at {
class Tensor;
}

namespace tunefork {

using at::Tensor;
struct Pass;     // layers.h
struct RowLoss;  // likewise

}  // namespace tunefork
