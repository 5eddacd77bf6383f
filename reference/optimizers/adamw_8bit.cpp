// Dettmers et al., "8-bit Optimizers via Block-wise Quantization", and the paged optimizers of "QLoRA". They
// differ from AdamW only in how and where they keep its state, so their reference is AdamW.
#include "reference/optimizer.h"

namespace tunefork::definitions {
namespace {

// A block's 256 codes are spread over seven decades below its largest value, and ever more thinly. Where the
// second moment is in the last three, the update has one digit or none. It stays about as large as any of
// AdamW's.
Values left_to_8_bits(const OptimizerState& state, const Values& error) {
  const Values& square = state.moments.at("square");
  Values part = error;
  part[square == 0.0 || square >= 1e-4 * square.max() || std::abs(error) > 2.0] = 0;
  return part;
}

Optimizer of_bitsandbytes(const char* name, const std::string& class_name, Rounding rounding) {
  Optimizer optimizer = adamw();
  optimizer.name = name;
  optimizer.plain_class = "bitsandbytes.optim." + class_name;
  optimizer.is_paged = class_name.starts_with("Paged");
  optimizer.rounding = rounding;
  optimizer.left_to_rounding = left_to_8_bits;
  optimizer.needs = [](const Job& job) {
    return needs_among({{true, Feature::package("bitsandbytes")},
                        {job.devices != Devices::cuda, Api::bitsandbytes_optimizers_on_cpu}});
  };
  return optimizer;
}

}  // namespace

Optimizer adamw_8bit() { return of_bitsandbytes("adamw_bnb_8bit", "AdamW8bit", Rounding::state_in_8_bits); }

Optimizer paged_adamw() { return of_bitsandbytes("paged_adamw_32bit", "PagedAdamW32bit", Rounding::none); }

Optimizer paged_adamw_8bit() {
  return of_bitsandbytes("paged_adamw_8bit", "PagedAdamW8bit", Rounding::state_in_8_bits);
}

Optimizer torchao_adamw_8bit() {
  Optimizer optimizer = adamw();
  optimizer.name = "adamw_torch_8bit";
  optimizer.plain_class = "torchao_adamw";
  optimizer.rounding = Rounding::state_in_8_bits;
  optimizer.left_to_rounding = left_to_8_bits;
  optimizer.needs = [](const Job&) {
    return Needs{Feature::package("torchao"), Feature::optimizer("adamw_torch_8bit")};
  };
  return optimizer;
}

}  // namespace tunefork::definitions
