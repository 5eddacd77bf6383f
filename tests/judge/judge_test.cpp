// The judge against made-up Traces. faults_test.cpp holds it against a real stack.
#include "judge/judge.h"

#include <gmock/gmock.h>

#include "judge/comparison.h"
#include "records/results.h"
#include "tests/staged_job.h"

namespace tunefork {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Judge : public testing::Test {
 protected:
  Verdict verdict() const { return judge(staged.job, trace); }

  const StagedJob staged{{.rows = {.steps = 2}, .accumulation = 2, .layout = {Strategy::ddp, 2}}};
  Trace trace = staged.trace();
};

TEST_F(Judge, PassesAFaultlessTrace) {
  EXPECT_EQ(verdict().outcome, Outcome::pass) << verdict().summary;
  EXPECT_GT(verdict().evidence.comparisons, 100);
}

TEST(Sensitivity, AThousandthIsCaughtInAnyTensorThatHoldsAHundredthOfTheNorm) {
  const StagedJob staged({});
  const Trace faultless = staged.trace();
  const Tensors gradients = widened(faultless.ranks[0].steps[0].gradients);
  int planted = 0;
  for (const auto& [name, gradient] : gradients) {
    if (norm(gradient) < 0.01 * norm(gradients)) continue;
    ++planted;
    EXPECT_EQ(judge(staged.job, staged.trace([&](Tensors& all) { all[name] *= 1.001; })).outcome,
              Outcome::fail)
        << name;

    Trace trace = faultless;
    std::vector<float> after = trace.ranks[0].steps[0].weights[name].values.read();
    for (std::size_t i = 0; i < after.size(); ++i)
      after[i] -= static_cast<float>(0.001 * staged.job.optimizer.rate * gradient[i]);
    trace.ranks[0].steps[0].weights[name].values = after;
    trace.ranks[0].final = trace.ranks[0].steps[0].weights;
    EXPECT_THAT(judge(staged.job, trace).summary, HasSubstr("Updates")) << name;
  }
  EXPECT_GE(planted, 15);
}

TEST(Sensitivity, HoldsAtExactlyAHundredthOfTheNorm) {
  EXPECT_FALSE(
      compare({{"small", {0.01001}}, {"rest", {1}}}, {{"small", {0.01}}, {"rest", {1}}}, fp32_tolerances)
          .agrees());
}

TEST(Comparison, BlamesNoStackForOverflowingWhereTheRightValuesDo) {
  const Tensors overflowed{{"a", {INFINITY}}};
  EXPECT_EQ(compare(overflowed, {{"a", {1e30}}}, fp32_tolerances).flaw, Flaw::not_finite);
  EXPECT_THROW(compare(overflowed, {{"a", {1e50}}}, fp32_tolerances), CannotJudge);
}

TEST_F(Judge, NamesTwoCausesAtOnce) {
  trace = staged.trace([](Tensors& all) { add_scaled(all, Tensors(all), 3); });
  EXPECT_THAT(verdict().causes, ElementsAre("not-divided", "times-ranks"));
  EXPECT_THAT(verdict().summary, HasSubstr("4.000 times too large from step 1"));
}

TEST_F(Judge, SaysWhenTheEvidenceFitsTwoCauses) {
  trace = staged.trace([](Tensors& all) { add_scaled(all, Tensors(all), 1); });
  EXPECT_THAT(verdict().causes, ElementsAre("not-divided"));
  EXPECT_THAT(verdict().notes, ElementsAre(HasSubstr("times-ranks")));
}

void nudge(Array& array, float amount) {
  std::vector<float> values = array.values.read();
  values.at(3) += amount;
  array.values = values;
}

TEST_F(Judge, LocatesWhatItCannotExplain) {
  nudge(trace.ranks[1].steps[1].gradients["model.norm.weight"], 0.01F);
  EXPECT_THAT(verdict().causes, ElementsAre(unexplained));
  EXPECT_THAT(verdict().summary, HasSubstr("from step 2, most in model.norm.weight on rank 1"));
}

TEST_F(Judge, FailsANaN) {
  nudge(trace.ranks[1].steps[1].gradients["model.norm.weight"], NAN);
  EXPECT_THAT(verdict().causes, ElementsAre("not-finite"));
  trace = staged.trace();
  nudge(trace.ranks[0].steps[1].weights["model.norm.weight"], NAN);
  EXPECT_EQ(verdict().outcome, Outcome::fail);
}

TEST_F(Judge, FailsAMissingGradient) {
  trace.ranks[0].steps[0].gradients.erase("lm_head.weight");
  EXPECT_THAT(verdict().causes, testing::Contains("gradient-missing"));
}

TEST_F(Judge, TellsNoGradientsFromSomeThatAreMissing) {
  trace.ranks[0].steps[0].gradients.clear();
  trace.ranks[0].steps[0].without_gradients = true;
  EXPECT_THAT(verdict().causes, testing::IsSupersetOf({"gradient-missing", "weights-do-not-move"}));
}

// The gate compares these, so they must grow with the number of wrong tensors too.
TEST_F(Judge, GivesAClaimTheErrorOfAllTensorsTogether) {
  const auto error_with_flipped = [&](const std::string& part) {
    trace = staged.trace([&](Tensors& all) {
      for (auto& [name, gradient] : all) gradient *= name.find(part) == std::string::npos ? 1 : -1;
    });
    const std::vector<JudgedClaim> claims = verdict().claims;
    return std::ranges::find(claims, "gradients", &JudgedClaim::id)->error;
  };
  EXPECT_NEAR(error_with_flipped(""), 2, 1e-3);
  EXPECT_LT(error_with_flipped("model.norm"), 1);
}

TEST_F(Judge, FailsARunOfNoSteps) {
  for (RankTrace& rank : trace.ranks) {
    rank.steps.clear();
    rank.final = rank.initial;
  }
  EXPECT_THAT(verdict().summary, HasSubstr("16 rows never trained on"));
}

TEST_F(Judge, FailsRowsThatAreNotTheJobs) {
  trace.ranks[1].steps[0].batches[1].rows[0].pop_back();
  EXPECT_THAT(verdict().causes, ElementsAre("rows-altered"));
}

TEST_F(Judge, FailsRanksThatThinkTheyAreAlone) {
  trace.ranks[1].engagement.processes = 1;
  EXPECT_THAT(verdict().causes, ElementsAre("strategy-not-engaged"));
}

TEST_F(Judge, CallsAMissingRecordAnErrorAndNeverAPass) {
  const std::vector<std::function<void()>> losses{[&] { trace.ranks.pop_back(); },
                                                  [&] { trace.ranks[1] = {.ending = Ending::finished}; },
                                                  [&] { trace.ranks[1].initial.clear(); },
                                                  [&] { trace.ranks[1].final.clear(); },
                                                  [&] { trace.ranks[1].steps[1].gradients.clear(); },
                                                  [&] { trace.ranks[0].steps[0].weights.clear(); },
                                                  [&] { trace.ranks[1].ending = Ending::broken; }};
  for (const auto& lose : losses) {
    trace = staged.trace();
    lose();
    EXPECT_EQ(verdict().outcome, Outcome::error) << verdict().summary;
  }
}

TEST_F(Judge, JudgesEveryClaimAfterOneHasFailed) {
  trace = staged.trace([](Tensors& all) { add_scaled(all, Tensors(all), -51); });
  trace.ranks[1].engagement.processes = 1;
  trace.ranks[1].steps[0].effects.projections[0].dtype = "bfloat16";
  EXPECT_THAT(verdict().causes, ElementsAre("strategy-not-engaged", "setting-ignored", unexplained));
}

TEST_F(Judge, JudgesTheStepsBeforeACrash) {
  trace = staged.trace([](Tensors& all) { add_scaled(all, Tensors(all), 3); });
  trace.ranks[1].steps.pop_back();
  trace.ranks[1].final.clear();
  trace.ranks[1].ending = Ending::raised;
  trace.ranks[1].exception = "RuntimeError: CUDA out of memory";
  EXPECT_EQ(verdict().outcome, Outcome::crash);
  EXPECT_THAT(verdict().causes, ElementsAre("out-of-memory", "not-divided", "times-ranks"));
}

class Refused : public testing::Test {
 protected:
  std::string outcome() const {
    return name(judge(bad.job, {{rank}, 0}, {}, SecondJob{good.job, of_good}).outcome);
  }

