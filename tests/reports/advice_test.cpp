#include "reports/known/advice.h"

#include <gmock/gmock.h>

#include "reports/defects.h"
#include "reports/reports.h"
#include "reports/traits.h"

namespace tunefork {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string on_two = "data_parallel/equal-rows/llama-2-7b/full/ddp2";
const std::string with_lora = "lora/attention/llama-2-7b/lora/ddp2";

StackResult stack_at(const std::string& release, const std::vector<Verdict>& verdicts) {
  StackResult stack{.name = release, .packages = {{"transformers", release}}};
  for (const Verdict& verdict : verdicts)
    stack.cases.push_back(
        {.id = stack.cases.empty() ? on_two : with_lora, .verdict = verdict, .devices = "cpu"});
  return stack;
}

const Verdict passes{Outcome::pass, "Right."};
const Verdict drifts{Outcome::fail, "Gradients differ (error 0.95).", {"ranks-not-synchronised"}};
const Verdict crashes{Outcome::crash, "It raised.", {"out-of-memory"}};

std::string free_of_it(const std::string& own, const std::vector<StackResult>& history) {
  const Knowledge knowledge{parse_seen(to_seen_text({.stacks = history}))};
  return in_words(advice_on("ranks-not-synchronised", {on_two, with_lora}, {{"transformers", own}}, knowledge)
                      .free_of_it);
}

TEST(Advice, NamesTheNextNewerReleaseThatWasSeenToBeFree) {
  const std::vector<StackResult> history{
      stack_at("4.9.0", {passes, passes}), stack_at("4.11.0", {drifts, drifts}),
      stack_at("4.12.0", {passes, passes}), stack_at("5.0.0", {passes, passes})};
  EXPECT_EQ(free_of_it("4.10.0", history), "transformers 4.12.0, in all of these cases");
  EXPECT_EQ(free_of_it("5.1.0", history),
            "transformers 5.0.0, in all of these cases; it is older, and may have other defects");
}

TEST(Advice, TakesNoCrashAndNoAbsenceForACure) {
  EXPECT_EQ(free_of_it("4.10.0", {stack_at("4.11.0", {crashes, crashes}), stack_at("4.12.0", {})}), "");
  EXPECT_EQ(free_of_it("4.10.0", {stack_at("4.11.0", {passes, drifts})}),
            "transformers 4.11.0, in 1 of these cases; 1 fails there too");
}

TEST(Advice, TakesNoFailureForACureWhoseGradientsWereNotJudged) {
  const Verdict other_rows{.outcome = Outcome::fail,
                           .causes = {"rows-altered"},
                           .claims = {{"rows", Outcome::fail}, {"gradients", Outcome::error}}};
  EXPECT_EQ(free_of_it("4.10.0", {stack_at("4.11.0", {other_rows, other_rows})}), "");
}

TEST(Advice, PointsToTheMachineIfTheSameReleasesWereSeenToBeFree) {
  EXPECT_THAT(
      free_of_it("4.11.0", {stack_at("4.11.0", {passes, passes}), stack_at("4.12.0", {passes, passes})}),
      testing::AllOf(StartsWith("these same releases"), HasSubstr("look at your devices")));
  EXPECT_EQ(free_of_it("4.11.0", {stack_at("4.11.0", {passes, drifts})}), "");
}

TEST(Advice, PrefersAReleaseThatPassesToOneThatFailsInAnotherWay) {
  const Verdict undivided{Outcome::fail, "Gradients differ.", {"not-divided"}};
  const StackResult otherwise = stack_at("4.11.0", {undivided, undivided});
  EXPECT_EQ(free_of_it("4.10.0", {otherwise, stack_at("4.12.0", {passes, passes})}),
            "transformers 4.12.0, in all of these cases");
  EXPECT_EQ(free_of_it("4.10.0", {otherwise}),
            "transformers 4.11.0, in all of these cases, though 2 fail there for another cause");
}

TEST(Advice, NamesNoReleaseThatHasItInMostOfTheCases) {
  StackResult stack = stack_at("4.11.0", {passes, drifts});
  stack.cases.push_back({.id = "a/third/llama-2-7b/full/ddp2", .verdict = drifts});
  const Knowledge knowledge{parse_seen(to_seen_text({.stacks = {stack}}))};
  EXPECT_THAT(advice_on("ranks-not-synchronised", {on_two, with_lora, stack.cases.back().id},
                        {{"transformers", "4.10.0"}}, knowledge)
                  .free_of_it,
              testing::IsEmpty());
}

TEST(Advice, NamesNoFixOfTheCatalogueOnWhichAStoredRunCrashes) {
  const auto fix_after = [](const Verdict& stored) {
    const Knowledge knowledge{parse_seen(to_seen_text({.stacks = {stack_at("4.11.0", {stored})}})),
                              {{.upstream = "a/b#1",
                                .package = "transformers",
                                .bad = "4.10.0",
                                .fixed = "4.11.0",
                                .case_id = on_two,
                                .cause = "ranks-not-synchronised"}}};
    return in_words(
        advice_on("ranks-not-synchronised", {on_two}, {{"transformers", "4.10.0"}}, knowledge).free_of_it);
  };
  EXPECT_THAT(fix_after(passes), StartsWith("transformers 4.11.0"));
  EXPECT_EQ(fix_after(crashes), "");
}

TEST(Advice, LinksAReportOnlyForReleasesThatCanHaveIt) {
  const auto link_at = [](const char* release) {
    return advice_on("ranks-not-synchronised", {on_two}, {{"transformers", release}}).link;
  };
  EXPECT_EQ(link_at("4.46.2"), "https://github.com/huggingface/transformers/issues/34645");
  EXPECT_EQ(link_at("4.57.6"), "");
  EXPECT_EQ(link_at("4.40.0"), "");
}

Results results_of(const std::vector<StackResult>& stacks) {
  return {.stacks = stacks, .causes = {{"ranks-not-synchronised", "ranks do not average their gradients"}}};
}

TEST(Defects, LeadEveryReportWithTheirCure) {
  const Results results = results_of({stack_at("4.46.2", {drifts, drifts})});
  for (const std::string& report :
       {to_terminal(results), to_markdown(results), to_junit(results), to_html(results)}) {
    EXPECT_LT(report.find("DDP ranks do not average their gradients."), report.find("error 0.95"));
    EXPECT_THAT(report, HasSubstr("transformers 4.46.3"));
    EXPECT_THAT(report, HasSubstr("issues/34645"));
  }
}

TEST(Defects, OfAPluginAreNoReleasesFault) {
  Verdict own = drifts;
  own.plugin = "patch.py";
  EXPECT_THAT(to_terminal(results_of({stack_at("4.46.2", {own})})),
              testing::AllOf(HasSubstr("in your plugin"), Not(HasSubstr("4.46.3"))));
}

TEST(Defects, OfAPluginAndOfTheStackStayApart) {
  Verdict own = drifts;
  own.plugin = "patch.py";
  EXPECT_THAT(to_terminal(results_of({stack_at("4.46.2", {drifts, own})})),
              testing::AllOf(HasSubstr("in your plugin"), HasSubstr("Free of it: transformers 4.46.3")));
  const std::string anchor = "id=\"defect=" + own.causes.front();
  EXPECT_THAT(to_html(results_of({stack_at("4.46.2", {drifts, own})})),
              testing::AllOf(HasSubstr(anchor + "\""), HasSubstr(anchor + "%20in%20patch.py\"")));
}

TEST(Defects, AreOneEntryOfAGatesCommentAfterTheDecision) {
  Results results = results_of({stack_at("4.45.2", {passes, passes}), stack_at("4.46.2", {drifts, drifts})});
  results.gate = true;
  const std::string comment = to_markdown(results);
  const std::string unfolded = comment.substr(0, comment.find("<details>"));
  EXPECT_THAT(unfolded, StartsWith("# tunefork: 2 regressions.\n\n**Do not take this change as it is.** "
                                   "Pins that moved: transformers 4.45.2 → 4.46.2.\n\n### DDP ranks do not"));
  EXPECT_THAT(unfolded, Not(HasSubstr("error 0.95")));
  EXPECT_EQ(comment.find("do not average"), comment.rfind("do not average"));
}

TEST(JobTraits, AreReadFromAnId) {
  const auto read = [](const char* id) {
    const JobTraits own = traits_of(id);
    return own.model + "|" + own.method + "|" + own.strategy + "|" + own.trainer;
  };
  EXPECT_EQ(read("models/architecture/qwen3-4b@slice/lora/zero3x2"), "qwen3-4b|LoRA|ZeRO 3|Trainer");
  EXPECT_EQ(read("pairs/driver=trl+objective=dpo+sft-weight=0.5/gpt2/full/dp2"),
            "gpt2|full tuning|DataParallel|DPOTrainer");
  EXPECT_EQ(read("architectures/causal-sft-packing/mamba/full/single"),
            "mamba|full tuning|one GPU|SFTTrainer");
  EXPECT_EQ(read("fabric/all-reduce/-/-/ddp2"), "|||");
}

}  // namespace
}  // namespace tunefork
