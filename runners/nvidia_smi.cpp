#include "runners/nvidia_smi.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <sstream>

#include "base/errors.h"
#include "base/host.h"

namespace tunefork {
namespace {

Finished ask_nvidia_smi(std::vector<std::string> arguments, std::chrono::seconds patience) {
  const auto program = find_on_path("nvidia-smi");
  if (!program) return {};
  arguments.insert(arguments.begin(), *program);
  Process process({arguments});
  const std::optional<int> status = process.await(patience);
  if (!status) return {1, fmt::format("it gave no answer in {} s", patience.count())};
  return {*status, process.output()};
}

std::string complaint_of(const Finished& answer) {
  constexpr std::size_t longest = 300;
  const std::string said = fmt::to_string(fmt::join(words(answer.output), " ")).substr(0, longest);
  return said.empty() ? fmt::format("exit status {}", answer.status) : said;
}

[[noreturn]] void blame_nvidia_smi(const Finished& answer) {
  throw CannotJudge(
      fmt::format("this machine's NVIDIA driver or one of its GPUs is broken, since nvidia-smi fails ({}). "
                  "To run without GPUs, give --devices virtual or set CUDA_VISIBLE_DEVICES=''",
                  complaint_of(answer)));
}

// Empty if the machine has no driver or no device.
std::string listing_in(const Finished& answer) {
  if (std::string lost;
      RE2::PartialMatch(answer.output, fmt::format("(.*(?:{}).*)", words_for_a_lost_gpu), &lost))
    blame_nvidia_smi({answer.status, lost});
  if (RE2::PartialMatch(answer.output, words_for_no_gpu)) return "";
  if (answer.status != 0 && answer.status != corrupt_inforom) blame_nvidia_smi(answer);
  return answer.output;
}

// For drivers from before compute_cap, whose newest GPUs are Ampere's.
double capability_by_name(const std::string& name) {
  return RE2::PartialMatch(name, R"(\bA\d+|RTX 30\d\d\b)") && !name.starts_with("Quadro") ? 8 : 0;
}

std::vector<Card> cards_in(const std::string& listing) {
  static const RE2 row(R"(\s*(\d+), *(GPU-[^,]*), *([^,]*), *([^,]*), *([^,]*?)(?:, *([^,]*?))?\s*)");
  std::vector<Card> cards;
  std::istringstream lines(listing);
  for (std::string line, memory, capability; std::getline(lines, line);) {
    Gpu gpu;
    if (!RE2::FullMatch(line, row, &gpu.id, &gpu.uuid, &gpu.name, &gpu.driver, &memory, &capability))
      continue;
    // A GPU without memory of its own uses the host's.
    gpu.bytes = memory == "[N/A]" ? static_cast<std::int64_t>(available_memory())
                                  : std::strtoll(memory.c_str(), nullptr, 10) << 20;
    if (!RE2::FullMatch(capability, R"((\d+\.\d+))", &gpu.capability))
      gpu.capability = capability_by_name(gpu.name);
    cards.push_back({gpu});
  }
  return cards;
}

// `nvidia-smi -L` has a line for each card, and under it one for each of its slices.
void add_slices(const std::string& listing, std::vector<Card>& cards) {
  static const RE2 of_card(R"(^GPU \d+: .*\(UUID: (\S+)\))");
  static const RE2 of_slice(R"(^\s+(MIG \S*?(\d+)gb\S*) .*\(UUID: (MIG-\S+)\))");
  auto card = cards.end();
  std::istringstream lines(listing);
  for (std::string line, profile, uuid; std::getline(lines, line);) {
    if (RE2::PartialMatch(line, of_card, &uuid))
      card = std::ranges::find(cards, uuid, [](const Card& entry) { return entry.whole.uuid; });
    std::int64_t gigabytes = 0;
    if (card == cards.end() || !RE2::PartialMatch(line, of_slice, &profile, &gigabytes, &uuid)) continue;
    const Gpu& whole = card->whole;
    card->slices.push_back({uuid, fmt::format("{} {}", whole.name, profile), whole.driver,
                            gigabytes * 1'000'000'000, whole.capability, uuid, whole.uuid});
  }
}

}  // namespace

std::vector<Card> installed_cards(std::chrono::seconds patience) {
  const auto query = [&](const std::string& more) {
    return ask_nvidia_smi(
        {"--query-gpu=index,uuid,name,driver_version,memory.total" + more, "--format=csv,noheader,nounits"},
        patience);
  };
  Finished answer = query(",compute_cap");
  if (answer.output.find("compute_cap") != std::string::npos) answer = query("");
  const std::string listing = listing_in(answer);
  if (words(listing).empty()) return {};
  std::vector<Card> cards = cards_in(listing);
  if (cards.empty()) blame_nvidia_smi(answer);
  add_slices(listing_in(ask_nvidia_smi({"-L"}, patience)), cards);
  return cards;
}

std::string gpu_topology() {
  const Finished answer = ask_nvidia_smi({"topo", "-m"}, std::chrono::seconds(60));
  return answer.status == 0 ? answer.output
                            : "nvidia-smi does not give the topology: " + complaint_of(answer);
}

}  // namespace tunefork
