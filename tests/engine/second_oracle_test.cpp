// The second oracle's jobs run before the judge can ask for anything. So it judges their traces with none of
// the files that they wrote, and takes their gradients only if they started from what it would have asked
// for.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "engine/engine.h"
#include "engine/job_plan.h"
#include "judge/whole_case.h"
#include "stacks/stack.h"

namespace tunefork {
namespace {

class SecondOracle : public testing::Test {
 protected:
  struct Recording {
    JobPlan plan;
    std::map<std::string, Trace> traces;  // by role
  };

  static void SetUpTestSuite() {
    Runner runner(prepare_stack(parse_stack_argument(""), false, [](const std::string&) {}),
                  RunnerSettings{});
    // GPT-2 stores its linear layers transposed, and FNet lets a row's padding change it.
    lora = record(runner, "architectures/classifier-adapter/gpt2/lora/single");
    padded = record(runner, "architectures/classifier-right-padding/fnet/full/single");
  }
  static void TearDownTestSuite() { lora = padded = {}; }

  static Recording record(Runner& runner, const std::string& id) {
    const ScratchFolder folder;
    Recording recording{plan_jobs(select_cases(Profile::full, {id}).at(0).job,
                                  {.own = folder.path() / "own", .shared = folder.path() / "shared"})};
    for (const PlannedJob& planned : recording.plan) {
      if (planned.if_finished) recording.traces[planned.role] = runner.run(planned.job, {});
    }
    return recording;
  }

  static Verdict verdict_of(const Recording& recording) {
    return judge_plan(recording.plan,
                      [&](const PlannedJob& planned) { return recording.traces.at(planned.role); });
  }

  // Of the LoRA case, after a change to the trace of one job.
  static void expect(Outcome outcome, const std::string& words, const std::string& role,
                     const std::function<void(RankTrace&)>& change) {
    Recording changed = lora;
    change(changed.traces.at(role).ranks.front());
    const Verdict verdict = verdict_of(changed);
    EXPECT_EQ(name(verdict.outcome), name(outcome)) << verdict.summary;
    EXPECT_THAT(verdict.summary, testing::HasSubstr(words));
  }

  // By less than the gradients' tolerance.
  static void nudge(Array& array) {
    std::vector<float> values = array.values.read();
    values.at(0) *= 1.00001F;
    array.values = values;
  }

  static auto in_facts(const std::function<void(nlohmann::json&)>& change) {
    return [=](RankTrace& rank) {
      nlohmann::json facts = nlohmann::json::parse(rank.description);
      change(facts);
      rank.description = facts.dump();
    };
  }

  static inline Recording lora;
  static inline Recording padded;
};

TEST_F(SecondOracle, PassesASoundModelFromItsTracesAlone) {
  expect(Outcome::pass, "Consistent with itself", "oracle", [](RankTrace&) {});
}

TEST_F(SecondOracle, RunsTheBatchThatTheJobTrainedOn) {
  const Verdict verdict = verdict_of(padded);
  EXPECT_EQ(name(verdict.outcome), "fail") << verdict.summary;
  EXPECT_THAT(verdict.causes, testing::ElementsAre("batch-changes-rows"));
}

TEST_F(SecondOracle, IsAnErrorIfItStartedFromTheGradientOfAnotherLoss) {
  expect(Outcome::error, "the gradient of another loss", "oracle",
         [](RankTrace& rank) { nudge(rank.outputs.at("logit_gradients/0/0")); });
  expect(Outcome::error, "did not record logit_gradients", "oracle",
         [](RankTrace& rank) { rank.outputs.erase("logit_gradients/0/0"); });
}

TEST_F(SecondOracle, IsAnErrorIfItHadOtherWeights) {
  expect(Outcome::error, "other values of transformer.h.1.attn.c_attn.weight", "oracle",
         [](RankTrace& rank) { nudge(rank.outputs.at("weights/transformer.h.1.attn.c_attn.weight")); });
  for (const std::string weight : {"score.weight", "transformer.wte.weight"}) {
    expect(Outcome::error, "other values of " + weight, "oracle", in_facts([&](nlohmann::json& facts) {
             facts["checksums"][weight] = facts["checksums"].at(weight).get<std::uint64_t>() + 1;
           }));
  }
}

TEST_F(SecondOracle, IsAnErrorIfItRanOtherRowsOrLeftOutAWeight) {
  expect(Outcome::error, "ran other rows", "oracle",
         in_facts([](nlohmann::json& facts) { facts["batches"][0][0][0] = 0; }));
  expect(Outcome::error, "left out the gradient", "oracle",
         in_facts([](nlohmann::json& facts) { facts["differentiated"].erase(0); }));
}

TEST_F(SecondOracle, FailsAJobWhoseAdapterStartsFromOtherWeightsThanTheJudgeSeeds) {
  expect(Outcome::fail, "starts from the wrong weights", "job",
         [](RankTrace& rank) { nudge(rank.initial.at("transformer.h.0.attn.c_attn.lora_B.weight")); });
}

}  // namespace
}  // namespace tunefork
