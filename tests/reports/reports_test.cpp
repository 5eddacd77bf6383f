#include "reports/reports.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <cstring>
#include <pugixml.hpp>

#include "base/places.h"
#include "reports/safe_text.h"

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

TEST(JUnit, ReproducesAPluginsFailureWithThePlugin) {
  Results results = sample();
  EXPECT_THAT(to_junit(results), HasSubstr("Reproduce: tunefork repro s/fail "));
  results.stacks[0].cases[1].verdict.plugin = "my trainer.py";
  EXPECT_THAT(to_junit(results), HasSubstr("tunefork run --case s/fail --plugin 'my trainer.py'"));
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

TEST(Reports, ArePublishedWithoutHomePathsHostNamesOrTokens) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::string token = "hf_" + std::string(34, 'x');
  const std::string text =
      "File \"/data/alice/env/lib/python3.11/site-packages/peft/a.py\" /mnt/home/alice/run " + token +
      " https://alice:hunter2@index.corp.example/simple [10.1.2.3]:29500 [2001:db8::5]:29500 on " +
      host.data() + " https://github.com/huggingface/peft/issues/764";
  Results results = sample();
  results.stacks[0].argument = results.stacks[0].problem = results.stacks[0].cases[1].verdict.traceback =
      text;
  const ScratchFolder folder;
  write_reports(results, folder.path());
  for (const fs::path& file : fs::directory_iterator(folder.path())) {
    for (const std::string secret : {"alice", "hunter2", token.c_str(), "corp.example", "10.1.2.3", "db8::5"})
      EXPECT_THAT(read_file(file), Not(HasSubstr(secret))) << file;
  }
  const std::string clean = redacted(text);
  if (std::strlen(host.data()) > 1 && host.data() != std::string("localhost")) {
    EXPECT_THAT(clean, HasSubstr("on [host] "));
  }
  EXPECT_THAT(clean,
              testing::AllOf(HasSubstr("peft/a.py\" ~/run"), HasSubstr("github.com/huggingface/peft")));
  EXPECT_EQ(redacted(clean), clean);
}

TEST(Markdown, FitsACommentAndNotifiesNobody) {
  Results results = sample();
  results.stacks[0].cases[1].verdict.summary = "@someone " + std::string(100'000, 'x');
  results.stacks.resize(300, results.stacks[0]);
  EXPECT_LT(to_markdown(results).size(), 65'536);
  EXPECT_THAT(to_markdown(results), testing::AllOf(HasSubstr("Cut short"), Not(HasSubstr("@someone"))));
}

TEST(Badge, IsGreenOnlyIfAllPassed) {
  Results results = sample();
  EXPECT_THAT(to_badge(results), HasSubstr(R"("message":"1 of 4 pass, no GPU, 1 not run","color":"red")"));
  std::erase_if(results.stacks[0].cases,
                [](const CaseResult& result) { return result.id == "s/fail" || result.id == "s/error"; });
  EXPECT_THAT(to_badge(results), HasSubstr("yellow"));
  results.stacks[0].cases.resize(1);
  EXPECT_THAT(to_badge(results), HasSubstr("green"));
  results.complete = false;
  EXPECT_THAT(to_badge(results), HasSubstr("could not judge"));
}

TEST(Reports, SayWhatDidNotRunAndWhatWouldMakeItRun) {
  Results results = sample();
  std::vector<CaseResult>& cases = results.stacks[0].cases;
  cases.resize(1);
  const auto skip = [&](const std::string& id, const std::string& reason, const std::string& remedy) {
    cases.push_back(
        {.id = id, .verdict = {.outcome = Outcome::unsupported, .summary = reason, .remedy = remedy}});
  };
  skip("s/tf32", "Not run: TF32 needs real GPUs.", "");
  for (const char* id : {"s/a", "s/b", "s/c", "s/d", "s/e"})
    skip(id, "Not run: the stack has no peft.", "Install peft.");
  EXPECT_THAT(to_terminal(results), HasSubstr("Not run (6)\n"
                                              "  5 cases: the stack has no peft. Install peft.\n"
                                              "      s/a, s/b, s/c and 2 more\n"
                                              "  1 case: TF32 needs real GPUs.\n"
                                              "      s/tf32\n"));
  Results gate{.gate = true, .stacks = {results.stacks[0], results.stacks[0]}};
  for (const auto& view : {to_markdown, to_html, +[](const Results& any) { return to_terminal(any); }}) {
    EXPECT_THAT(view(results), HasSubstr("6 of 7 cases did not run."));
    EXPECT_THAT(view(gate), HasSubstr("No regression. 6 cases did not run."));
    for (const Results& shown : {results, gate})
      EXPECT_THAT(view(shown), testing::AllOf(HasSubstr("no peft. Install peft."), HasSubstr("and 2 more")));
  }
  EXPECT_THAT(junit_of(results).select_node("//testcase[@name='s/a']/skipped/@message").attribute().value(),
              HasSubstr("no peft. Install peft."));
  for (const Results& shown : {results, gate})
    EXPECT_THAT(to_badge(shown), HasSubstr(R"(, 6 not run","color":"yellow")"));
}

TEST(Reports, ShowHowEachClaimOfAFailureCameOut) {
  Results results = sample();
  results.stacks[0].waivers = {{{"s/fail"}, {"rank-mean"}, "Known."}};
  results.stacks[0].cases[1].verdict.claims = {{"finishes", Outcome::pass},
                                               {"gradients", Outcome::fail, "Wrong.", {"rank-mean"}},
                                               {"updates", Outcome::error, "No weights were recorded."}};
  for (const std::string& report : {to_terminal(results), to_markdown(results), to_junit(results)}) {
    EXPECT_THAT(report, HasSubstr("Checks that failed: gradients."));
    EXPECT_THAT(report, HasSubstr("Checks that held: finishes."));
    EXPECT_THAT(report, HasSubstr("Checks that could not be judged: updates. No weights were recorded."));
  }
  EXPECT_THAT(to_terminal(results), HasSubstr("Not waived, since"));
}

TEST(Reports, NameAWaiverThatIsNoLongerNeeded) {
  Results results = sample();
  results.stacks[0].cases.resize(1);
  results.stacks[0].waivers = {{{"s/pass", "s/not-chosen"}, {"rank-mean"}, "Known."}};
  for (const std::string& report :
       {to_terminal(results), to_markdown(results), to_html(results), to_junit(results)}) {
    EXPECT_THAT(report, testing::AllOf(HasSubstr("no longer needed"), HasSubstr("do not fail for rank-mean."),
                                       Not(HasSubstr("s/not-chosen"))));
  }
  EXPECT_EQ(exit_status(results), 0);
}

TEST(Reports, KeepWhatARehearsalAssumedApartFromWhatItRead) {
  Results results = sample();
  results.stacks[0].rehearsal = {{},
                                 {{"epochs", "3", Standing::assumed, "the default"},
                                  {"clip", "1", Standing::tested},
                                  {"beta", "2", Standing::not_tested}}};
  for (const std::string& report :
       {to_terminal(results), to_markdown(results), to_html(results), to_junit(results)}) {
    const std::size_t assumed = report.find("Assumed, since the job does not say");
    ASSERT_NE(assumed, std::string::npos);
    EXPECT_THAT(report.substr(0, assumed),
                testing::AllOf(HasSubstr("clip=1"), HasSubstr("beta=2"), Not(HasSubstr("epochs"))));
    EXPECT_THAT(report.substr(assumed), HasSubstr("epochs=3: the default"));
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