  const StagedJob bad{{.rows = {.steps = 1, .edge_case = RowEdgeCase::token_beyond_table}}};
  const StagedJob good{{}};
  Trace of_good = good.trace();
  RankTrace rank{.ending = Ending::raised,
                 .exception = "IndexError: index out of range in self",
                 .unstepped = {.batches = {{.rows = {bad.job.materials.data[0].tokens,
                                                     bad.job.materials.data[1].tokens}}}}};
};

TEST_F(Refused, PassesOnlyWithARelevantError) {
  EXPECT_EQ(outcome(), "pass");
  rank.exception = "ImportError: no module named peft";
  EXPECT_EQ(outcome(), "crash");
}

TEST_F(Refused, CrashesOnASlipInTheCodeThatHasTheRightWords) {
  rank.exception = "KeyError: 'out of range'";
  EXPECT_EQ(outcome(), "crash");
}

TEST_F(Refused, CrashesAfterAnUpdate) {
  rank.steps.emplace_back();
  EXPECT_EQ(outcome(), "crash");
}

TEST_F(Refused, CrashesIfTheIdHadNotReachedTheModel) {
  rank.unstepped.batches[0].rows = {good.job.materials.data[0].tokens};
  EXPECT_EQ(outcome(), "crash");
}

TEST_F(Refused, CrashesIfTheJobDoesNotTrainWithoutTheId) {
  of_good.ranks[0].final = of_good.ranks[0].initial;
  EXPECT_EQ(outcome(), "crash");
}

TEST(Crash, IsBlamedOnAPrefixOnlyWhereTheJobHasOne) {
  const auto causes = [](Method method) {
    const RankTrace rank{.ending = Ending::raised,
                         .exception = "RuntimeError: Sizes of tensors must match except in dimension 2.",
                         .traceback = "File \"transformers/cache_utils.py\", line 363, in update"};
    return judge(StagedJob({.adapter = {.method = method}}).job, {{rank}, 0}).causes;
  };
  EXPECT_EQ(causes(Method::prefix), std::vector<std::string>{"prefix-misfits-cache"});
  EXPECT_EQ(causes(Method::lora), std::vector<std::string>{unexplained});
}

}  // namespace
}  // namespace tunefork
