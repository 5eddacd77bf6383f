#include "reports/reports.h"

#include <gmock/gmock.h>

#include <pugixml.hpp>

namespace tunefork {
namespace {

using testing::HasSubstr;
using testing::Not;

Results sample() {
  const std::string hostile = "<script>alert(1)</script> \x1b[2J \xFF ]]> **bold** {{ x }}";
  return {
      .stacks = {{.name = "a <b>",
                  .packages = {{"torch", "2.5.1"}},
                  .cases = {{.id = "s/pass", .verdict = {Outcome::pass, "Fine."}, .devices = "virtual"},
                            {.id = "s/fail",
                             .verdict = {Outcome::fail, hostile, {"rank-mean"}, {}, "", hostile},
                             .devices = "cpu"},
                            {.id = "s/waived",
                             .verdict = {Outcome::crash, "Died.", {"rank-mean"}},
                             .waived = true,
                             .devices = "cpu"},
                            {.id = "s/error", .verdict = {Outcome::error, "Lost."}, .devices = "cpu"},
                            {.id = "s/skip", .verdict = {Outcome::unsupported, "No."}, .devices = "none"}}}},
      .causes = {{"rank-mean", "each rank weighs the same"}}};
}

pugi::xml_document junit_of(const Results& results) {
  pugi::xml_document document;
  EXPECT_TRUE(document.load_string(to_junit(results).c_str()));
  return document;
}

TEST(JUnit, SkipsAWaivedCaseWithItsCause) {
  const pugi::xml_document document = junit_of(sample());
  const pugi::xml_node suite = document.select_node("//testsuite").node();
  for (const auto& [attribute, count] :
       std::map<std::string, int>{{"tests", 5}, {"failures", 1}, {"errors", 1}, {"skipped", 2}}) {
    EXPECT_EQ(suite.attribute(attribute.c_str()).as_int(), count) << attribute;
  }
  EXPECT_THAT(document.select_node("//testcase[@name='s/waived']/skipped/@message").attribute().value(),
              HasSubstr("rank-mean"));
}

TEST(JUnit, IsNeverGreenForARunThatDidNotHappen) {
  EXPECT_TRUE(
      junit_of({.stacks = {{.name = "a", .state = StackState::not_installed, .problem = "no such version"}}})
          .select_node("//error"));
  EXPECT_TRUE(junit_of({.complete = false}).select_node("//error"));
}

TEST(Reports, KeepAStacksTextAsText) {
  for (const std::string& report :
       {to_html(sample()), to_markdown(sample()), to_junit(sample()), to_terminal(sample())}) {
    EXPECT_THAT(report, Not(HasSubstr("\x1b")));
    EXPECT_THAT(report, Not(HasSubstr("\xFF")));
  }
  EXPECT_THAT(to_html(sample()),
              testing::AllOf(Not(HasSubstr("<script>")), HasSubstr("&lt;script&gt;"), HasSubstr("{{ x }}")));
  EXPECT_THAT(to_markdown(sample()), HasSubstr("\\*\\*bold\\*\\*"));
}

TEST(Reports, CannotBeReadAsAGpuResultWhenTheyAreNone) {
  for (const std::string& report :
       {to_html(sample()), to_markdown(sample()), to_junit(sample()), to_terminal(sample())}) {
    EXPECT_THAT(report, HasSubstr("No real GPU was used"));
  }
}

TEST(Reports, PutABrokenFabricFirst) {
  Results results = sample();
  results.stacks[0].cases.push_back({.id = "fabric/copies/-/-/split2",
                                     .verdict = {Outcome::fail, "Copies from cuda:1 to cuda:0 are wrong."}});
  for (const std::string& report : {to_html(results), to_markdown(results), to_terminal(results)}) {
    EXPECT_LT(report.find("from cuda:1 to cuda:0"), report.find("s/fail"));
  }
}

TEST(Merge, JoinsPartsOfOneRunAndLosesNoResult) {
  Results part = sample();
  part.stacks[0].cases = {{.id = "t/other"}};
  part.complete = false;
  const Results merged = merge({sample(), part, sample()});
  ASSERT_EQ(merged.stacks.size(), 2);
  EXPECT_EQ(merged.stacks[0].cases.size(), 6);
  EXPECT_NE(merged.stacks[0].name, merged.stacks[1].name);
  EXPECT_FALSE(merged.complete);
}

}  // namespace
}  // namespace tunefork
