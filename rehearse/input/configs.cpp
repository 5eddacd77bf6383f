#include "rehearse/input/configs.h"

#include <fmt/ranges.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "records/errors.h"
#include "rehearse/input/limits.h"

namespace tunefork {
namespace {

// Counts what it visits, since a few lines of YAML aliases can stand for billions of values.
class Flattening {
 public:
  explicit Flattening(Settings& settings) : settings_(settings) {}

  void add_text(std::string text, const std::string& origin, const std::string& prefix, int depth) try {
    // JSON may be indented with tabs, and YAML may not.
    if (RE2::PartialMatch(text, R"(^\s*\{)")) std::ranges::replace(text, '\t', ' ');
    const YAML::Node root = YAML::Load(text);
    if (!root.IsMap() || root.size() == 0)
      throw BadInput(fmt::format("{} holds no settings: it must be YAML or JSON with keys", origin));
    add_children(root, prefix, depth);
  } catch (const YAML::Exception& error) {
    const char* hint = text.find("\n\t") == std::string::npos ? "" : "; indent with spaces, not tabs";
    throw BadInput(
        fmt::format("{}:{}: this is not YAML or JSON: {}{}", origin, error.mark.line + 1, error.msg, hint));
  }

  void add_values(const std::string& name, const Words& values, int depth) {
    settings_.set(name, values);
    const std::string canonical = canonical_name(name);
    const bool leads_on = RE2::FullMatch(
        canonical,
        "deepspeed|fsdp_config|accelerator_config|(gradient_checkpointing|lr_scheduler|model_init)_kwargs");
    if (!leads_on || !settings_.is_on(canonical)) return;
    const std::string value = settings_.text(canonical).value_or("true");
    if (RE2::FullMatch(value, "(?i)true")) return;
    if (value.starts_with('{')) return add_text(value, name, canonical + ".", depth + 1);
    const std::optional<fs::path> file = settings_.find(value);
    if (!file)
      throw BadInput(fmt::format(
          "{} names {}, which does not exist; run from the folder where the job starts", name, value));
    add_text(read_input(*file), *file, canonical + ".", depth + 1);
  }

 private:
  void add_children(const YAML::Node& map, const std::string& prefix, int depth) {
    // A merge comes first, so that the map's own keys replace it.
    if (map["<<"] && map["<<"].IsMap()) add(map["<<"], prefix.substr(0, prefix.rfind('.')), depth + 1);
    for (const auto& entry : map) {
      if (entry.first.Scalar() != "<<") add(entry.second, prefix + entry.first.Scalar(), depth + 1);
    }
  }

  void add(const YAML::Node& node, const std::string& name, int depth) {
    if (depth > deepest_nesting)
      throw BadInput(fmt::format("a config nests more than {} deep", deepest_nesting));
    visited_ += 1 + static_cast<int>(node.IsSequence() ? node.size() : 0);
    if (visited_ > most_settings)
      throw BadInput(fmt::format("a config has more than {} values", most_settings));
    if (node.IsMap()) return add_children(node, prefix_of(name), depth);
    Words values;
    if (node.IsScalar()) values = {node.Scalar()};
    for (std::size_t i = 0; node.IsSequence() && i < node.size(); ++i) {
      node[i].IsScalar() ? values.push_back(node[i].Scalar())
                         : add(node[i], fmt::format("{}.{}", name, i), depth + 1);
    }
    if (!node.IsSequence() || !values.empty()) add_values(name, values, depth);
  }

  // accelerate's config keeps the settings of FSDP and of DeepSpeed in sections.
  static std::string prefix_of(const std::string& name) {
    if (name == "launcher.fsdp_config" || name == "launcher.deepspeed_config") return "launcher.";
    return name.empty() ? "" : name + ".";
  }

  Settings& settings_;
  int visited_ = 0;
};

}  // namespace

std::string read_input(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored) && fs::file_size(path) > longest_input)
    throw BadInput(fmt::format("{} is larger than the {} bytes that a script or a config may have",
                               path.string(), longest_input));
  if (fs::is_character_file(path, ignored))
    throw BadInput(fmt::format("{} is a device, not a file", path.string()));
  std::string text = read_text(path);
  if (text.find_first_of(std::string("\0\1\2", 3)) != std::string::npos)
    throw BadInput(fmt::format("{} is not text", path.string()));
  return text;
}

void read_config(const fs::path& file, const std::string& prefix, Settings& settings) {
  Flattening(settings).add_text(read_input(file), file, prefix, 0);
}

void add_setting(const std::string& name, const Words& values, Settings& settings) {
  Flattening(settings).add_values(name, values, 0);
}

bool is_config(const std::string& text) {
  static const RE2 opening(R"(^(?:\s|#.*\n|---)*(?:\{\s*["'\w]+["']?\s*:|["']?[\w.-]+["']?\s*:\s))",
                           RE2::Latin1);
  return RE2::PartialMatch(text, opening);
}

}  // namespace tunefork
