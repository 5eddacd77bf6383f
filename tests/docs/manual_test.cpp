// The manual has an entry for every name that a report can show, and its counts are those of the stored
// results.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/enums.h"
#include "base/files.h"
#include "base/places.h"
#include "base/process.h"
#include "judge/causes/causes.h"
#include "records/results.h"
#include "reports/known/advice.h"
#include "suites/case.h"
#include "suites/space/space.h"

namespace tunefork {
namespace {

bool has_entry(const std::string& page, std::string_view name) {
  return read_file(TUNEFORK_TESTS "/../docs/" + page).find("\n| `" + std::string(name) + "` |") !=
         std::string::npos;
}

TEST(Manual, ExplainsEveryCause) {
  for (const Cause cause : every<Cause>()) EXPECT_TRUE(has_entry("causes.md", name(cause))) << name(cause);
}

TEST(Manual, StatesEveryRequirement) {
  for (const Case& entry : all_cases())
    ASSERT_TRUE(has_entry("requirements.md", entry.requirement)) << entry.id;
}

TEST(Manual, ListsEverySettingOfTheSpace) {
  const std::string page = read_file(TUNEFORK_TESTS "/../docs/exploring.md");
  const std::set<std::string> in_other_segments{"model",         "method",       "strategy",    "devices",
                                                "context-ranks", "tensor-ranks", "expert-ranks"};
  for (const space::Axis& axis : space::axes()) {
    if (in_other_segments.contains(axis.name)) continue;
    for (const space::Value& value : axis.values | std::views::drop(1))
      EXPECT_NE(page.find("`" + value.id + "`"), std::string::npos) << value.id;
  }
}

TEST(Requirements, EachHaveATitle) {
  for (const Case& entry : all_cases())
    ASSERT_TRUE(requirement_titles().contains(entry.requirement)) << entry.id;
}

TEST(Manual, HasTheFindingsThatTheReportsQuote) {
  const std::string page = read_file(TUNEFORK_TESTS "/../docs/findings.md");
  std::vector<std::string> in_the_page;
  std::string_view rest = page;
  for (std::string id, workaround;
       RE2::FindAndConsume(&rest, R"(\| `(\w+/[^`]+)` \| ?([^|]*)\|)", &id, &workaround);)
    in_the_page.push_back(id + (workaround.empty() ? "" : ", with a workaround"));
  std::vector<std::string> shipped;
  for (const Finding& finding : shipped_knowledge().findings)
    shipped.push_back(finding.case_id + (finding.workaround.empty() ? "" : ", with a workaround"));
  EXPECT_EQ(shipped, in_the_page);
}

TEST(History, IsWhatTheReportsKnowOfPastReleases) {
  const ScratchFolder folder;
  const Finished ran = run_program({{TUNEFORK_TESTS "/../ci/history", "--seen", folder.path() / "seen.json"},
                                    {{"TUNEFORK", own_program("tunefork")}}});
  ASSERT_EQ(ran.status, 0) << ran.output;
  EXPECT_TRUE(read_file(folder.path() / "seen.json") == read_file(resource("reports/known/seen.json")))
      << "Run: ci/history --seen reports/known/seen.json";
}

TEST(Manual, CountsTheOutcomesOfThePublishedHistory) {
  const std::string readme = read_file(TUNEFORK_TESTS "/../README.md");
  int stacks = 0;
  for (const auto& file : fs::directory_iterator(TUNEFORK_TESTS "/../reports/history")) {
    const Results results = parse_results(run_program({{"xzcat", file.path()}}).output);
    const StackResult& stack = results.stacks.at(0);
    const auto count = [&](Outcome outcome) {
      return std::ranges::count(stack.cases, outcome,
                                [](const CaseResult& entry) { return entry.verdict.outcome; });
    };
    EXPECT_THAT(readme, testing::ContainsRegex(fmt::format(
                            "\n[|] {} [|][^\n]* {} [|] {} [|] {} [|] {} [|]\n",
                            stack.packages.at("transformers"), count(Outcome::pass), count(Outcome::fail),
                            count(Outcome::crash), count(Outcome::unsupported))));
    EXPECT_EQ(count(Outcome::error) + count(Outcome::hang), 0) << file.path();
    for (const CaseResult& result : stack.cases)
      EXPECT_THAT(result.verdict.causes, testing::Not(testing::Contains(unexplained)))
          << file.path() << result.id;
    ++stacks;
  }
  EXPECT_GT(stacks, 1);
}

}  // namespace
}  // namespace tunefork
