#include "runners/gpus.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <sstream>

#include "base/errors.h"
#include "runners/nvidia_smi.h"

namespace tunefork {
namespace {

void add_once(const Gpu& gpu, std::vector<Gpu>& gpus) {
  if (std::ranges::count(gpus, gpu.uuid, &Gpu::uuid) == 0) gpus.push_back(gpu);
}

// As CUDA reads the list: a number or the start of a UUID each, up to the first that is neither.
std::vector<std::string> device_names(const std::string& list) {
  std::vector<std::string> names;
  std::istringstream entries(list);
  for (std::string entry, name; std::getline(entries, entry, ',');) {
    if (!RE2::PartialMatch(entry, R"(^\s*\+?0*(\d+|(?:GPU|MIG)-\S+))", &name)) break;
    names.push_back(name);
  }
  return names;
}

// Unless it is told to follow the bus, CUDA puts the fastest first. Its measure of that is not published, so
// this guesses; cards that are alike keep their order.
void put_fastest_first(std::vector<Card>& cards) {
  std::ranges::stable_sort(cards, std::greater(), [](const Card& card) {
    return std::pair(card.whole.capability, card.whole.bytes);
  });
}

// A number stays as it is, so that it means the GPU that it means to CUDA even if the order was guessed
// wrong.
std::optional<Gpu> gpu_named(const std::string& name, const std::vector<Card>& cards) {
  std::vector<Gpu> found;
  for (std::size_t index = 0; index < cards.size(); ++index) {
    const auto& [whole, slices] = cards[index];
    if (name == std::to_string(index) || whole.uuid.starts_with(name)) {
      found.push_back(slices.empty() ? whole : slices.front());
      if (slices.empty()) found.back().id = name == std::to_string(index) ? name : whole.uuid;
    }
    std::ranges::copy_if(slices, std::back_inserter(found),
                         [&](const Gpu& slice) { return slice.uuid.starts_with(name); });
  }
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

std::vector<Gpu> named_gpus(const std::vector<std::string>& names, bool in_bus_order) {
  if (names.empty()) return {};
  std::vector<Card> cards = installed_cards();
  if (!in_bus_order) put_fastest_first(cards);
  std::vector<Gpu> gpus;
  for (const std::string& name : names) {
    const std::optional<Gpu> gpu = gpu_named(name, cards);
    if (!gpu) break;
    add_once(*gpu, gpus);
  }
  return gpus;
}

std::vector<Gpu> all_gpus(bool in_bus_order) {
  std::vector<Card> cards = installed_cards();
  const bool counted_alike = std::ranges::all_of(cards, [&](const Card& card) {
    return card.slices.empty() && (in_bus_order || card.whole.name == cards.front().whole.name);
  });
  if (!in_bus_order) put_fastest_first(cards);
  std::vector<Gpu> gpus;
  for (const auto& [whole, slices] : cards) {
    for (Gpu gpu : slices.empty() ? std::vector{whole} : slices) {
      gpu.id = counted_alike ? std::to_string(gpus.size()) : gpu.uuid;
      gpus.push_back(gpu);
    }
  }
  return gpus;
}

// Each group's variable reads "id:0,slots:1", or several of those between semicolons.
std::vector<Gpu> granted_by_ctest(const std::vector<Gpu>& visible, const Environment& environment) {
  std::vector<Gpu> gpus;
  for (int group = 0;; ++group) {
    const auto grant = environment.find(fmt::format("CTEST_RESOURCE_GROUP_{}_GPUS", group));
    if (grant == environment.end()) return gpus;
    re2::StringPiece allocations = grant->second;
    for (std::string id; RE2::FindAndConsume(&allocations, "id:([^,;]*)", &id);) {
      std::size_t index = 0;
      if (!RE2::FullMatch(id, R"((\d+))", &index) || index >= visible.size())
        throw CannotJudge(fmt::format("ctest granted GPU '{}', and {} are visible", id, visible.size()));
      add_once(visible[index], gpus);
    }
  }
}

}  // namespace

std::vector<Gpu> allowed_gpus(const Environment& environment) {
  const auto order = environment.find("CUDA_DEVICE_ORDER");
  const bool in_bus_order = order != environment.end() && order->second == "PCI_BUS_ID";
  const auto list = environment.find("CUDA_VISIBLE_DEVICES");
  const std::vector<Gpu> gpus = list == environment.end()
                                    ? all_gpus(in_bus_order)
                                    : named_gpus(device_names(list->second), in_bus_order);
  return environment.contains("CTEST_RESOURCE_GROUP_COUNT") ? granted_by_ctest(gpus, environment) : gpus;
}

std::vector<Gpu> visible_gpus() { return allowed_gpus(own_environment()); }

}  // namespace tunefork
