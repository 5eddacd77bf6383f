#include "reports/safe_text.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <sstream>

#include "base/places.h"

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

// How the names of arguments and keys end.
const std::string secret_setting =
    "(?:pass(?:w(?:or)?d|phrase)|api[_-]?key|(?:hf|hub|auth|access)[_-]token|secret(?:[_-]access)?[_-]key|"
    "client[_-]secret)";

bool is_secret_variable(const std::string& name) {
  static const RE2 secret(
      "(?i)pass(w(or)?d|phrase|code)|secret|credential|token(?:[^si]|$)|authorization|(keys?|pwd|pass)(_|\\d|"
      "$)|"
      "(^|_)(pw|pat|auth|creds?|jwt|cookie|(api|access|auth)_?tokens)(_|\\d|$)");
  static const RE2 ordinary(
      "(?i)^(old)?pwd$|(by|com|ask)pass|(mon|hot|tur)key|(^|_)(pad|eos|bos|unk|sep|cls|mask|image)_token|"
      "_(file|path|dir|sock)$");
  return RE2::PartialMatch(name, secret) && !RE2::PartialMatch(name, ordinary);
}

// What a switch, a count or a file's name is set to would garble the reports, and gives nothing away.
bool could_be_secret(const std::string& value, bool is_password) {
  std::error_code ignored;
  if (value.starts_with('/') && fs::exists(value, ignored)) return false;
  if (RE2::FullMatch(value, "(?i)true|false|none|null|(en|dis)abled|required|optional")) return false;
  return is_password ? value.size() >= 4 : value.size() >= 8 && !RE2::FullMatch(value, R"(\d{1,11})");
}

// How much of `address`, the text after "://", is a user and a password. People do not encode their
// passwords, so one may hold any of / ? # @, and an @ may also start a git revision.
std::size_t credentials_length(const std::string& address, bool is_git) {
  static const RE2 before_host(
      R"(^(.*)@(?:[\w.-]+\.[a-zA-Z]{2,}|\d+(?:\.\d+){3}|localhost|\[[\w:]+\]|[\w-]+:\d+)(?::\d+)?\.?(?:$|[^\w.:@-]|:$))",
      RE2::Latin1);
  static const RE2 before_any(R"(^(.*)@)", RE2::Latin1);
  static const RE2 public_start(R"(^(?:[/\[]|git@|(?:[\w-]+(?:\.[\w-]+)+|localhost)(?:$|[/?#"'])))",
                                RE2::Latin1);
  static const RE2 host_and_port(R"(^(?:[\w-]+(?:\.[\w-]+)+|localhost):\d+(?:$|[/?#"']))", RE2::Latin1);
  static const RE2 may_be_host(R"(^[\w-]+(?::\d+)?(?:$|[/?#"']))", RE2::Latin1);
  std::string found;
  if (RE2::PartialMatch(address, public_start)) return 0;
  if (RE2::PartialMatch(address, before_host, &found)) return found.size();
  // What is left has a host of one word, which looks like a revision.
  const bool has_colon = address.find(':') < address.find('/');
  if (RE2::PartialMatch(address, host_and_port) ||
      (RE2::PartialMatch(address, may_be_host) && (is_git || !has_colon)))
    return 0;
  RE2::PartialMatch(is_git ? address.substr(0, address.rfind(".git@")) : address, before_any, &found);
  return found.size();
}

// The text, with what `change` makes of the user and password of each address.
template <class Change>
std::string with_credentials(const std::string& text, const Change& change) {
  std::string changed;
  std::size_t done = 0;
  for (std::size_t mark = text.find("://"); mark != std::string::npos;) {
    const std::size_t start = mark + 3;
    const std::size_t scheme = mark < 12 ? 0 : mark - 12;
    const bool is_git = text.substr(scheme, mark - scheme).find("git") != std::string::npos;
    mark = text.find("://", start);
    const std::string_view rest = std::string_view(text).substr(start, mark - start);
    const std::size_t length =
        credentials_length(std::string(rest.substr(0, rest.find_first_of(" \t\r\n"))), is_git);
    if (length == 0) continue;
    changed += text.substr(done, start - done) + change(text.substr(start, length));
    done = start + length;
  }
  return changed + text.substr(done);
}

// Adds the values of secret variables, and the passwords in the addresses of any variable. The longest come
// first, since one may hold another.
std::vector<std::string> secret_values(std::vector<std::string> values) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string name;
    std::string value;
    static const RE2 assignment(R"((?s)([^=]*)=\s*(.*?)\s*)", RE2::Latin1);
    if (!RE2::FullMatch(*entry, assignment, &name, &value)) continue;
    with_credentials(value, [&](const std::string& credentials) {
      const std::size_t colon = credentials.find(':');
      const std::string user = credentials.substr(0, colon);
      const std::string password = colon == std::string::npos ? "" : credentials.substr(colon + 1);
      if (could_be_secret(password, true)) values.push_back(password);
      if (user.size() >= 16 && user.find('.') == std::string::npos) values.push_back(user);  // a token
      return credentials;
    });
    if (!is_secret_variable(name) || !could_be_secret(value, RE2::PartialMatch(name, "(?i)pass|pw")))
      continue;
    values.push_back(value);
    // A summary has only one line of an error.
    std::istringstream lines(value);
    for (std::string line; std::getline(lines, line);) {
      if (line != value && line.size() >= 16) values.push_back(line);
    }
  }
  std::ranges::sort(values, std::greater(), &std::string::size);
  return values;
}

