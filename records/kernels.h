// The settings that replace a model's own arithmetic by fused kernels or a compiler's.
#pragma once

#include <array>

namespace tunefork {

// `all` is what Liger switches on by default. The next eight are its switches, each alone.
enum class Liger {
  none,
  all,
  rope,
  rms_norm,
  layer_norm,
  swiglu,
  geglu,
  relu_squared,
  cross_entropy,
  fused_linear_cross_entropy,
  preference_loss,  // in one of TRL's trainers, over the model's own layers
};
inline constexpr std::array liger_switches{
    Liger::rope,  Liger::rms_norm,     Liger::layer_norm,    Liger::swiglu,
    Liger::geglu, Liger::relu_squared, Liger::cross_entropy, Liger::fused_linear_cross_entropy};

// Triton kernels that take the head and the loss in one go.
enum class FusedHead { none, trl, cut_cross_entropy };

// torch.compile's backend. `aot_eager` captures both passes as graphs, and generates no code.
enum class Compiler { none, aot_eager, inductor };

struct KernelSettings {
  Liger liger = Liger::none;
  bool before_loading = false;  // Liger patches the model's classes, as front ends have it do, not the model
  FusedHead head = FusedHead::none;
  Compiler compiler = Compiler::none;

  bool operator==(const KernelSettings&) const = default;
};

// Whether they come from a package that only serves GPUs.
inline bool uses_gpu_kernels(const KernelSettings& kernels) {
  return kernels.liger != Liger::none || kernels.head != FusedHead::none;
}

}  // namespace tunefork
