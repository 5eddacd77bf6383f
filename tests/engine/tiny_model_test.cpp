// Whatever a tiny model does while it is built and tried is a verdict, and never `unsupported`.
#include "judge/tiny_model/tiny_model.h"

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/places.h"
#include "engine/job_plan.h"
#include "fixtures/shapes.h"

namespace tunefork {
namespace {

// Stands in for a stack with a sound model of five equal layers, until a test spoils it.
class ATinyModel : public testing::Test {
 protected:
  static Array numbers(const std::vector<float>& values) {
    return {{1, std::ssize(values)}, values, "float32"};
  }

  static RankTrace raised(const std::string& phase, const std::string& exception, int line = 1) {
    return {.ending = Ending::raised,
            .phase = phase,
            .exception = exception,
            .traceback = "Traceback\n  File \"model.py\", line " + std::to_string(line) + "\n" + exception};
  }

  void SetUp() override {
    for (const std::string layer : {"0", "1", "2", "3", "4"}) {
      built.initial["model." + layer + ".q_proj.weight"] = numbers({1, 2});
      facts["roles"]["model." + layer + ".q_proj.weight"] = "linear";
      facts["lora_targets"].push_back("model." + layer + ".q_proj");
    }
    for (const char* output : {"logits/0", "logits/1", "largest_gradient"})
      built.outputs[output] = numbers({1, 2});
  }

  std::optional<Verdict> verdict() {
    built.description = facts.dump();
    const ScratchFolder folder;
    const JobPlan plan = plan_jobs(job, {.own = folder.path() / "own", .shared = folder.path() / "shared"});
    std::map<std::string, bool> finished;
    const TraceOf trace_of = [&](const PlannedJob& planned) {
      EXPECT_TRUE(planned.after.empty() || finished.at(planned.after) == planned.if_finished) << planned.role;
      const RankTrace rank = trace_for(planned.job);
      finished[planned.role] = rank.ending == Ending::finished;
      return Trace{{rank}};
    };
    return TinyModel(plan, trace_of).verdict_before();
  }

  RankTrace trace_for(const Job& asked) const {
    if (asked.task == Task::place) return {.ending = Ending::finished, .description = R"(["cuda:0"])"};
    if (asked.shape.size == Size::tiny) return built;
    const bool is_users = read_file(asked.paths.restore + "/config.json") == job.shape.config;
    return is_users ? users_at_real_size : at_real_size;
  }

  void expect(Outcome outcome, const std::string& words) {
    const Verdict found = verdict().value();
    EXPECT_EQ(found.outcome, outcome) << found.summary;
    EXPECT_THAT(found.summary, testing::HasSubstr(words));
  }

