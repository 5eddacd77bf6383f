#include "reference/descent.h"

#include <gtest/gtest.h>

#include "tests/reference/distance.h"

namespace tunefork {
namespace {

TEST(Optimizer, AdamWFirstMovesEachElementByTheRateAndDecaysOnlyWhatItIsTold) {
  Descent descent({.optimizer = {.algorithm = Algorithm::adamw, .weight_decay = 0.5}}, {"w"});
  const Tensors update =
      descent.update({{"w", {2, 2}}, {"bias", {2}}}, {{"w", {3, -0.2}}, {"bias", {7}}}, 0.1);
  EXPECT_LT(distance(update, {{"w", {-0.2, 0}}, {"bias", {-0.1}}}), 1e-6);
}

// As an expert that has had no token so far.
TEST(Optimizer, AdamWCountsOnlyTheStepsInWhichATensorHadAGradient) {
  Descent descent({.optimizer = {.algorithm = Algorithm::adamw}}, {});
  const Tensors weights{{"busy", {1}}, {"idle", {1}}};
  EXPECT_FALSE(descent.update(weights, {{"busy", {3}}}, 0.1).contains("idle"));
  EXPECT_NEAR(descent.update(weights, {{"busy", {3}}, {"idle", {7}}}, 0.1).at("idle")[0], -0.1, 1e-6);
}

TEST(Optimizer, SchedulesWarmUpAndThenFall) {
  Job job{.max_steps = 6, .optimizer = {.rate = 1, .schedule = Schedule::linear, .warmup = 2}};
  EXPECT_EQ(scheduled_rate(job, 1), 0.5);
  EXPECT_EQ(scheduled_rate(job, 5), 0.25);
  job.optimizer.schedule = Schedule::cosine;
  EXPECT_NEAR(scheduled_rate(job, 3), (2 + std::sqrt(2)) / 4, 1e-15);
}

TEST(Optimizer, SchedulesEndAtTheirFloors) {
  const auto rate = [](Schedule schedule, int updates) {
    return scheduled_rate({.max_steps = 6, .optimizer = {.rate = 1, .schedule = schedule, .warmup = 2}},
                          updates);
  };
  EXPECT_NEAR(rate(Schedule::cosine_with_min_lr, 4), 0.55, 1e-15);
  EXPECT_NEAR(rate(Schedule::cosine_with_min_lr, 6), 0.1, 1e-15);
  EXPECT_NEAR(rate(Schedule::polynomial, 4), 0.1 + 0.9 / 4, 1e-15);
  EXPECT_EQ(rate(Schedule::warmup_stable_decay, 4), 1);
  EXPECT_NEAR(rate(Schedule::warmup_stable_decay, 5), 0.5, 1e-15);
  EXPECT_NEAR(rate(Schedule::inverse_sqrt, 8), 0.5, 1e-15);
}

TEST(Optimizer, MuonTakesStepsOfOneSizeInStrongAndWeakDirections) {
  OptimizerState state{{2, 2}, 1};
  const Values direction = definitions::muon().direction({}, {100, 0, 0, -2}, state);
  EXPECT_NEAR(direction[0], 1, 0.35);
  EXPECT_NEAR(direction[3], -1, 0.35);
  EXPECT_EQ(direction[1], 0);
}

TEST(Optimizer, MuonLeavesToRoundingOnlyASmallErrorWhereItsMomentumIsEmpty) {
  OptimizerState state{{2, 2}, 1};
  const Optimizer muon = definitions::muon();
  muon.direction({}, {1, 0, 0, 1e-3}, state);
  EXPECT_LT(norm(Values(muon.left_to_rounding(state, {1, 1, 1, 1}) - Values{0, 0, 0, 1})), 1e-12);
  EXPECT_EQ(norm(muon.left_to_rounding(state, {0, 0, 0, 3})), 0);
}

}  // namespace
}  // namespace tunefork
