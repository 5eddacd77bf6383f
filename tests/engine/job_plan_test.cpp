// A case's jobs are planned with no stack, and can be carried to another folder as text.
#include "engine/job_plan.h"

#include <gmock/gmock.h>

#include "base/places.h"
#include "judge/whole_case.h"
#include "suites/case.h"

namespace tunefork {
namespace {

class Planning : public testing::Test {
 protected:
  static Job recipe_of(const std::string& id) { return select_cases(Profile::full, {id}).at(0).job; }

  JobPlan plan(const Job& recipe) const {
    return plan_jobs(recipe, {.own = folder.path() / "own", .shared = folder.path() / "shared"});
  }

  std::vector<std::string> roles_of(const std::string& id) const {
    std::vector<std::string> roles;
    for (const PlannedJob& planned : plan(recipe_of(id))) roles.push_back(planned.role);
    return roles;
  }

  // The roles that the judge asks for, if every rank ends like this.
  std::vector<std::string> asked_after(const Job& recipe, const RankTrace& rank) const {
    std::vector<std::string> roles;
    judge_plan(plan(recipe), [&](const PlannedJob& planned) {
      roles.push_back(planned.role);
      return Trace{std::vector(ranks(planned.job.layout), rank), 0};
    });
    return roles;
  }

  ScratchFolder folder;
};

TEST_F(Planning, GivesEveryCaseJobsThatSurviveAsTextAndStayInTheirFolders) {
  const std::string prefix = folder.path();
  for (const Case& entry : all_cases()) {
    ASSERT_EQ(parse_job(to_json_text(entry.job)), entry.job) << entry.id;
    // The others' weights take gigabytes.
    if (!entry.job.shape.id.empty() && entry.job.shape.size != Size::tiny) continue;
    // The plans of other model types differ only in that name.
    if (has_own_oracle(entry.job) && entry.job.shape.id != "qwen3_moe") continue;
    std::set<std::string> earlier{""};
    for (const PlannedJob& planned : plan(entry.job)) {
      ASSERT_EQ(parse_job(to_json_text(planned.job)), planned.job) << entry.id << " " << planned.role;
      ASSERT_TRUE(earlier.contains(planned.after) && earlier.insert(planned.role).second) << entry.id;
      const Paths& paths = planned.job.paths;
      for (const std::string& path :
           {paths.checkpoint, paths.seeded, paths.tokenizer, paths.output, paths.loaded, paths.restore})
        ASSERT_TRUE(path.empty() || path.starts_with(prefix + "/own/") ||
                    path.starts_with(prefix + "/shared/"));
    }
  }
}

TEST_F(Planning, GivesTheSecondOracleOnlyTheReadingsThatCanApply) {
  EXPECT_THAT(
      roles_of("architectures/classifier-split/gemma2/**"),
      testing::ElementsAre("build", "real-size", "job", "place", "oracle", "oracle-default-attention"));
  EXPECT_THAT(roles_of("architectures/classifier-left-padding/gemma2/**"),
              testing::ElementsAre("build", "real-size", "job", "oracle", "oracle-batched",
                                   "oracle-default-attention", "oracle-batched-default-attention"));
  EXPECT_THAT(
      roles_of("architectures/causal-loss/gemma2/**"),
      testing::ElementsAre("build", "real-size", "job", "oracle", "oracle-labels-not-shifted",
                           "oracle-default-attention", "oracle-default-attention-labels-not-shifted"));
}

TEST_F(Planning, GivesCasesOfOneTinyModelEqualJobs) {
  const Job accumulation = recipe_of("architectures/causal-accumulation/gemma2/**");
  Job padding = recipe_of("architectures/causal-right-padding/gemma2/**");
  EXPECT_EQ(sharing_key(accumulation), sharing_key(padding));
  const JobPlan other =
      plan_jobs(padding, {.own = folder.path() / "other", .shared = folder.path() / "shared"});
  for (const char* role : {"build", "oracle"})
    EXPECT_EQ(with_role(plan(accumulation), role).job, with_role(other, role).job);
  ++padding.seed;
  EXPECT_NE(sharing_key(accumulation), sharing_key(padding));
  EXPECT_NE(sharing_key(accumulation), sharing_key(recipe_of("architectures/classifier-loss/gemma2/**")));
}

TEST_F(Planning, DoesNotDependOnTheDevices) {
  Job recipe = recipe_of("checkpoint/resume-optimizer/llama-2-7b/full/single");
  const JobPlan on_cpu = plan(recipe);
  recipe.devices = Devices::cuda;
  recipe.sharing = Sharing::gloo;
  for (PlannedJob planned : plan(recipe)) {
    planned.job.devices = Devices::cpu;
    planned.job.sharing = Sharing::none;
    EXPECT_EQ(planned.job, with_role(on_cpu, planned.role).job);
  }
}

TEST_F(Planning, AsksForAFollowUpOnlyAfterAJobThatFinished) {
  const Job recipe = recipe_of("checkpoint/reload/llama-2-7b/full/single");
  EXPECT_THAT(asked_after(recipe, {.ending = Ending::finished}), testing::ElementsAre("job", "follow-up"));
  EXPECT_THAT(asked_after(recipe, {.ending = Ending::raised}), testing::ElementsAre("job"));
}

TEST_F(Planning, AsksForAControlOnlyAfterARefusal) {
  Job recipe = recipe_of("checkpoint/reload/llama-2-7b/full/single");
  recipe.loader.int32_labels = true;
  EXPECT_THAT(asked_after(recipe, {.ending = Ending::raised, .exception = "RuntimeError: expected Long"}),
              testing::ElementsAre("job", "control"));
  EXPECT_THAT(asked_after(recipe, {.ending = Ending::raised, .exception = "RuntimeError: planted"}),
              testing::ElementsAre("job"));
  EXPECT_FALSE(with_role(plan(recipe), "control").job.loader.int32_labels);
}

}  // namespace
}  // namespace tunefork
