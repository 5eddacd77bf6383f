#include "reports/defects.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "reports/listings.h"
#include "reports/safe_text.h"
#include "reports/traits.h"
#include "reports/wording.h"

namespace tunefork {
namespace {

using Cases = std::vector<const CaseResult*>;

void put_plainest_first(Cases& cases) {
  std::ranges::stable_sort(cases, {}, [](const CaseResult* result) {
    return std::pair(result->waived, result->verdict.causes.size());
  });
}

std::vector<std::string> values_of(const Cases& cases, std::string JobTraits::* trait) {
  std::vector<std::string> values;
  for (const CaseResult* result : cases) {
    const std::string value = traits_of(result->id).*trait;
    if (!value.empty() && std::ranges::count(values, value) == 0) values.push_back(value);
  }
  return values;
}

std::string headline_of(const Results& results, const std::string& cause, const Cases& cases) {
  if (cause == unexplained)
    return "A job fails for a cause that tunefork cannot name: " + cases.front()->verdict.summary;
  std::string words = results.causes.contains(cause) ? results.causes.at(cause) : cause;
  if (const auto strategies = values_of(cases, &JobTraits::strategy);
      words.starts_with("ranks ") && strategies.size() == 1)
    words.insert(0, strategies.front() + " ");
  static const RE2 a_name(R"(^(peft|accelerate|transformers|torch|bitsandbytes|\w*_))");
  if (!words.empty() && !RE2::PartialMatch(words, a_name))
    words[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(words[0])));
  return words + ".";
}

std::string affected_by(const Cases& cases) {
  std::vector<std::string> parts;
  for (const auto trait : all_traits) {
    if (const auto values = values_of(cases, trait); !values.empty()) parts.push_back(a_few_of(values, 4));
  }
  return fmt::format("{}{}seen in {}", fmt::join(parts, "; "), parts.empty() ? "" : "; ",
                     counted(std::ssize(cases), "case"));
}

Advice advice_for(const Defect& defect, const StackResult& stack) {
  std::vector<std::string> ids;
  std::string cure;
  for (const CaseResult* result : defect.cases) {
    // What the user's own code does is no release's fault.
    if (result->verdict.plugin.empty() && !result->id.starts_with("audit/")) ids.push_back(result->id);
    if (cure.empty()) cure = result->verdict.passes_with;
  }
  const bool is_the_stacks = !ids.empty() && stack.machine.injected_fault.empty();
  Advice advice = is_the_stacks ? advice_on(defect.cause, ids, stack.packages) : Advice{};
  if (!cure.empty()) advice.workaround = printable(cure) + " (tried on this stack)";
  return advice;
}

}  // namespace

void describe(Defect& defect, const Results& results, Cases& cases) {
  put_plainest_first(cases);
  defect.headline = printable(headline_of(results, defect.cause, cases));
  defect.affects = printable(affected_by(cases));
}

std::vector<Defect> defects_among(const Results& results, const StackResult& stack,
                                  const std::vector<const CaseResult*>& cases) {
  std::map<std::pair<std::string, std::string>, Defect> by_cause;  // a plugin's fault is a defect apart
  for (const CaseResult* result : cases) {
    const Verdict& verdict = result->verdict;
    if (!is_failure(verdict.outcome)) continue;
    for (const std::string& cause :
         verdict.causes.empty() ? std::vector<std::string>{unexplained} : verdict.causes) {
      Defect& defect = by_cause[{cause, verdict.plugin}];
      defect.cause = cause;
      defect.cases.push_back(result);
      defect.waived = defect.waived && result->waived;
      defect.is_silent = defect.is_silent || verdict.outcome == Outcome::fail;
    }
  }
  std::vector<Defect> defects;
  for (auto& [key, defect] : by_cause) {
    describe(defect, results, defect.cases);
    defect.advice = advice_for(defect, stack);
    defect.cause = printable(defect.cause);
    defects.push_back(std::move(defect));
  }
  put_in_order(defects);
  return defects;
}

void put_in_order(std::vector<Defect>& defects) {
  std::ranges::stable_sort(defects, std::greater(), [](const Defect& defect) {
    return std::tuple(!defect.waived, defect.is_silent, defect.cases.size());
  });
}

std::vector<Defect> defects_of(const Results& results, const StackResult& stack) {
  std::vector<const CaseResult*> cases;
  for (const CaseResult& result : stack.cases) cases.push_back(&result);
  return defects_among(results, stack, cases);
}

std::vector<DefectLine> lines_of(const Defect& defect) {
  const Advice& advice = defect.advice;
  std::vector<DefectLine> lines{{"Affects", defect.affects}};
  if (defect.cause == unexplained || defect.cases.front()->id.starts_with("audit/")) return lines;
  if (!defect.cases.front()->verdict.plugin.empty()) {
    lines.push_back({"Where", "in your plugin, since the case does not fail this way without it"});
  } else {
    lines.push_back({advice.is_only_alike ? "Similar report" : "Upstream",
                     advice.link.empty() ? "tunefork knows of no report" : advice.link});
    lines.push_back({"Free of it", advice.free_of_it.empty()
                                       ? "no release that tunefork has run on these cases"
                                       : in_words(advice.free_of_it)});
  }
  if (!advice.workaround.empty()) lines.push_back({"Workaround", advice.workaround});
  return lines;
}

std::string whole_account_of(const Results& results, const StackResult& stack, const CaseResult& result) {
  std::string text;
  for (const Defect& defect : defects_among(results, stack, {&result})) text += plain_text(defect, "  ");
  return fmt::format("{}{}", text, fmt::join(account_of(results, stack, result), "\n"));
}

std::string plain_text(const Defect& defect, const std::string& indent) {
  std::string text = fmt::format("{} ({})\n", defect.headline, defect.cause);
  for (const DefectLine& line : lines_of(defect))
    text += fmt::format("{}{}: {}\n", indent, line.label, line.text);
  return text;
}

}  // namespace tunefork