// Matches the value as it is, and as URLs, repr(), JSON, HTML and the shell write it.
std::string in_any_spelling(const std::string& value) {
  if (value.size() > 1024) return RE2::QuoteMeta(value);
  std::string pattern;
  for (std::size_t i = 0; i < value.size(); ++i) {
    int byte = static_cast<unsigned char>(value[i]);
    const bool is_encoded = RE2::FullMatch(value.substr(i, 3), "%([[:xdigit:]]{2})", RE2::Hex(&byte));
    if (is_encoded) i += 2;
    const auto c = static_cast<char>(byte);
    if (!is_encoded && std::isalnum(byte) != 0) {
      pattern += c;
      continue;
    }
    pattern += fmt::format(R"((?:\\*\x{0:02x}|(?i:(?:%(?:25)?|\\+x|\\+u00|&#x){0:02x};?)|&#0?{0};)", byte);
    if (std::isspace(byte) != 0) pattern += R"(|\s+|\+|\\+[nrt])";
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos) pattern += R"(|&[a-z]+;|'"'"'|'\\'')";
    // An escape stands for all the bytes of a character.
    if (byte >= 0xC0) pattern += R"(|(?:\\+[xuU][[:xdigit:]]{2,8}){1,2})";
    pattern += byte >= 0x80 && byte < 0xC0 ? ")?" : ")";
  }
  return pattern;
}

// Matches what is left of the value where a long message was cut off in the middle of it.
std::string cut_short(const std::string& value) {
  constexpr std::size_t harmless = 4;
  std::string rest;
  for (std::size_t i = std::min<std::size_t>(value.size(), 300); i-- > harmless;)
    rest = fmt::format("(?:{}{})?", RE2::QuoteMeta(value.substr(i, 1)), rest);
  return RE2::QuoteMeta(value.substr(0, harmless)) + rest + R"(\.\.\.)";
}

Rules secret_rules(const std::set<std::string>& given) {
  Rules rules;
  for (const std::string& value : secret_values({given.begin(), given.end()})) {
    // A short one may be a part of any word or number.
    const bool is_word = value.size() < 8 && RE2::FullMatch(value, R"(\w+)");
    const char* edge = is_word ? R"(\b)" : "";
    rules.emplace_back(fmt::format(R"(\[secret\]|{0}{1}{0})", edge, in_any_spelling(value)), "[secret]");
    if (!is_word) rules.emplace_back(cut_short(value), "[secret]...");
  }
  // An address that was cut off before its @.
  rules.emplace_back(R"(://[^/\s:@\[]+:\d*[^\d/\s@.][^\s@]*\.\.\.)", "://[secret]...");
  rules.emplace_back(
      R"(\b(hf_[A-Za-z0-9]{20,}|(gh[opsur]_|github_pat_|glpat-|pypi-|xox[abp]-|sk-)[\w-]{20,}|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*))",
      "[secret]");
  rules.emplace_back(
      R"((?i)(\bBearer |\bAuthorization['"]?: ['"]?(?:Basic|Token) |[?&][\w-]*(?:token|key|signature|sig|secret|password|credential)=)[^\s&'"]+)",
      R"(\1[secret])");
  // Settings that are printed with their names, as in a connection string, a dictionary or a command.
  const std::string name = "(?i)(" + secret_setting;
  rules.emplace_back(name + R"(['"]?\s?[=:]\s?')(?:[^'\\\n<]|\\.)(?:[^'\\\n]|\\.)*')", R"(\1[secret]')");
  rules.emplace_back(name + R"(['"]?\s?[=:]\s?")(?:[^"\\\n<]|\\.)(?:[^"\\\n]|\\.)*")", R"(\1[secret]")");
  // A digit or a sign tells a value from a variable in a traceback.
  rules.emplace_back(name + R"(=)[a-z_]*[\d!@#$%^*+/?~-][^\s'",;)]*)", R"(\1[secret])");
  rules.emplace_back(R"((/t/)[\w-]{16,})", R"(\1[secret])");  // in a conda channel's address
  return rules;
}

