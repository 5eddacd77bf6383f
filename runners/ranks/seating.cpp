#include "runners/ranks/seating.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace tunefork {
namespace {

// A device map beside several ranks gives every rank all of the job's devices, as a launcher would.
int devices_in_sight(const Job& job, int local_ranks) {
  return ranks(job.layout) == 1 ? job.layout.devices : local_ranks;
}

}  // namespace

int seats_needed(const Job& job) {
  return job.devices == Devices::cuda ? job.layout.devices : ranks(job.layout);
}

std::vector<int> choose_seats(const std::vector<Seat>& seats, const Job& job) {
  const auto needed = static_cast<std::size_t>(seats_needed(job));
  std::map<std::string, std::vector<int>> free;
  for (int i = 0; i < std::ssize(seats); ++i) {
    if (!seats[i].taken) free[seats[i].host].push_back(i);
  }
  std::vector<int> chosen;
  if (ranks(job.layout) == 1) {
    for (const auto& [host, own] : free) {
      if (own.size() >= needed) return {own.begin(), own.begin() + seats_needed(job)};
    }
    return {};
  }
  for (std::size_t round = 0; round < needed; ++round) {
    for (const auto& [host, own] : free) {
      if (round < own.size() && chosen.size() < needed) chosen.push_back(own[round]);
    }
  }
  if (chosen.size() < needed) return {};
  std::ranges::stable_sort(chosen, {}, [&](int seat) { return seats[seat].host; });
  return chosen;
}

Environment rank_environment(const std::vector<Seat>& chosen, const Job& job, int rank) {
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

  Environment environment{{"TUNEFORK_DEVICE_COUNT", std::to_string(devices_in_sight(job, local_ranks))}};
  if (job.devices == Devices::cuda)
    environment["CUDA_VISIBLE_DEVICES"] = fmt::to_string(fmt::join(gpus, ","));
  if (job.layout.strategy == Strategy::single || job.layout.strategy == Strategy::split ||
      job.layout.strategy == Strategy::data_parallel) {
    return environment;
  }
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
