#include "drivers/virtual/backend/generator.h"

#include <ATen/CPUGeneratorImpl.h>
#include <torch/library.h>

#include <utility>
#include <vector>

#include "drivers/virtual/backend/devices.h"

namespace tunefork::virtual_gpus {
namespace {

class DeviceGenerator final : public c10::GeneratorImpl {
 public:
  DeviceGenerator(c10::Device device, at::Generator host)
      : GeneratorImpl(device, c10::DispatchKeySet(c10::DispatchKey::CUDA)), host_(std::move(host)) {}

  const at::Generator& host() const { return host_; }

  uint64_t seed() override { return host_.seed(); }
  uint64_t current_seed() const override { return host_.current_seed(); }
  void set_current_seed(uint64_t seed) override { host_.set_current_seed(seed); }
  uint64_t get_offset() const override { return host_.get_offset(); }
  void set_offset(uint64_t offset) override { host_.set_offset(offset); }
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    return host_.unsafeGetGeneratorImpl()->get_state();
  }
  void set_state(const c10::TensorImpl& state) override { host_.unsafeGetGeneratorImpl()->set_state(state); }

 private:
  DeviceGenerator* clone_impl() const override { return new DeviceGenerator(device(), host_.clone()); }

  at::Generator host_;
};

}  // namespace

at::Generator new_generator(c10::Device device) {
  return at::make_generator<DeviceGenerator>(device, at::detail::createCPUGenerator());
}

const at::Generator& default_generator(c10::Device device) {
  // Never destroyed, because Python objects refer to them until the process exits.
  static const auto* const generators = [] {
    auto* all = new std::vector<at::Generator>;
    for (c10::DeviceIndex index = 0; index < max_devices; ++index) {
      all->push_back(new_generator({c10::kCUDA, index}));
    }
    return all;
  }();
  return (*generators)[resolve(device).index()];
}

at::Generator host_generator(const at::Generator& generator) {
  TORCH_CHECK(generator.device().is_cuda(), "Expected a 'cuda' device type for generator but found '",
              generator.device().type(), "'");
  const auto* own = dynamic_cast<const DeviceGenerator*>(generator.unsafeGetGeneratorImpl());
  TORCH_CHECK_NOT_IMPLEMENTED(own != nullptr, "virtual GPUs lack CUDA's own generator");
  return own->host();
}

void register_generators() {
  static auto* const library =
      new torch::Library(torch::Library::DEF, "tunefork", std::nullopt, __FILE__, __LINE__);
  library->def("default_generator", [](c10::Device device) { return default_generator(device); });
}

}  // namespace tunefork::virtual_gpus
