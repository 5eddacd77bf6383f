#include "records/obstacles.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tunefork {
namespace {

// clang-format off
constexpr auto obstacle_words = std::to_array<ObstacleWords>({
    {Obstacle::too_few_gpus, "too few GPUs: {0}",
     "Use a machine with more GPUs, or --devices auto."},
    {Obstacle::old_gpus, "bf16, TF32 and the flash and cuDNN kernels need GPUs of compute capability 8.0",
     "Use Ampere or newer GPUs."},
    {Obstacle::needs_real_gpus, "{0} needs real GPUs",
     "Use a machine with NVIDIA GPUs and a CUDA build of torch, with --devices auto or cuda."},
    {Obstacle::needs_gpus, "{0} needs GPUs, real or virtual",
     "Use --devices auto, virtual or cuda."},
    {Obstacle::rocm_build, "virtual GPUs need a CPU or CUDA build of torch, and this is a ROCm build",
     "Use the same libraries with a CPU or CUDA build of torch."},
    {Obstacle::no_compiler, "{0}, and there is no g++",
     "Install g++."},
    {Obstacle::not_on_virtual_gpus, "virtual GPUs cannot run {0}",
     "Use --devices cpu or cuda."},
    {Obstacle::no_native_program, "NCCL cannot be called without torch, because {0}",
     "Install NCCL 2.14 or later into the stack, or put it on the library path."},
    {Obstacle::not_in_kits, "a kit cannot run {0}",
     "Use `tunefork run` on that machine."},
    {Obstacle::too_little_room, "too little {0}",
     "Free that much, or use a larger machine."},
    {Obstacle::package_absent, "the stack has no {0}",
     "Add {0} to the stack."},
    {Obstacle::api_absent, "the stack has no {0}",
     "Use releases of the libraries that have it."},
    {Obstacle::no_tiny_model, "tunefork has no tiny model of this type, because {0}",
     "No option changes this. `tunefork model` can try a config.json of your own."},
    {Obstacle::unfit_tiny_model, "the tiny model of this type {0}",
     "No option changes this: it is a limit of tunefork."},
    {Obstacle::no_left_padding, "left padding does not apply to {0}",
     "Nothing is missing: pad this model on the right, which another case checks."},
});
// clang-format on

static_assert(obstacle_words.size() == static_cast<std::size_t>(Obstacle::no_left_padding) + 1);

}  // namespace

std::span<const ObstacleWords> obstacles() { return obstacle_words; }

Verdict not_run(const Unsupported& reason) {
  const ObstacleWords& words = *std::ranges::find(obstacle_words, reason.obstacle, &ObstacleWords::obstacle);
  const auto filled = [&](std::string_view text) { return fmt::format(fmt::runtime(text), reason.subject); };
  return {.outcome = Outcome::unsupported,
          .summary = fmt::format("Not run: {}.", filled(words.reason)),
          .remedy = filled(words.remedy)};
}

}  // namespace tunefork
