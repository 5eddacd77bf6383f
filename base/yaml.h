// Reads YAML files strictly, with errors that name the line.
#pragma once

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/errors.h"
#include "base/files.h"

namespace tunefork {

// These three are for the `read` of read_yaml, which turns what they throw into BadInput.
[[noreturn]] void refuse(const YAML::Node& node, const std::string& problem);
// A misspelt or repeated key would otherwise be dropped in silence.
void require_keys(const YAML::Node& node, const char* what, const std::vector<std::string>& known);
// One text or a list of them.
std::vector<std::string> texts(const YAML::Node& parent, const char* key);

// YAML, or JSON with what YAML lacks, such as an emoji written as two escapes. Throws YAML::ParserException.
YAML::Node parse_yaml(const std::string& text);

template <class Read>
auto read_yaml(const fs::path& path, const char* what, const std::vector<std::string>& keys,
               const Read& read) {
  const std::string text = read_text(path);
  try {
    const YAML::Node root = parse_yaml(text);
    require_keys(root, what, keys);
    if (root["schema"] && root["schema"].Scalar() != "1") {
      refuse(root["schema"],
             fmt::format("schema '{}' is not the 1 that this release reads", root["schema"].Scalar()));
    }
    return read(root);
  } catch (const YAML::ParserException& error) {
    const char* hint = text.find("\n\t") == std::string::npos ? "" : "; indent with spaces, not tabs";
    throw BadInput(
        fmt::format("{}:{}: this is not YAML: {}{}", path.string(), error.mark.line + 1, error.msg, hint));
  } catch (const YAML::Exception& error) {
    throw BadInput(fmt::format("{}:{}: {}", path.string(), std::max(error.mark.line, 0) + 1, error.msg));
  }
}

}  // namespace tunefork
