#include "records/mesh.h"

namespace tunefork {

Parallelism parallelism_of(const Layout& layout) {
  switch (layout.strategy) {
    case Strategy::single: return {"single", "one device", &Mesh::stages};
    case Strategy::ddp: return {"ddp", "DDP", &Mesh::replicas, Wrapper::ddp};
    case Strategy::fsdp1: return {"fsdp1x", "FSDP1", &Mesh::shards, Wrapper::fsdp, 1};
    case Strategy::fsdp2: return {"fsdp2x", "FSDP2", &Mesh::shards, Wrapper::fsdp, 2};
    case Strategy::zero0: return {"zero0x", "DeepSpeed without ZeRO", &Mesh::replicas, Wrapper::deepspeed, 0};
    case Strategy::zero1: return {"zero1x", "ZeRO 1", &Mesh::shards, Wrapper::deepspeed, 1};
    case Strategy::zero2: return {"zero2x", "ZeRO 2", &Mesh::shards, Wrapper::deepspeed, 2};
    case Strategy::zero3: return {"zero3x", "ZeRO 3", &Mesh::shards, Wrapper::deepspeed, 3};
    case Strategy::split: return {"split", "a device map", &Mesh::stages};
    case Strategy::data_parallel: return {"dp", "DataParallel", &Mesh::threads, Wrapper::data_parallel};
  }
  __builtin_unreachable();
}

Mesh mesh_of(const Layout& layout) {
  Mesh mesh;
  mesh.*parallelism_of(layout).axis = layout.devices;
  return mesh;
}

int ranks(const Layout& layout) {
  const Mesh mesh = mesh_of(layout);
  return mesh.replicas * mesh.shards;
}

int replicas(const Layout& layout) { return ranks(layout) * mesh_of(layout).threads; }

bool is_launched(const Layout& layout) {
  return parallelism_of(layout).wrapper == Wrapper::ddp || is_fsdp_or_zero(layout);
}

bool is_fsdp(const Layout& layout) { return parallelism_of(layout).wrapper == Wrapper::fsdp; }

bool is_zero(const Layout& layout) { return parallelism_of(layout).wrapper == Wrapper::deepspeed; }

bool is_fsdp_or_zero(const Layout& layout) { return is_fsdp(layout) || is_zero(layout); }

int zero_stage(const Layout& layout) { return parallelism_of(layout).version; }

std::string name(const Layout& layout) {
  const std::string prefix(parallelism_of(layout).prefix);
  return layout.strategy == Strategy::single ? prefix : prefix + std::to_string(layout.devices);
}

}  // namespace tunefork
