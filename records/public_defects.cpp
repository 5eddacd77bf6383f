#include "records/public_defects.h"

#include "base/yaml.h"

namespace tunefork {

std::vector<KnownDefect> read_defects(const fs::path& path) {
  return read_yaml(path, "a catalogue", {"schema", "companions", "defects"}, [](const YAML::Node& root) {
    std::vector<KnownDefect> defects;
    for (const YAML::Node& node : root["defects"]) {
      require_keys(node, "a defect",
                   {"id", "what", "upstream", "package", "bad", "fixed", "with", "case", "cause", "lacking"});
      const auto text = [&](const char* key, bool needed = true) {
        return needed || node[key] ? texts(node, key).front() : "";
      };
      const bool has_case = node["case"].IsDefined();
      defects.push_back({text("id"), text("what"), text("upstream"), text("package"), text("bad"),
                         text("fixed", false), text("with", has_case), text("case", false),
                         text("cause", has_case), text("lacking", !has_case)});
    }
    return defects;
  });
}

}  // namespace tunefork
