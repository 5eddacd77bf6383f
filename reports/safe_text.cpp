#include "reports/safe_text.h"

#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <list>

#include "records/places.h"

namespace tunefork {
namespace {

struct Rule {
  // As bytes, since the text need not be UTF-8.
  Rule(const std::string& pattern, const char* stand_in)
      : pattern(pattern, RE2::Latin1), stand_in(stand_in) {}

  RE2 pattern;
  const char* stand_in;
};
using Rules = std::list<Rule>;

Rules secret_rules() {
  Rules rules;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string value;
    if (RE2::FullMatch(
            *entry, R"((?is)(?:\w*_)?(?:token|secret|password|passwd|key|credentials?)(?:_\w*)?=([^/].{7,}))",
            &value))
      rules.emplace_back(RE2::QuoteMeta(value), "[secret]");
  }
  rules.emplace_back(R"((://)[^/\s]*@)", R"(\1[secret]@)");
  rules.emplace_back(
      R"(\b(hf_[A-Za-z0-9]{20,}|(gh[opsur]_|github_pat_|glpat-|pypi-|xox[abp]-|sk-)[\w-]{20,}|A[KS]IA[A-Z0-9]{16}))",
      "[secret]");
  rules.emplace_back(
      R"((?i)(\bBearer |[?&][\w-]*(?:token|key|signature|sig|secret|password|credential)=)[^\s&'"]+)",
      R"(\1[secret])");
  rules.emplace_back(R"((/t/)[\w-]{16,})", R"(\1[secret])");  // in a conda channel's address
  return rules;
}

Rules place_rules() {
  Rules rules;
  const auto folder = [&](const std::string& path, const char* stand_in) {
    if (path.size() > 1)
      rules.emplace_back(
          R"((^|[^\w.]))" + RE2::QuoteMeta(path.substr(0, path.find_last_not_of('/') + 1)) + R"(\b)",
          stand_in);
  };
  rules.emplace_back(R"re(File "[^"\n]*/(site|dist)-packages/)re", "File \".../\\1-packages/");
  rules.emplace_back(R"(/[^\s"'(]*/lib/python[\d.]+/(site|dist)-packages/)", R"(.../\1-packages/)");
  folder(resource("runners").parent_path(), R"(\1tunefork)");
  folder(variable("TUNEFORK_CACHE"), R"(\1$TUNEFORK_CACHE)");
  folder(variable("HOME"), R"(\1~)");
  rules.emplace_back(R"((^|[^\w.~])(?:/[\w.-]+)*?/(?:home|Users)/[^/\s"':]+)", R"(\1~)");
  folder("/root", R"(\1~)");
  if (variable("USER").size() > 2)
    rules.emplace_back("/" + RE2::QuoteMeta(variable("USER")) + "/", "/[user]/");

  // Links to the public projects are what a waiver or an error is read for, so those are set aside.
  rules.emplace_back(
      R"(://((?:\[secret\]@)?(?:[\w-]+\.)*(?:github\.com|gitlab\.com|huggingface\.co|pytorch\.org|deepspeed\.ai|readthedocs\.io|python\.org))([/\s:]|$))",
      ":\x01\\1\\2");
  rules.emplace_back(R"((://(?:\[secret\]@)?)\w[\w.-]*)", R"(\1[host])");
  rules.emplace_back(":\x01", "://");
  rules.emplace_back(R"(\b(\d{1,3}\.){3}\d{1,3}(\]?:\d|\]|<\d))", R"([address]\2)");
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  const std::string host = std::string(name.data()).substr(0, std::string_view(name.data()).find('.'));
  // A name that is also a word of the reports tells nothing, and taking it out would garble them.
  if (!RE2::FullMatch(host, ".?|localhost|host|cpu|gpu|cuda|rank|node|tunefork|default"))
    rules.emplace_back(R"(\b)" + RE2::QuoteMeta(host) + R"((\.[a-z][\w-]*)*\b)", "[host]");
  return rules;
}

std::string rewritten(std::string text, const Rules& rules) {
  for (const Rule& rule : rules) RE2::GlobalReplace(&text, rule.pattern, rule.stand_in);
  return text;
}

template <class Change>
void for_each_text(CaseResult& result, const Change& change) {
  for (std::string* text : {&result.verdict.summary, &result.verdict.traceback, &result.waiver})
    change(*text);
  std::ranges::for_each(result.verdict.notes, change);
}

}  // namespace

std::string without_secrets(std::string text) {
  static const Rules rules = secret_rules();
  return rewritten(std::move(text), rules);
}

std::string redacted(std::string text) {
  static const Rules rules = place_rules();
  return text.empty() ? text : rewritten(without_secrets(std::move(text)), rules);
}

CaseResult redacted(CaseResult result) {
  for_each_text(result, [](std::string& text) { text = redacted(text); });
  return result;
}

Results redacted(Results results) {
  std::map<std::string, std::string> known;  // most sentences repeat
  const auto redact = [&](std::string& text) {
    const auto [entry, is_new] = known.try_emplace(text);
    if (is_new) entry->second = redacted(text);
    text = entry->second;
  };
  for (StackResult& stack : results.stacks) {
    for (std::string* text : {&stack.name, &stack.argument, &stack.problem, &stack.machine.topology})
      redact(*text);
    std::ranges::for_each(stack.notes, redact);
    if (stack.rehearsal) {
      std::ranges::for_each(stack.rehearsal->understood, redact);
      for (SettingResult& setting : stack.rehearsal->settings) {
        for (std::string* text : {&setting.name, &setting.value, &setting.reason}) redact(*text);
      }
    }
    for (Waiver& waiver : stack.waivers) redact(waiver.reason);
    for (CaseResult& result : stack.cases) for_each_text(result, redact);
  }
  return results;
}

std::string printable(const std::string& text) {
  std::string clean;
  for (std::size_t i = 0; i < text.size();) {
    const auto lead = static_cast<unsigned char>(text[i]);
    const int ones = std::countl_one(lead);
    const int length = std::max(ones, 1);
    char32_t code = lead & (0x7FU >> ones);
    bool valid = ones != 1 && ones <= 4 && i + length <= text.size();
    for (int k = 1; valid && k < length; ++k) {
      valid = (text[i + k] & 0xC0) == 0x80;
      code = code << 6U | (text[i + k] & 0x3FU);
    }
    const char32_t least = length == 1 ? 0x20 : length == 2 ? 0xA0 : length == 3 ? 0x800 : 0x10000;
    const bool excluded = code == 0x7F || (code >= 0xD800 && code <= 0xDFFF) || code == 0xFFFE ||
                          code == 0xFFFF || code > 0x10FFFF;
    valid = valid && ((code >= least && !excluded) || lead == '\n' || lead == '\t');
    clean += valid ? text.substr(i, length) : "\uFFFD";
    i += valid ? length : 1;
  }
  return clean;
}

}  // namespace tunefork
