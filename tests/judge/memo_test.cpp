// The reference's answers are reused only for a job that asks the same question.
#include "judge/memo.h"

#include <gmock/gmock.h>

#include "tests/staged_job.h"

namespace tunefork {
namespace {

TEST(Memo, NeverAnswersWithTheScoreOfAnotherLoss) {
  const StagedJob plain({});
  const StagedJob smoothed({.objective = {.label_smoothing = 0.1}});
  for (const StagedJob* staged : {&plain, &smoothed, &plain}) {
    EXPECT_EQ(
        remembered_score(staged->job, staged->oracle, staged->weights, staged->job.materials.data, 0, {})
            .loss,
        staged->oracle.score(staged->weights, staged->job.materials.data).loss);
  }
}

// These stand for a field that is added to one of Job's structs.
TEST(Memo, TellsJobsApartByEveryFieldThatItDoesNotName) {
  for (const Job& other : {Job{.loader = {.pad_to = 16}}, Job{.sharding = {.deepspeed_config = "{}"}},
                           Job{.rows = {.ragged = true}}, Job{.paths = {.loaded = "weights"}}}) {
    EXPECT_FALSE(without_how_it_runs(other) == without_how_it_runs({}));
  }
  EXPECT_TRUE(without_how_it_runs({.accumulation = 2, .layout = {Strategy::ddp, 2}}) ==
              without_how_it_runs({}));
}

}  // namespace
}  // namespace tunefork
