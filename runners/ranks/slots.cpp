#include "runners/ranks/slots.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace tunefork {
namespace {

// A device map beside several ranks gives every rank all of the job's devices, as a launcher would.
int devices_in_sight(const Job& job, int local_ranks) {
  return ranks(job.layout) == 1 ? job.layout.devices : local_ranks;
}

// NCCL refuses two ranks on one GPU of one host (https://github.com/NVIDIA/nccl/issues/418). Between hosts it
// needs only sockets, and all its faster ways assume other GPUs or real network cards.
Environment nccl_as_if_between_hosts(int rank, bool one_host) {
  Environment environment{{"NCCL_HOSTID", fmt::format("tunefork-rank-{}", rank)},
                          {"NCCL_NET", "Socket"},
                          {"NCCL_NET_PLUGIN", "none"},
                          {"NCCL_IB_DISABLE", "1"},
                          {"NCCL_P2P_DISABLE", "1"},
                          {"NCCL_SHM_DISABLE", "1"},
                          {"NCCL_NVLS_ENABLE", "0"},
                          {"NCCL_MNNVL_ENABLE", "0"}};
  if (one_host) environment["NCCL_SOCKET_IFNAME"] = "lo";
  return environment;
}

}  // namespace

int slots_needed(const Job& job) {
  return job.devices == Devices::cuda ? job.layout.devices : ranks(job.layout);
}

std::vector<int> choose_slots(const std::vector<Slot>& slots, const Job& job) {
  const auto needed = static_cast<std::size_t>(slots_needed(job));
  std::map<std::string, std::vector<int>> free;
  for (int i = 0; i < std::ssize(slots); ++i) {
    if (!slots[i].taken) free[slots[i].host].push_back(i);
  }
  std::vector<int> chosen;
  if (ranks(job.layout) == 1) {
    for (const auto& [host, own] : free) {
      if (own.size() >= needed) return {own.begin(), own.begin() + slots_needed(job)};
    }
    return {};
  }
  for (std::size_t round = 0; round < needed; ++round) {
    for (const auto& [host, own] : free) {
      if (round < own.size() && chosen.size() < needed) chosen.push_back(own[round]);
    }
  }
  if (chosen.size() < needed) return {};
  std::ranges::stable_sort(chosen, {}, [&](int slot) { return slots[slot].host; });
  return chosen;
}

Environment rank_environment(const std::vector<Slot>& chosen, const Job& job, int rank) {
  std::vector<std::string> gpus;
  int local_rank = 0;
  for (int i = 0; i < std::ssize(chosen); ++i) {
    if (chosen[i].host != chosen[rank].host) continue;
    gpus.push_back(chosen[i].gpu);
    local_rank += i < rank ? 1 : 0;
  }
  int local_ranks = std::min<int>(std::ssize(gpus), ranks(job.layout));
  const bool one_host = gpus.size() == chosen.size();
  // FSDP1 shards within a node and replicates across nodes, so one machine poses as nodes of two devices.
  if (one_host && job.layout.strategy == Strategy::fsdp1 && job.sharding.shard == Shard::hybrid) {
    local_ranks = 2;
    local_rank = rank % 2;
    gpus = {gpus.at(rank - local_rank), gpus.at(rank - local_rank + 1)};
  }
  // Each poses as a node with one GPU, so that the libraries need no patch to choose it.
  if (job.sharing != Sharing::none) {
    local_ranks = 1;
    local_rank = 0;
    gpus = {chosen[rank].gpu};
  }

  Environment environment{{"TUNEFORK_DEVICE_COUNT", std::to_string(devices_in_sight(job, local_ranks))}};
  if (job.devices == Devices::cuda)
    environment["CUDA_VISIBLE_DEVICES"] = fmt::to_string(fmt::join(gpus, ","));
  if (job.layout.strategy == Strategy::single || job.layout.strategy == Strategy::split ||
      job.layout.strategy == Strategy::data_parallel) {
    return environment;
  }
  if (job.sharing == Sharing::nccl) environment.merge(nccl_as_if_between_hosts(rank, one_host));
  if (one_host) environment["GLOO_SOCKET_IFNAME"] = "lo";
  environment.insert({{"RANK", std::to_string(rank)},
                      {"WORLD_SIZE", std::to_string(ranks(job.layout))},
                      {"LOCAL_RANK", std::to_string(local_rank)},
                      {"LOCAL_WORLD_SIZE", std::to_string(local_ranks)},
                      {"MASTER_ADDR", one_host ? "127.0.0.1" : chosen.front().host},
                      {"MASTER_PORT", chosen.front().port}});
  return environment;
}

}  // namespace tunefork
