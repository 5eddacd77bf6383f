#include "records/mesh.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

namespace tunefork {
namespace {

std::string sum_of_terms(const Layout& layout) {
  const Division& division = layout.division;
  const int shards = mesh_of(layout).shards;
  std::vector<std::string> terms;
  if (division.tensors > 1) terms.push_back(fmt::format("tp{}", division.tensors));
  if (division.context > 1)
    terms.push_back(fmt::format("{}{}", is_zero(layout) ? "sp" : "cp", division.context));
  if (division.experts > 1) terms.push_back(fmt::format("ep{}", division.experts));
  if (division.replicas > 1) {
    terms.push_back(fmt::format("hsdp{}x{}", division.replicas, shards));
  } else if (shards > 1) {
    terms.push_back(fmt::format("{}{}", is_zero(layout) ? parallelism_of(layout).prefix : "fsdp2x", shards));
  }
  return fmt::to_string(fmt::join(terms, "+"));
}

}  // namespace

Layout divided(const Division& division) {
  return {Strategy::sharded_on_loading,
          division.replicas * std::max(division.tensors * division.shards, division.experts), division};
}

Layout context_parallel(int context, int shards) {
  return {Strategy::fsdp2, context * shards, {.context = context}};
}

Layout ulysses(int context, Strategy zero, int shards) {
  return {zero, context * shards, {.context = context}};
}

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
    case Strategy::sharded_on_loading:
      return {"mesh", "a DistributedConfig", &Mesh::sharers, Wrapper::transformers};
  }
  __builtin_unreachable();
}

Mesh mesh_of(const Layout& layout) {
  Mesh mesh{.replicas = layout.division.replicas,
            .shards = layout.division.shards,
            .sharers = layout.division.context};
  mesh.*parallelism_of(layout).axis = layout.devices / (mesh.replicas * mesh.shards * mesh.sharers);
  return mesh;
}

int ranks(const Layout& layout) { return data_ranks(layout) * mesh_of(layout).sharers; }

int replicas(const Layout& layout) { return data_ranks(layout) * mesh_of(layout).threads; }

int data_ranks(const Layout& layout) {
  const Mesh mesh = mesh_of(layout);
  return mesh.replicas * mesh.shards;
}

int data_rank_of(const Layout& layout, int rank) { return rank / mesh_of(layout).sharers; }

bool is_launched(const Layout& layout) {
  return parallelism_of(layout).wrapper == Wrapper::ddp || is_sharded(layout);
}

bool is_fsdp(const Layout& layout) { return parallelism_of(layout).wrapper == Wrapper::fsdp; }

bool is_zero(const Layout& layout) { return parallelism_of(layout).wrapper == Wrapper::deepspeed; }

bool is_ulysses(const Layout& layout) { return is_zero(layout) && layout.division.context > 1; }

bool is_fsdp_or_zero(const Layout& layout) { return is_fsdp(layout) || is_zero(layout); }

bool is_sharded_on_loading(const Layout& layout) {
  return parallelism_of(layout).wrapper == Wrapper::transformers;
}

bool is_sharded(const Layout& layout) { return is_fsdp_or_zero(layout) || is_sharded_on_loading(layout); }

int zero_stage(const Layout& layout) { return parallelism_of(layout).version; }

std::string name(const Layout& layout) {
  if (layout.division != Division{}) return sum_of_terms(layout);
  const std::string prefix(parallelism_of(layout).prefix);
  return layout.strategy == Strategy::single ? prefix : prefix + std::to_string(layout.devices);
}

}  // namespace tunefork
