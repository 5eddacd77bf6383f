#include "rehearse/input/settings.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/process.h"
#include "base/text.h"
#include "reports/safe_text.h"

namespace tunefork {

void Settings::set(const std::string& name, Words values) {
  hide_if_secret(name, joined(values));
  const bool of_launcher = name.starts_with("launcher.");
  std::string program_name = of_launcher ? "" : name.substr(0, name.find('.'));
  std::ranges::replace(program_name, '-', '_');
  if (!of_launcher) program_names_.insert(program_name);
  Entry& entry = entries_[canonical_name(name)];
  // Configs leave keys empty to mean that they say nothing.
  if (!entry.spelled.empty() && joined(values).empty()) return;
  entry = {of_launcher ? name.substr(name.find('.') + 1) : name, std::move(values)};
  entry.program_name = program_name;
}

void Settings::set_deepspeed_config(std::string json) {
  if (!deepspeed_config_.empty()) {
    for (const std::string& name : names_under("deepspeed.")) entries_.erase(name);
  }
  deepspeed_config_ = std::move(json);
}

bool Settings::says(const std::string& name) const {
  return has(name) && !RE2::FullMatch(joined(entries_.at(name).values), "(?i)|none|null|~|auto");
}

bool Settings::has(const std::string& name) const { return entries_.contains(name); }

bool Settings::is_on(const std::string& name) const {
  return has(name) && !is_off(joined(entries_.at(name).values));
}

bool Settings::has_any_under(const std::string& prefix) const {
  const auto next = entries_.lower_bound(prefix);
  return next != entries_.end() && next->first.starts_with(prefix);
}

std::vector<std::string> Settings::names_under(const std::string& prefix) const {
  std::vector<std::string> names;
  for (auto entry = entries_.lower_bound(prefix); entry != entries_.end() && entry->first.starts_with(prefix);
       ++entry)
    names.push_back(entry->first);
  return names;
}

std::string Settings::quoted(const std::string& name) const {
  return entries_.at(name).spelled + "=" + shown(joined(entries_.at(name).values));
}

void Settings::count_as_read(const std::string& name) {
  if (has(name)) entries_.at(name).read = true;
}

std::optional<std::string> Settings::peek(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  const std::string value = joined(entries_.at(name).values);
  return value.empty() || why_unknown(value) ? std::nullopt : std::optional(value);
}

std::optional<std::string> Settings::text(const std::string& name) {
  if (!says(name)) {
    const auto found = defaults.find(name);
    if (found == defaults.end()) return std::nullopt;
    assume(name, found->second.value, found->second.source);
    return found->second.value;
  }
  Entry& entry = entries_.at(name);
  entry.read = true;
  std::string value = joined(entry.values);
  if (const auto reason = why_unknown(value)) {
    const bool set_by_script = reason->find(" on line ") != std::string::npos;
    throw BadInput(fmt::format("{} is needed, and {}; {}", entry.spelled, *reason,
                               set_by_script ? "give the value in a command after --"
                                             : "set it in the environment or give the value"));
  }
  return value;
}

std::optional<std::string> Settings::word(const std::string& name) {
  const std::optional<std::string> value = text(name);
  return value ? std::optional(lowered(*value)) : std::nullopt;
}

void Settings::refuse(const std::string& name, const std::string& expected) const {
  const Entry entry = has(name) ? entries_.at(name) : Entry{name, {defaults.at(name).value}};
  throw BadInput(fmt::format("{} is '{}', which is not {}", entry.spelled, joined(entry.values), expected));
}

std::optional<double> Settings::number(const std::string& name, double least) {
  if (has(name) && entries_.at(name).values == Words{""}) refuse(name, "a number; is a variable unset?");
  std::optional<std::string> value = text(name);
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
  // A default that did not run must not hide among the assumptions.
  if (const auto assumed = std::ranges::find(assumed_, name, &SettingResult::name);
      assumed != assumed_.end() && standing != Standing::tested) {
    if (standing == Standing::irrelevant) {
      assumed_.erase(assumed);
    } else {
      *assumed = {name, assumed->value, standing, reason};
    }
    return;
  }
  if (!has(name)) return;
  entries_.at(name).standing = standing;
  entries_.at(name).reason = reason;
}

void Settings::mark_under(const std::string& prefix, Standing standing, const std::string& reason) {
  for (const std::string& name : names_under(prefix)) {
    if (!entries_.at(name).standing) mark(name, standing, reason);
  }
}

void Settings::assume(const std::string& name, const std::string& value, const std::string& reason) {
  if (std::ranges::count(assumed_, name, &SettingResult::name) == 0)
    assumed_.push_back({name, value, Standing::assumed, reason});
}

void Settings::comment_on_name(const std::string& name, const std::string& comment) {
  for (auto& [canonical, entry] : entries_) {
    if (entry.program_name == name) entry.comment = comment;
  }
}

void Settings::reject_name(const std::string& name, const std::string& reason) {
  bool listed = false;  // another name of the same setting may have replaced it
  for (auto& [canonical, entry] : entries_) {
    if (entry.program_name != name) continue;
    entry.comment = reason;
    entry.rejected = listed = true;
  }
  if (!listed) remark(name, Standing::blocking, reason);
}

bool Settings::was_read(const std::string& name) const { return has(name) && entries_.at(name).read; }

std::vector<std::string> Settings::unmarked() const {
  std::vector<std::string> names = names_under("");
  std::erase_if(names, [&](const std::string& name) { return entries_.at(name).standing.has_value(); });
  return names;
}

void Settings::remark(const std::string& subject, Standing standing, const std::string& reason) {
  if (std::ranges::count(remarks_, subject, &SettingResult::name) == 0)
    remarks_.push_back({subject, "", standing, reason});
}

std::vector<SettingResult> Settings::standings() const {
  constexpr std::size_t longest_shown = 80;
  std::vector<SettingResult> standings = remarks_;
  for (const auto& [name, entry] : entries_) {
    const std::string value = shown(joined(entry.values));
    const bool secret =
        RE2::PartialMatch(name, "(hub|auth|hf|access|api)_(token|key)$|^token$|secret|password");
    SettingResult& result =
        standings.emplace_back(entry.standing ? SettingResult{"", "", *entry.standing, entry.reason}
                                              : standing_by_name(name, value));
    if (entry.rejected) result = {"", "", Standing::blocking, ""};
    if (!entry.comment.empty()) result.reason += (result.reason.empty() ? "" : "; ") + entry.comment;
    result.name = entry.spelled;
    result.value = secret                         ? "[secret]"
                   : value.size() > longest_shown ? value.substr(0, longest_shown) + "..."
                                                  : value;
  }
  standings.insert(standings.end(), assumed_.begin(), assumed_.end());
  return standings;
}

std::optional<fs::path> Settings::find(const std::string& path) const {
  std::error_code ignored;
  for (const fs::path& folder : folders) {
    if (fs::exists(folder / path, ignored)) return folder / path;
  }
  return std::nullopt;
}

}  // namespace tunefork