  Job job{.shape = other_shape("gemma2", "")};
  nlohmann::json facts{{"config", "{}"},
                       {"base", "model"},
                       {"head", nlohmann::json::array()},
                       {"takes_positions", true},
                       {"splits", true},
                       {"recomputes", true},
                       {"offers_balance", false},
                       {"buffers", nlohmann::json::object()}};
  RankTrace built{.ending = Ending::finished};
  RankTrace at_real_size{.ending = Ending::finished};
  RankTrace users_at_real_size{.ending = Ending::finished};
};

TEST_F(ATinyModel, ThatIsSoundLetsItsJobStart) { EXPECT_FALSE(verdict()); }

TEST_F(ATinyModel, WithLogitsThatAreNotFiniteFails) {
  for (const float value : {NAN, INFINITY}) {
    built.outputs["logits/0"] = built.outputs["logits/1"] = numbers({1, value});
    expect(Outcome::fail, "logits are NaN or infinite");
    EXPECT_THAT(verdict()->causes, testing::ElementsAre("not-finite"));
  }
}

TEST_F(ATinyModel, WithGradientsThatAreNotFiniteFails) {
  built.outputs["largest_gradient"] = numbers({NAN, 2});
  expect(Outcome::fail, "gradients are NaN or infinite");
}

TEST_F(ATinyModel, ThatDoesNotRepeatItselfFails) {
  built.outputs["logits/1"] = numbers({1, 2.5});
  expect(Outcome::fail, "different logits each time");
}

TEST_F(ATinyModel, ThatRaisesDiesOrHangsHasThatOutcome) {
  for (const char* phase : {"being saved", "being loaded", "running on one row", "computing gradients"}) {
    built = raised(phase, "RuntimeError: planted");
    expect(Outcome::crash, std::string("The model raised while ") + phase + ": RuntimeError: planted");
  }
  built = {.ending = Ending::died, .exception = "SIGSEGV"};
  expect(Outcome::crash, "SIGSEGV");
  built = {.ending = Ending::hung};
  expect(Outcome::hang, "time-out");
}

TEST_F(ATinyModel, ThatRaisesOverSizesCrashesOnlyIfTheRealModelDoesToo) {
  built = raised("running on one row", "RuntimeError: shape '[3, 8]' is invalid");
  expect(Outcome::error, "tunefork's shrinking may not fit");
  at_real_size = raised("running on one row", "RuntimeError: shape '[3, 256]' is invalid", 2);
  expect(Outcome::error, "tunefork's shrinking may not fit");
  at_real_size = raised("running on one row", "RuntimeError: shape '[3, 256]' is invalid");
  expect(Outcome::crash, "shape '[3, 8]' is invalid");
}

TEST_F(ATinyModel, WhoseDefaultConfigLacksAValueIsAnError) {
  built = at_real_size = raised("being built", "TypeError: 'NoneType' object is not subscriptable");
  expect(Outcome::error, "default config of the model may be incomplete");
  built = at_real_size = raised("being built", "ValueError: planted");
  expect(Outcome::crash, "planted");
}

TEST_F(ATinyModel, OfANewTypeThatRaisesIsAnError) {
  job.shape = other_shape("brand_new", "");
  built = raised("being built", "ValueError: planted");
  expect(Outcome::error, "new to tunefork");
}

TEST_F(ATinyModel, OfAUsersConfigFailsIfTheDefaultConfigFailsAlike) {
  job.shape.config = R"({"model_type": "gemma2"})";
  built.outputs["logits/0"] = numbers({NAN});
  expect(Outcome::fail, "logits are NaN or infinite");
}

TEST_F(ATinyModel, OfAUsersConfigThatOnlyShrinkingMendsIsAnError) {
  job.shape.config = R"({"model_type": "gemma2", "pad_token_id": 256000})";
  EXPECT_FALSE(verdict());
  users_at_real_size = raised("being built", "AssertionError: Padding_idx must be within num_embeddings");
  expect(Outcome::error, "the config does not work at its real size");
  users_at_real_size =
      raised("running on one row", "RuntimeError: cannot get the size of a meta tensor's nonzero");
  EXPECT_FALSE(verdict());
}

TEST_F(ATinyModel, OfAUsersConfigCrashesIfTheDefaultConfigDoesAtItsRealSizeToo) {
  job.shape.config = R"({"model_type": "gemma2"})";
  built = raised("running on one row", "RuntimeError: shape '[3, 8]' is invalid");
  expect(Outcome::error, "the fault may be in the config");
  at_real_size = built;
  expect(Outcome::crash, "shape '[3, 8]' is invalid");
}

TEST_F(ATinyModel, ThatLeavesOtherLoraTargetsThanTheJudgeChoosesIsAnError) {
  job.adapter.method = Method::lora;
  EXPECT_FALSE(verdict());
  facts["lora_targets"].erase(0);
  expect(Outcome::error, "other modules than tunefork chooses");
}

TEST_F(ATinyModel, ThatIsNotDescribedCannotBeJudged) {
  facts.erase("takes_positions");
  EXPECT_THROW(verdict(), CannotJudge);
}

TEST_F(ATinyModel, ThatOffersALoadBalancingLossAndGivesNoneFails) {
  job.objective.load_balancing = 0.5;
  expect(Outcome::unsupported, "the stack has no router_aux_loss_coef");
  facts["offers_balance"] = true;
  expect(Outcome::unsupported, "has no experts");
  built.initial["model.0.experts.weight"] = numbers({1, 2});
  facts["roles"]["model.0.experts.weight"] = "other";
  expect(Outcome::fail, "returns no load-balancing loss");
}

TEST_F(ATinyModel, ThatIsLeftOnOneDeviceIsNotExcused) {
  job.model.mapping = Mapping::automatic;
  EXPECT_FALSE(verdict());
  facts["buffers"]["model.0.mask"] = 50;
  expect(Outcome::error, "leaves the tiny model on one device");
}

}  // namespace
}  // namespace tunefork
