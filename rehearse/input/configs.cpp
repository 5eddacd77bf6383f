#include "rehearse/input/configs.h"

#include <fmt/ranges.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/text.h"
#include "rehearse/input/limits.h"
#include "rehearse/input/script_files.h"

namespace tunefork {
namespace {

using Document = nlohmann::ordered_json;

std::string text_of(const Document& value) {
  return value.is_string() ? value.get<std::string>()
                           : value.dump(-1, ' ', false, Document::error_handler_t::replace);
}

// YAML's scalars are kept as they are written, and DeepSpeed wants numbers and switches.
Document typed(Document value) {
  if (value.is_string()) {
    Document plain = Document::parse(lowered(text_of(value)), nullptr, false);
    return plain.is_number() || plain.is_boolean() ? std::move(plain) : std::move(value);
  }
  if (value.is_structured()) {
    for (Document& part : value) part = typed(std::move(part));
  }
  return value;
}

// Counts what it visits, since a few lines of YAML aliases can stand for billions of values.
class Flattening {
 public:
  explicit Flattening(Settings& settings) : settings_(settings) {}

  void add_text(const std::string& text, const std::string& origin, const std::string& prefix, int depth) {
    const Document root = parsed(text, origin, depth);
    if (!root.is_object() || root.empty())
      throw BadInput(fmt::format("{} holds no settings: it must be YAML or JSON with keys", origin));
    add_children(root, prefix, depth);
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
    if (canonical != "deepspeed") settings_.mark(canonical, Standing::irrelevant, "what it holds is listed");
    if (value.starts_with('{')) return add_text(value, name, canonical + ".", depth + 1);
    require_unwritten(value, settings_);
    const std::optional<fs::path> file = settings_.find(value);
    if (!file)
      throw BadInput(fmt::format(
          "{} names {}, which does not exist; run from the folder where the job starts", name, value));
    add_text(read_input(*file), *file, canonical + ".", depth + 1);
  }

 private:
  void visit(int depth) {
    if (depth > deepest_nesting)
      throw BadInput(fmt::format("a config nests more than {} deep", deepest_nesting));
    if (++visited_ > most_settings)
      throw BadInput(fmt::format("a config has more than {} values", most_settings));
  }

  Document parsed(std::string text, const std::string& origin, int depth) {
    using Event = Document::parse_event_t;
    const int visited = visited_;
    std::string why_not_json;
    try {
      const auto count = [&](int level, Event event, const Document&) {
        if (event == Event::value || event == Event::object_start || event == Event::array_start)
          visit(depth + level);
        return true;
      };
      return Document::parse(text, count, true, /*ignore_comments=*/true);
    } catch (const Document::exception& error) {
      why_not_json = error.what();
    }
    // DeepSpeed allows a comma after the last value, and so does YAML, which allows no tabs.
    const bool braced = RE2::PartialMatch(text, R"(^\s*\{)");
    if (braced) std::ranges::replace(text, '\t', ' ');
    visited_ = visited;
    try {
      return converted(YAML::Load(text), depth);
    } catch (const YAML::Exception& error) {
      if (braced)
        throw BadInput(
            fmt::format("{}: this is not JSON:{}", origin, why_not_json.substr(why_not_json.find(']') + 1)));
      const char* hint = text.find("\n\t") == std::string::npos ? "" : "; indent with spaces, not tabs";
      throw BadInput(
          fmt::format("{}:{}: this is not YAML or JSON: {}{}", origin, error.mark.line + 1, error.msg, hint));
    }
  }

  Document converted(const YAML::Node& node, int depth) {
    visit(depth);
    if (node.IsScalar()) return node.Scalar();
    Document value;
    if (node.IsSequence()) {
      value = Document::array();
      for (const YAML::Node& item : node) value.push_back(converted(item, depth + 1));
    } else if (node.IsMap()) {
      // A merge comes first, so that the map's own keys replace it.
      value = node["<<"] && node["<<"].IsMap() ? converted(node["<<"], depth + 1) : Document::object();
      for (const auto& entry : node) {
        if (entry.first.Scalar() != "<<") value[entry.first.Scalar()] = converted(entry.second, depth + 1);
      }
    }
    return value;
  }

  void add_children(const Document& map, const std::string& prefix, int depth) {
    if (prefix == "deepspeed.") settings_.set_deepspeed_config(text_of(typed(map)));
    for (const auto& [key, value] : map.items()) add(value, prefix + key, depth + 1);
  }

  void add(const Document& value, const std::string& name, int depth) {
    if (value.is_object()) return add_children(value, prefix_of(name), depth);
    Words values;
    if (!value.is_array() && !value.is_null()) values = {text_of(value)};
    for (std::size_t i = 0; value.is_array() && i < value.size(); ++i) {
      value[i].is_primitive() && !value[i].is_null()
          ? values.push_back(text_of(value[i]))
          : add(value[i], fmt::format("{}.{}", name, i), depth + 1);
    }
    if (!value.is_array() || !values.empty()) add_values(name, values, depth);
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
