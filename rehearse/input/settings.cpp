#include "rehearse/input/settings.h"

#include <fmt/ranges.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>

#include "records/errors.h"
#include "records/places.h"
#include "records/text.h"
#include "runners/process.h"

namespace tunefork {
namespace {

struct UnreadKind {
  std::unique_ptr<RE2> names;
  Standing standing = Standing::blocking;
  std::string reason;
};

struct Glossary {
  std::map<std::string, std::string> synonyms;
  std::map<std::string, std::string> defaults;
  std::vector<UnreadKind> kinds;
};

const Glossary& glossary() {
  static const Glossary known = [] {
    const YAML::Node file = YAML::Load(read_file(resource("rehearse/input/settings.yml")));
    Glossary read{.defaults = file["harmless"].as<std::map<std::string, std::string>>()};
    for (const auto& entry : file["synonyms"]) {
      for (const std::string& other : words(entry.second.Scalar()))
        read.synonyms[other] = entry.first.Scalar();
    }
    for (const YAML::Node& kind : file["unread"]) {
      const std::string names = fmt::to_string(fmt::join(words(kind["names"].Scalar()), "|"));
      read.kinds.push_back(
          {std::make_unique<RE2>(names), standing_named(kind["standing"].Scalar()), kind["reason"].Scalar()});
    }
    return read;
  }();
  return known;
}

bool is_off(const std::string& value) {
  return RE2::FullMatch(value, R"((?i)|false|f|no|n|off|none|null|~|0|0\.0*|\[\]|\{\})");
}

}  // namespace

std::string canonical_name(const std::string& spelled) {
  std::string name = lowered(spelled);
  std::ranges::replace(name, '-', '_');
  RE2::Replace(&name, R"(^fsdp_config\.(fsdp_)?)", "fsdp_");
  RE2::Replace(
      &name, R"(^(accelerator_config|gradient_checkpointing_kwargs|model_init_kwargs|quantization_config)\.)",
      "");
  RE2::Replace(&name, R"(^deepspeed_config\.)", "launcher.");
  const auto synonym = glossary().synonyms.find(name);
  if (synonym != glossary().synonyms.end()) return synonym->second;
  // A launcher's flag for the job itself is the job's setting.
  return name.starts_with("launcher.fsdp_") ? canonical_name(name.substr(name.find('.') + 1)) : name;
}

void Settings::set(const std::string& name, Words values) {
  Entry& entry = entries_[canonical_name(name)];
  // Configs leave keys empty to mean that they say nothing.
  if (!entry.spelled.empty() && joined(values).empty()) return;
  entry = {name.starts_with("launcher.") ? name.substr(name.find('.') + 1) : name, std::move(values)};
}

const Settings::Entry* Settings::given(const std::string& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() || RE2::FullMatch(joined(found->second.values), "(?i)|none|null|~|auto")
             ? nullptr
             : &found->second;
}

bool Settings::has(const std::string& name) const { return entries_.contains(name); }

bool Settings::is_on(const std::string& name) const {
  return has(name) && !is_off(joined(entries_.at(name).values));
}

bool Settings::has_any_under(const std::string& prefix) const {
  const auto next = entries_.lower_bound(prefix);
  return next != entries_.end() && next->first.starts_with(prefix);
}

std::optional<std::string> Settings::peek(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  const std::string value = joined(entries_.at(name).values);
  return value.empty() || why_unknown(value) ? std::nullopt : std::optional(value);
}

std::optional<std::string> Settings::text(const std::string& name) {
  if (has(name) && !entries_.at(name).standing) entries_.at(name).standing = Standing::tested;
  const Entry* entry = given(name);
  if (entry == nullptr) return std::nullopt;
  std::string value = joined(entry->values);
  if (const auto reason = why_unknown(value))
    throw BadInput(fmt::format("{} is needed, and {}; set it in the environment or give the value",
                               entry->spelled, *reason));
  return value;
}

std::optional<std::string> Settings::word(const std::string& name) {
  const std::optional<std::string> value = text(name);
  return value ? std::optional(lowered(*value)) : std::nullopt;
}

void Settings::refuse(const std::string& name, const std::string& expected) const {
  const Entry& entry = entries_.at(name);
  throw BadInput(fmt::format("{} is '{}', which is not {}", entry.spelled, joined(entry.values), expected));
}

std::optional<double> Settings::number(const std::string& name, double least) {
  std::optional<std::string> value = text(name);
  if (!value && has(name) && entries_.at(name).values == Words{""})
    refuse(name, "a number; is a variable unset?");
  if (!value) return std::nullopt;
  std::erase(*value, '_');
  double number = 0;
  if (!RE2::FullMatch(*value, R"(([-+]?[\d.]+(?:[eE][-+]?\d+)?))", &number) || number < least)
    refuse(name, fmt::format("a number of at least {}", least));
  return number;
}

std::optional<std::int64_t> Settings::integer(const std::string& name, std::int64_t least) {
  const std::optional<double> value = number(name, static_cast<double>(least));
  if (!value) return std::nullopt;
  if (*value != std::floor(*value) || *value > 1e15) refuse(name, "a whole number");
  return static_cast<std::int64_t>(*value);
}

std::optional<bool> Settings::flag(const std::string& name) {
  const std::optional<std::string> value = word(name);
  if (!value) return std::nullopt;
  if (RE2::FullMatch(*value, "true|t|yes|y|on|1")) return true;
  if (!is_off(*value)) refuse(name, "true or false");
  return false;
}

Words Settings::list(const std::string& name) {
  std::string value = text(name).value_or("");
  RE2::GlobalReplace(&value, R"([,\[\]"'])", " ");
  return words(value);
}

void Settings::mark(const std::string& name, Standing standing, const std::string& reason) {
  if (!has(name)) return;
  entries_.at(name).standing = standing;
  entries_.at(name).reason = reason;
}

void Settings::remark(const std::string& subject, Standing standing, const std::string& reason) {
  if (std::ranges::count(remarks_, subject, &SettingResult::name) == 0)
    remarks_.push_back({subject, "", standing, reason});
}

std::vector<SettingResult> Settings::ledger() const {
  constexpr std::size_t longest_shown = 80;
  std::vector<SettingResult> ledger = remarks_;
  for (const auto& [name, entry] : entries_) {
    const std::string value = shown(joined(entry.values));
    const bool secret =
        RE2::PartialMatch(name, "(hub|auth|hf|access|api)_(token|key)$|^token$|secret|password");
    SettingResult& result =
        ledger.emplace_back(entry.spelled,
                            secret                         ? "[secret]"
                            : value.size() > longest_shown ? value.substr(0, longest_shown) + "..."
                                                           : value,
                            entry.standing.value_or(Standing::blocking), entry.reason);
    if (entry.standing) continue;
    const auto& kinds = glossary().kinds;
    const auto kind = std::ranges::find_if(
        kinds, [&](const UnreadKind& candidate) { return RE2::FullMatch(name, *candidate.names); });
    result.standing = kind->standing;
    result.reason = kind->reason;
    const auto& defaults = glossary().defaults;
    const bool harmless =
        defaults.contains(name) ? RE2::FullMatch(lowered(value), defaults.at(name)) : is_off(value);
    if (harmless && kind + 1 == kinds.end()) {
      result.standing = Standing::not_tested;
      result.reason = "tunefork does not know it, but it is off";
    } else if (harmless && result.standing != Standing::irrelevant) {
      result.standing = Standing::irrelevant;
      result.reason = "it changes nothing at this value";
    }
  }
  return ledger;
}

std::optional<fs::path> Settings::find(const std::string& path) const {
  std::error_code ignored;
  for (const fs::path& folder : folders) {
    if (fs::exists(folder / path, ignored)) return folder / path;
  }
  return std::nullopt;
}

}  // namespace tunefork
