// Yang et al., "Gated Delta Networks: Improving Mamba2 with Delta Rule": attention whose memory is one matrix
// a head.
#pragma once

#include "reference/layers.h"
#include "reference/parameter_list.h"

namespace tunefork::definitions {

// Value heads share queries and keys in consecutive groups.
struct DeltaNet {
  std::int64_t key_heads = 0;
  std::int64_t key_size = 0;
  std::int64_t value_heads = 0;
  std::int64_t value_size = 0;
  std::int64_t taps = 4;  // of its convolution
};

void list_delta_net(const Shape& shape, const DeltaNet& net, const std::string& module, ParameterList& list);
// Each document of a packed row starts with an empty memory, unless a misreading lets documents attend.
Tensor gated_delta_net(const Pass& pass, const DeltaNet& net, const std::string& module, const Tensor& x);

}  // namespace tunefork::definitions
