#include "rehearse/input/glossary.h"

#include <fmt/ranges.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/places.h"
#include "base/process.h"
#include "base/text.h"

namespace tunefork {
namespace {

using Texts = std::map<std::string, std::string>;

struct UntestedKind {
  std::unique_ptr<RE2> names;
  std::string values;  // at which the kind applies; empty is any
  std::string off;     // values at which it changes nothing
  Standing standing = Standing::blocking;
  std::string reason;
};

struct Glossary {
  Texts synonyms;
  std::map<std::string, Texts> defaults;
  std::unique_ptr<RE2> training;
  std::vector<UntestedKind> kinds;
};

std::unique_ptr<RE2> any_of_words(const YAML::Node& patterns) {
  return std::make_unique<RE2>(fmt::to_string(fmt::join(words(patterns.Scalar()), "|")));
}

const Glossary& glossary() {
  static const Glossary known = [] {
    const YAML::Node file = YAML::Load(read_file(resource("rehearse/input/settings.yml")));
    Glossary read{.defaults = file["defaults"].as<std::map<std::string, Texts>>(),
                  .training = any_of_words(file["training"])};
    for (const auto& entry : file["synonyms"]) {
      for (const std::string& other : words(entry.second.Scalar()))
        read.synonyms[other] = entry.first.Scalar();
    }
    for (const YAML::Node& kind : file["untested"]) {
      read.kinds.push_back({any_of_words(kind["names"]), kind["values"].as<std::string>(""),
                            kind["off"].as<std::string>(""), standing_named(kind["standing"].Scalar()),
                            kind["reason"].Scalar()});
    }
    return read;
  }();
  return known;
}

}  // namespace

std::string canonical_name(const std::string& spelled) {
  std::string name = lowered(spelled);
  std::ranges::replace(name, '-', '_');
  RE2::Replace(&name, R"(^fsdp_config\.(fsdp_)?)", "fsdp_");
  RE2::Replace(
      &name,
      R"(^(accelerator_config|((gradient|activation)_checkpointing|model_init)_kwargs|quantization_config)\.)",
      "");
  RE2::Replace(&name, R"(^deepspeed_config\.)", "launcher.");
  const auto synonym = glossary().synonyms.find(name);
  if (synonym != glossary().synonyms.end()) return synonym->second;
  // A launcher's flag for the job itself is the job's setting.
  return name.starts_with("launcher.fsdp_") ? canonical_name(name.substr(name.find('.') + 1)) : name;
}

bool is_off(const std::string& value) {
  return RE2::FullMatch(value, R"((?i)|false|f|no|n|off|none|null|~|0|0\.0*|\[\]|\{\})");
}

bool shapes_training(const std::string& name) { return RE2::FullMatch(name, *glossary().training); }

SettingResult standing_by_name(const std::string& name, const std::string& value) {
  const std::string word = lowered(value);
  for (const UntestedKind& kind : glossary().kinds) {
    if (!RE2::FullMatch(name, *kind.names) || (!kind.values.empty() && !RE2::FullMatch(word, kind.values)))
      continue;
    if (RE2::FullMatch(word, kind.off))
      return {name, value, Standing::irrelevant, "it changes nothing at this value"};
    return {name, value, kind.standing, kind.reason};
  }
  return {name, value, Standing::blocking,
          "tunefork does not know it; if it does not affect training, name it with --ignore"};
}

Defaults listed_defaults(const std::string& program) {
  Defaults defaults;
  for (const auto& [name, value] : glossary().defaults.at(program))
    defaults[name] = {value, program + "'s default"};
  return defaults;
}

}  // namespace tunefork
