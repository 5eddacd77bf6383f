#include "stacks/stack_file.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/yaml.h"

namespace tunefork {
namespace {

std::vector<Waiver> waivers_in(const YAML::Node& list) {
  if (!list) return {};
  if (!list.IsSequence()) refuse(list, "'waivers' must be a list");
  std::vector<Waiver> waivers;
  for (const YAML::Node& node : list) {
    require_keys(node, "a waiver", {"cases", "causes", "reason"});
    Waiver waiver{texts(node, "cases"), texts(node, "causes"),
                  fmt::to_string(fmt::join(texts(node, "reason"), " "))};
    waiver.reason.erase(waiver.reason.find_last_not_of(" \n") + 1);
    if (std::ranges::count(waiver.causes, unexplained) > 0)
      refuse(node["causes"], "'unexplained' cannot be waived");
    waivers.push_back(std::move(waiver));
  }
  return waivers;
}

// A list, or the name of a waiver file from the stack file's folder.
std::vector<Waiver> waivers_of_stack(const YAML::Node& node, const fs::path& folder) {
  if (!node || !node.IsScalar()) return waivers_in(node);
  const fs::path file = folder / node.Scalar();
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored))
    refuse(node,
           fmt::format("'waivers' must be a list or name a waiver file, and there is no {}", file.string()));
  return read_waiver_file(file);
}

}  // namespace

StackFile read_stack_file(const fs::path& path) {
  return read_yaml(path, "a stack file", {"schema", "name", "pins", "waivers"}, [&](const YAML::Node& root) {
    const std::string name = root["name"] ? texts(root, "name").front() : path.stem().string();
    return StackFile{name, texts(root, "pins"), waivers_of_stack(root["waivers"], path.parent_path())};
  });
}

EnvironmentFile read_environment_file(const fs::path& path) {
  const std::vector<std::string> keys{"name",      "channels",  "dependencies", "prefix",
                                      "variables", "platforms", "category"};
  return read_yaml(path, "an environment file", keys, [](const YAML::Node& root) {
    EnvironmentFile file;
    if (root["channels"] && !root["channels"].IsNull()) file.channels = texts(root, "channels");
    std::erase(file.channels, "nodefaults");
    const YAML::Node dependencies = root["dependencies"];
    if (!dependencies || !dependencies.IsSequence() || dependencies.size() == 0)
      refuse(root, "'dependencies' must be a list of packages");
    for (const YAML::Node& entry : dependencies) {
      if (entry.IsScalar() && !entry.Scalar().starts_with('-')) {
        file.conda.push_back(entry.Scalar());
        continue;
      }
      require_keys(entry, "a dependency that is no package", {"pip"});
      if (entry["pip"].IsNull()) continue;
      std::ranges::copy(texts(entry, "pip"), std::back_inserter(file.pip));
    }
    return file;
  });
}

std::vector<Waiver> read_waiver_file(const fs::path& path) {
  return read_yaml(path, "a waiver file", {"schema", "waivers"}, [](const YAML::Node& root) {
    if (!root["waivers"]) refuse(root, "'waivers' is missing");
    return waivers_in(root["waivers"]);
  });
}

std::string waiver_file_text(const std::vector<Waiver>& waivers) {
  YAML::Emitter out;
  out << YAML::BeginMap << "schema" << 1 << "waivers" << (waivers.empty() ? YAML::Flow : YAML::Block)
      << YAML::BeginSeq;
  for (const Waiver& waiver : waivers) {
    out << YAML::BeginMap << "causes" << YAML::Flow << waiver.causes << "reason" << waiver.reason << "cases"
        << waiver.cases << YAML::EndMap;
  }
  out << YAML::EndSeq << YAML::EndMap;
  return std::string(out.c_str()) + "\n";
}

}  // namespace tunefork