class KnownSecrets {
 public:
  void add(const std::string& value) {
    const std::scoped_lock lock(mutex_);
    if (given_.insert(value).second) rules_.reset();
  }

  std::shared_ptr<const Rules> rules() {
    const std::scoped_lock lock(mutex_);
    if (!rules_) rules_ = std::make_shared<Rules>(secret_rules(given_));
    return rules_;
  }

 private:
  std::mutex mutex_;
  std::set<std::string> given_;
  std::shared_ptr<const Rules> rules_;
};

KnownSecrets& known_secrets() {
  static KnownSecrets known;
  return known;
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
  folder(resource("drivers").parent_path(), R"(\1tunefork)");
  folder(variable("TUNEFORK_CACHE"), R"(\1$TUNEFORK_CACHE)");
  folder(variable("HOME"), R"(\1~)");
  rules.emplace_back(R"((^|[^\w.~])(?:/[\w.-]+)*?/(?:home|Users)/[^/\s"':]+)", R"(\1~)");
  folder("/root", R"(\1~)");
  if (variable("USER").size() > 2)
    rules.emplace_back("/" + RE2::QuoteMeta(variable("USER")) + "/", "/[user]/");

  // Links to the public projects are what a waiver or an error is read for, so those are set aside.
  rules.emplace_back(
      R"(://((?:\[secret\]@|git@)?(?:[\w-]+\.)*(?:github\.com|gitlab\.com|huggingface\.co|pytorch\.org|deepspeed\.ai|readthedocs\.io|python\.org))([/\s:]|$))",
      ":\x01\\1\\2");
  rules.emplace_back(R"((://(?:\[secret\]@|git@)?)\w[\w.-]*)", R"(\1[host])");
  rules.emplace_back(":\x01", "://");
  rules.emplace_back(R"(\b(\d{1,3}\.){3}\d{1,3}(\]?:\d|\]|<\d))", R"([address]\2)");
  rules.emplace_back(R"(\[[[:xdigit:]]*:[[:xdigit:]:]*:[[:xdigit:]]+(?:%\w+)?\](:\d))", R"([address]\1)");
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
  for (std::string* text : {&result.verdict.summary, &result.verdict.traceback, &result.verdict.passes_with,
                            &result.verdict.remedy, &result.verdict.plugin, &result.waiver})
    change(*text);
  std::ranges::for_each(result.verdict.notes, change);
  for (JudgedClaim& claim : result.verdict.claims) change(claim.summary);
}

}  // namespace

void hide_if_secret(const std::string& name, const std::string& value) {
  static const RE2 surely("(?i)(?:" + secret_setting +
                          "|secret|auth|credentials?|(wandb|swanlab|comet|hf|openai|access|private)_key|(^|("
                          "wandb|gh|github|api)_)token)$");
  // In a job, a key is also a column of the data, and a token one of the tokenizer's.
  static const RE2 column_or_token(R"([a-z_. ]+\d?|<.*>|\[.*\])");
  std::string plain = name;
  std::ranges::replace_if(plain, [](char c) { return c == '-' || c == '.'; }, '_');
  if (!is_secret_variable(plain)) return;
  const bool is_sure = RE2::PartialMatch(plain, surely);
  if (could_be_secret(value, is_sure) && (is_sure || !RE2::FullMatch(value, column_or_token)))
    known_secrets().add(value);
}

std::string without_secrets(const std::string& text) {
  return rewritten(with_credentials(text, [](const std::string&) { return "[secret]"; }),
                   *known_secrets().rules());
}

std::string redacted(const std::string& text) {
  static const Rules rules = place_rules();
  return text.empty() ? text : rewritten(without_secrets(text), rules);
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
        if (RE2::PartialMatch(setting.name, "(?i)" + secret_setting + "$") &&
            could_be_secret(setting.value, true))
          setting.value = "[secret]";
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
