#include "drivers/virtual/backend/copies.h"

#include <ATen/CPUGeneratorImpl.h>

#include <array>
#include <atomic>

#include "drivers/virtual/backend/devices.h"

namespace tunefork::virtual_gpus {
namespace {

struct Link {
  std::atomic<int64_t> copies;
  std::atomic<Corruption> corruption;
};

std::array<std::array<Link, max_devices>, max_devices> links;

void fill_with_garbage(const at::Tensor& tensor, uint64_t seed) {
  const at::Generator generator = at::detail::createCPUGenerator(seed);
  const at::Tensor noise = tensor.new_empty(tensor.sizes(), c10::kFloat).normal_(0, 1, generator);
  // Integers become 0 or 1, which are valid as tokens and labels: the job goes wrong without crashing.
  tensor.copy_(c10::isIntegralType(tensor.scalar_type(), /*includeBool=*/true) ? noise.gt(0) : noise);
}

}  // namespace

void corrupt_copies(c10::DeviceIndex source, c10::DeviceIndex target, Corruption corruption) {
  links[source][target].corruption = corruption;
}

void deliver_copy(c10::DeviceIndex source, c10::DeviceIndex target, const at::Tensor& delivered) {
  // Far from the seeds that jobs choose, or garbage could equal the data that it replaces.
  constexpr uint64_t first_seed = 0x9e3779b9;
  Link& link = links[source][target];
  const int64_t earlier_copies = link.copies++;
  switch (link.corruption.load()) {
    case Corruption::none: break;
    case Corruption::zeros: delivered.zero_(); break;
    case Corruption::garbage: fill_with_garbage(delivered, first_seed + earlier_copies); break;
  }
}

int64_t copy_count(c10::DeviceIndex source, c10::DeviceIndex target) { return links[source][target].copies; }

}  // namespace tunefork::virtual_gpus
