#include "runners/gpus.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "records/errors.h"

namespace tunefork {
namespace {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream >> std::ws, part, separator);) parts.push_back(part);
  return parts;
}

struct Listed {
  Gpu gpu;
  std::string uuid;
};

std::vector<Listed> parse_listing(const std::string& listing) {
  std::vector<Listed> listed;
  for (const std::string& line : split(listing, '\n')) {
    const std::vector<std::string> fields = split(line, ',');
    if (fields.size() != 6) continue;
    const std::int64_t mebibytes = std::strtoll(fields[4].c_str(), nullptr, 10);
    listed.push_back(
        {{fields[0], fields[2], fields[3], mebibytes << 20, std::strtod(fields[5].c_str(), nullptr)},
         fields[1]});
  }
  return listed;
}

// As CUDA reads the list: an index or the start of a UUID each, up to the first that names no device.
std::vector<Gpu> named_gpus(const std::vector<Listed>& listed, const std::string& names) {
  std::vector<Gpu> gpus;
  for (const std::string& name : split(names, ',')) {
    const auto found = std::ranges::find_if(listed, [&](const Listed& entry) {
      return name == entry.gpu.id || (name.starts_with("GPU-") && entry.uuid.starts_with(name)) ||
             name.starts_with("MIG-");
    });
    if (found == listed.end()) break;
    gpus.push_back(found->gpu);
    gpus.back().id = name;
  }
  return gpus;
}

// Each group's variable reads "id:0,slots:1", or several of those between semicolons.
std::vector<Gpu> granted_by_ctest(const std::vector<Gpu>& visible, const Environment& environment) {
  std::vector<Gpu> gpus;
  for (int group = 0;; ++group) {
    const auto grant = environment.find(fmt::format("CTEST_RESOURCE_GROUP_{}_GPUS", group));
    if (grant == environment.end()) return gpus;
    for (const std::string& allocation : split(grant->second, ';')) {
      const std::string id = allocation.substr(3, allocation.find(',') - 3);
      std::size_t index = 0;
      while (index < visible.size() && std::to_string(index) != id) ++index;
      if (index == visible.size()) {
        throw CannotJudge(fmt::format("ctest granted GPU '{}', and {} are visible", id, visible.size()));
      }
      gpus.push_back(visible[index]);
    }
  }
}

std::string ask_nvidia_smi(std::vector<std::string> arguments) {
  const auto program = find_on_path("nvidia-smi");
  if (!program) return "";
  arguments.insert(arguments.begin(), *program);
  const Finished answer = run_program({arguments});
  return answer.status == 0 ? answer.output : "";
}

}  // namespace

std::vector<Gpu> allowed_gpus(const std::string& listing, const Environment& environment) {
  const std::vector<Listed> listed = parse_listing(listing);
  std::vector<Gpu> gpus;
  if (environment.contains("CUDA_VISIBLE_DEVICES")) {
    gpus = named_gpus(listed, environment.at("CUDA_VISIBLE_DEVICES"));
  } else {
    for (const Listed& entry : listed) gpus.push_back(entry.gpu);
  }
  return environment.contains("CTEST_RESOURCE_GROUP_COUNT") ? granted_by_ctest(gpus, environment) : gpus;
}

std::vector<Gpu> visible_gpus() {
  return allowed_gpus(ask_nvidia_smi({"--query-gpu=index,uuid,name,driver_version,memory.total,compute_cap",
                                      "--format=csv,noheader,nounits"}),
                      own_environment());
}

std::string gpu_topology() { return ask_nvidia_smi({"topo", "-m"}); }

}  // namespace tunefork
