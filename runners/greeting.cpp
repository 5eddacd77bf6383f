#include "runners/greeting.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

namespace tunefork {

std::vector<std::string> notes_on_forking(const std::string& greeting) {
  const nlohmann::json said = nlohmann::json::parse(greeting);
  const std::string why_not = said.at("why_not_forked");
  const std::vector<std::string> left_out = said.at("imported_by_jobs");
  if (!why_not.empty())
    return {fmt::format("Every job imports the stack anew, which is slow, because {}.", why_not)};
  if (left_out.empty()) return {};
  return {fmt::format("These start CUDA as they are imported, so each job that needs them imports them: {}.",
                      fmt::join(left_out, ", "))};
}

Machine machine_of(const std::string& greeting, const std::vector<Gpu>& gpus) {
  const nlohmann::json said = nlohmann::json::parse(greeting);
  Machine machine{.driver = gpus.at(0).driver, .cuda = said.at("cuda"), .nccl = said.at("nccl")};
  for (const Gpu& gpu : gpus) machine.gpus.push_back(gpu.name);
  return machine;
}

}  // namespace tunefork
