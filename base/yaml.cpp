#include "base/yaml.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

namespace tunefork {

namespace {

// Each value stays on its line, for the errors.
std::string yaml_of_json(const std::string& text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '"') {
      plain += text[at] == '\t' ? ' ' : text[at];
      continue;
    }
    const std::size_t start = at;
    for (++at; text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    plain += nlohmann::json::parse(text.substr(start, at + 1 - start)).dump();
  }
  return plain;
}

}  // namespace

YAML::Node parse_yaml(const std::string& text) try {
  return YAML::Load(nlohmann::json::accept(text) ? yaml_of_json(text) : text);
} catch (const YAML::ParserException& error) {
  if (!error.msg.starts_with("invalid unicode")) throw;
  throw YAML::ParserException(error.mark,
                              "an emoji may be two escapes only in JSON, and this is not valid JSON; look "
                              "for a comment or a comma too many, or write the emoji itself");
}

void refuse(const YAML::Node& node, const std::string& problem) {
  throw YAML::Exception(node.Mark(), problem);
}

void require_keys(const YAML::Node& node, const char* what, const std::vector<std::string>& known) {
  if (!node.IsMap())
    refuse(node, fmt::format("{} must be a mapping with the keys {}", what, fmt::join(known, ", ")));
  std::set<std::string> seen;
  for (const auto& entry : node) {
    const std::string& key = entry.first.Scalar();
    if (std::ranges::count(known, key) == 0) {
      refuse(entry.first, fmt::format("unknown key '{}'; {} has {}", key, what, fmt::join(known, ", ")));
    }
    if (!seen.insert(key).second) refuse(entry.first, fmt::format("the key '{}' occurs twice", key));
  }
}

std::vector<std::string> texts(const YAML::Node& parent, const char* key) {
  const YAML::Node node = parent[key];
  if (!node || node.IsNull()) refuse(parent, fmt::format("'{}' is missing", key));
  if (node.IsScalar() && !node.Scalar().empty()) return {node.Scalar()};
  const auto is_text = [](const YAML::Node& item) { return item.IsScalar() && !item.Scalar().empty(); };
  if (!node.IsSequence() || node.size() == 0 || !std::all_of(node.begin(), node.end(), is_text)) {
    refuse(node, fmt::format("'{}' must be a text or a list of texts", key));
  }
  return node.as<std::vector<std::string>>();
}

}  // namespace tunefork
