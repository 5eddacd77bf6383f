#include <gmock/gmock.h>

#include "base/places.h"
#include "base/process.h"
#include "base/versions.h"
#include "gate/bisect.h"
#include "gate/gate.h"
#include "gate/recommend.h"
#include "gate/replay.h"
#include "judge/causes/causes.h"
#include "records/changes.h"
#include "reports/reports.h"
#include "stacks/releases.h"

namespace tunefork {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum Outcome;

// "pass", "fail mean-of-means", "missing".
StackResult stack_with(const std::string& state, const std::string& devices = "cpu") {
  StackResult stack{.cases = {{.id = "s/control", .verdict = {pass}, .devices = devices}}};
  const std::vector<std::string> parts = words(state);
  for (const Outcome outcome : {pass, fail, crash, hang, unsupported, error}) {
    if (name(outcome) != parts[0]) continue;
    stack.cases.push_back({.id = "s/case",
                           .verdict = {outcome, "", {parts.begin() + 1, parts.end()}},
                           .devices = outcome == unsupported ? "none" : devices});
  }
  return stack;
}

Results gate_of(const StackResult& baseline, const StackResult& candidate) {
  return {.gate = true, .stacks = {baseline, candidate}};
}

TEST(Gate, ExitsOneOnARegressionAndOnNothingElse) {
  const std::vector<std::tuple<std::string, std::string, Change, int>> table{
      {"pass", "pass", Change::none, 0},
      {"pass", "fail a", Change::regression, 1},
      {"pass a", "fail a", Change::regression, 1},
      {"pass", "hang a", Change::regression, 1},
      {"pass", "unsupported", Change::regression, 1},
      {"pass", "missing", Change::regression, 1},
      {"fail a", "fail a b", Change::regression, 1},
      {"fail a", "fail b", Change::regression, 1},
      {"fail unexplained", "crash unexplained", Change::regression, 1},
      {"unsupported", "fail a", Change::regression, 1},
      {"fail a b", "fail b a", Change::unchanged_failure, 0},
      {"fail a b", "fail a", Change::fix, 0},
      {"crash a", "pass", Change::fix, 0},
      {"fail a", "unsupported", Change::regression, 1},
      {"crash a", "missing", Change::regression, 1},
      {"fail a", "crash a", Change::regression, 1},
      {"missing", "pass", Change::not_compared, 0},
      {"unsupported", "pass", Change::none, 0},
      {"pass", "error", Change::unjudged, 125},
      {"error", "fail a", Change::unjudged, 125},
      {"missing", "fail a", Change::unjudged, 125}};
  for (const auto& [before, after, change, status] : table) {
    const Results results = gate_of(stack_with(before), stack_with(after));
    EXPECT_EQ(changes_of(results).cases.at(1).change, change) << before << " to " << after;
    EXPECT_EQ(exit_status(results), status) << before << " to " << after;
    EXPECT_EQ(to_junit(results).find("<failure") != std::string::npos, status == 1)
        << before << " to " << after;
  }
}

TEST(Gate, TakesWaiversFromTheBaselineAlone) {
  Results results = gate_of(stack_with("pass"), stack_with("fail a"));
  const std::vector<Waiver> waivers{{{"**"}, {"a"}, "Accepted."}};
  waive_anew(waivers, results.stacks[1]);
  EXPECT_EQ(exit_status(results), 1);
  results.stacks[0].waivers = waivers;
  EXPECT_EQ(exit_status(parse_results(to_json_text(results))), 0);
}

TEST(Gate, RefusesWhatCannotBeCompared) {
  EXPECT_THAT(changes_of(gate_of(stack_with("pass", "cuda"), stack_with("fail a"))).refusal,
              HasSubstr("on cuda devices in the baseline"));
  Results results = gate_of(stack_with("pass"), stack_with("unsupported"));
  results.stacks[0].cases[1].devices = "virtual";
  results.stacks[1].devices = "cpu";
  EXPECT_EQ(exit_status(results), 125);
  results = gate_of(stack_with("pass"), stack_with("fail a"));
  results.complete = false;
  EXPECT_EQ(exit_status(results), 125);
  EXPECT_EQ(exit_status(gate_of({}, stack_with("pass"))), 125);
  EXPECT_EQ(exit_status(gate_of(stack_with("pass"), {.state = StackState::not_installed, .problem = "no"})),
            125);
  EXPECT_EQ(exit_status(gate_of(stack_with("pass"), {.state = StackState::not_imported, .problem = "no"})),
            1);
}

TEST(Gate, ListsEveryPackageThatDiffers) {
  Results results = gate_of(stack_with("pass"), stack_with("pass"));
  results.stacks[0].packages = {{"numpy", "1.26"}, {"peft", "0.1"}, {"same", "1"}, {"tqdm", "4"}};
  results.stacks[1].packages = {{"numpy", "2.0"}, {"peft", "0.1"}, {"same", "1"}};
  results.stacks[1].sources = {{"peft", "git abc"}};
  EXPECT_THAT(to_terminal(results),
              HasSubstr("(3)\n  numpy 1.26 → 2.0\n  peft 0.1 → 0.1 (git abc)\n  tqdm 4 → absent\n"));
}

// A letter a release: p passes, f fails, x does not install, u lacks the case, and ? is flaky.
Boundary bisected(const std::string& history, std::vector<int>* runs = nullptr) {
  std::vector<std::string> versions;
  for (std::size_t i = 0; i < history.size(); ++i) versions.push_back(std::to_string(i));
  int flips = 0;
  const auto run = [&](const std::string& version) -> StackResult {
    const char kind = history.at(std::stoi(version));
    if (runs != nullptr) runs->push_back(std::stoi(version));
    if (kind == 'x') return {.state = StackState::not_installed};
    if (kind == 'u') return stack_with("unsupported");
    return stack_with(kind == 'p' || (kind == '?' && flips++ > 0) ? "pass" : "fail a");
  };
  return bisect(versions, run, [](const std::string&) {});
}

TEST(Bisect, FindsEveryBoundaryInFewRunsAndRunsItTwice) {
  for (int first = 1; first < 33; ++first) {
    std::vector<int> runs;
    EXPECT_THAT(bisected(std::string(first, 'p') + std::string(33 - first, 'f'), &runs).suspects,
                ElementsAre(std::to_string(first)));
    EXPECT_EQ(runs.size(), 2 + 5 + 2);
    EXPECT_THAT(std::vector(runs.end() - 2, runs.end()), ElementsAre(first - 1, first));
  }
  EXPECT_THAT(bisected("ffpp").suspects, ElementsAre("2"));
}

TEST(Bisect, SkipsWhatItCannotJudgeAndAnswersWithARange) {
  EXPECT_THAT(bisected("ppxpfff").suspects, ElementsAre("4"));
  EXPECT_THAT(bisected("ppxuff").suspects, ElementsAre("2", "3", "4"));
}

TEST(Bisect, HasNoAnswerWithoutAChangeThatRepeats) {
  EXPECT_THAT(bisected("pfp").problem, HasSubstr("the same outcomes"));
  EXPECT_THAT(bisected("xpf").problem, HasSubstr("0 cannot be judged"));
  EXPECT_THAT(bisected("p?f").problem, HasSubstr("another result when it was run again"));
}

TEST(Bisect, SeesAFailureGrow) {
  const auto run = [](const std::string& version) {
    StackResult stack = stack_with("fail unexplained");
    stack.cases[1].verdict.evidence = {
        .quantity = "gradient", .error = version < "3" ? 0.002 : 51, .tolerance = 1e-4};
    return stack;
  };
  EXPECT_THAT(bisect({"1", "2", "3", "4"}, run, [](const std::string&) {}).suspects, ElementsAre("3"));
  EXPECT_THAT(bisect({"4", "3", "2", "1"}, run, [](const std::string&) {}).suspects, ElementsAre("2"));
  EXPECT_THAT(bisected("ppu").problem, HasSubstr("s/case is unsupported on 2"));
}

TEST(Bisect, HoldsTheOtherPackages) {
  const StackRequest request = with_release({.packages = {{"python", "3.11.9"},
                                                          {"torch", "2.4.0.post101"},
                                                          {"transformers", "4.45.2"},
                                                          {"peft", "0.1"},
                                                          {"numpy", "1.26.4"}},
                                             .origins = {{"peft", "peft @ file:///peft"}}},
                                            "transformers", "4.46.0");
  EXPECT_THAT(request.pins, testing::UnorderedElementsAre("python==3.11", "torch==2.4.0",
                                                          "transformers==4.46.0", "peft @ file:///peft"));
  EXPECT_THAT(request.held, ElementsAre(testing::Pair("numpy", "1.26.4")));
}

TEST(Replay, CatchesADefectOnlyIfTheFixTakesItsCauseAway) {
  const auto detection = [](const std::string& bad, const std::string& fixed, bool reproduces = false) {
    const KnownDefect defect{
        .bad = "1", .fixed = fixed.empty() ? "" : "2", .case_id = "s/case", .cause = "a"};
    return replayed(defect,
                    {{defect.stack_with("1"), stack_with(bad)},
                     {defect.stack_with("2"), stack_with(fixed.empty() ? "missing" : fixed)}},
                    [&](const CaseResult&) { return reproduces; })
        .detection;
  };
  EXPECT_EQ(detection("crash a", "pass"), Detection::caught);
  EXPECT_EQ(detection("fail a b", "fail b"), Detection::caught);
  EXPECT_EQ(detection("fail a", "", true), Detection::caught);
  EXPECT_EQ(detection("fail a", "", false), Detection::missed);
  EXPECT_EQ(detection("fail b", "pass"), Detection::missed);
  EXPECT_EQ(detection("fail a", "fail a"), Detection::missed);
  EXPECT_EQ(detection("fail a", "crash unexplained"), Detection::missed);
  EXPECT_EQ(detection("fail a", "crash b"), Detection::missed);
  EXPECT_EQ(detection("fail a", "unsupported"), Detection::unjudged);
}

TEST(Replay, HasACatalogueOfRealCasesAndCauses) {
  const std::vector<KnownDefect> defects = read_defects(resource("fixtures/defects.yml"));
  ASSERT_THAT(defects, testing::Not(IsEmpty()));
  for (const KnownDefect& defect : defects) {
    if (defect.case_id.empty()) continue;
    EXPECT_EQ(select_cases(Profile::full, {defect.case_id}).size(), 1);
    EXPECT_TRUE(find_cause(defect.cause) && defect.cause != unexplained) << defect.id;
  }
}

TEST(Versions, AreOrderedAsTheIndexOrdersThem) {
  const std::vector<std::string> order{"4.9.2",        "4.46.0.dev0", "4.46.0rc1", "4.46",
                                       "4.46.0.post1", "4.46.1",      "5.0"};
  EXPECT_TRUE(std::ranges::adjacent_find(order, std::not_fn(is_older)) == order.end());
  EXPECT_FALSE(is_older("4.46", "4.46.0"));
}

// Releases 1 to 40 of "a" and 1 to 6 of "b".
Recommendation recommended(const std::function<std::string(int, int)>& state_of, int tries = 20) {
  const Choices choices{
      {"a", "b"}, [](const std::string& package, const std::string& below, const std::string&) {
        const int version = below.empty() ? (package == "a" ? 40 : 6) : std::stoi(below) - 1;
        return version == 0 ? std::nullopt : std::optional(Release{std::to_string(version)});
      }};
  const auto trial = [&](const StackRequest& request) {
    StackResult stack = stack_with(
        state_of(std::stoi(request.pins.at(0).substr(3)), std::stoi(request.pins.at(1).substr(3))));
    stack.name = request.name;
    return stack;
  };
  return recommend({}, choices, trial, tries);
}

TEST(Recommend, FindsTheNewestSetThatPasses) {
  for (int newest = 1; newest <= 40; ++newest) {
    const Recommendation found = recommended([&](int a, int) { return a <= newest ? "pass" : "fail x"; });
    EXPECT_EQ(found.best->name, "a " + std::to_string(newest) + ", b 6");
    EXPECT_THAT(found.failing, IsEmpty());
  }
  EXPECT_EQ(recommended([](int, int b) { return b <= 4 ? "pass" : "fail x"; }).best->name, "a 40, b 4");
  EXPECT_EQ(recommended([](int a, int) { return a == 35 ? "pass" : "fail x"; }).best->name, "a 35, b 6");
}

TEST(Recommend, NeverTakesAReleaseThatLacksTheCaseForOneThatPassesIt) {
  const Recommendation found = recommended([](int a, int) { return a > 30 ? "fail x" : "unsupported"; }, 7);
  EXPECT_EQ(found.tries, 7);
  EXPECT_EQ(found.best->name, "a 40, b 6");
  EXPECT_EQ(found.failing.size(), 1);
  EXPECT_FALSE(recommended([](int, int) { return "error"; }).best);
}

TEST(Recommend, PassesNoSetIfNoCaseCanRun) {
  const Choices choices{{"a"}, [](const std::string&, const std::string& below, const std::string&) {
                          return below.empty() ? std::optional(Release{"1"}) : std::nullopt;
                        }};
  const auto trial = [](const StackRequest&) {
    return StackResult{.cases = {{.id = "s/case", .verdict = {unsupported}}}};
  };
  EXPECT_EQ(recommend({}, choices, trial, 2).failing.size(), 1);
}

}  // namespace
}  // namespace tunefork
