// Tries each workaround that the reports give, on the default stack.
#include <gmock/gmock.h>

#include "engine/engine.h"
#include "records/waiver_coverage.h"
#include "reports/known/advice.h"

namespace tunefork {
namespace {

TEST(Workarounds, EachRidsItsJobOfTheDefect) {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  std::vector<Finding> findings = shipped_knowledge().findings;
  std::erase_if(findings, [](const Finding& finding) { return finding.workaround.empty(); });
  std::vector<Case> cases;
  for (const Finding& finding : findings)
    cases.push_back(select_cases(Profile::full, {finding.tried_as}).at(0));
  Engine engine(parse_stack_argument(""), {}, cases);
  for (std::size_t i = 0; i < findings.size(); ++i) {
    const Finding& finding = findings[i];
    const Verdict verdict = engine.try_job(
        cases[i].job, finding.plugin.empty() ? "" : TUNEFORK_TESTS "/workarounds/" + finding.plugin + ".py");
    SCOPED_TRACE(finding.case_id + ": " + verdict.summary);
    // Another known defect may be left.
    EXPECT_THAT(name(verdict.outcome), testing::AnyOf("pass", "fail"));
    EXPECT_THAT(verdict.causes, testing::Each(testing::Not(testing::AnyOfArray(finding.causes))));
    EXPECT_THAT(verdict.causes, testing::Not(testing::Contains(unexplained)));
    EXPECT_FALSE(lacks_evidence(verdict));
  }
}

}  // namespace
}  // namespace tunefork
