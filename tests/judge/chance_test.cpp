// Another seed may excuse what chance does, and nothing else.
#include "judge/chance.h"

#include <gmock/gmock.h>

namespace tunefork {
namespace {

const Job in_bf16{.numerics = {.precision = Precision::bf16_autocast}};

Verdict failing(const std::string& claim, double error, const std::string& cause = "unexplained") {
  return {.outcome = Outcome::fail, .claims = {{claim, Outcome::fail, "", {cause}, error}}};
}

const Verdict passing{.outcome = Outcome::pass, .claims = {{"gradients", Outcome::pass}}};

TEST(Chance, IsNoExcuseInFullPrecisionOrForOtherChecks) {
  EXPECT_TRUE(could_be_chance(in_bf16, failing("gradients", 0.05)));
  EXPECT_FALSE(could_be_chance({}, failing("gradients", 1e-5)));
  EXPECT_FALSE(could_be_chance(in_bf16, failing("updates", 0.05)));
  EXPECT_FALSE(could_be_chance(in_bf16, failing("gradients", 0.05, "times-ranks")));
}

TEST(Chance, CanMoveMuonsUpdateALittle) {
  const Job muon{.optimizer = {.algorithm = Algorithm::muon}};
  EXPECT_TRUE(could_be_chance(muon, failing("updates", 0.024)));
  EXPECT_FALSE(could_be_chance(muon, failing("updates", 0.2)));
  EXPECT_FALSE(could_be_chance({}, failing("updates", 0.024)));
}

TEST(Chance, NeverTurnsADistantGradientIntoAPass) {
  EXPECT_TRUE(may_replace(in_bf16, failing("gradients", 0.05), {}, passing));
  EXPECT_FALSE(may_replace(in_bf16, failing("gradients", 0.5), {}, passing));
  EXPECT_TRUE(
      may_replace(in_bf16, failing("gradients", 0.5), {}, failing("gradients", 0.5, "pools-padding")));
  EXPECT_FALSE(may_replace(in_bf16, failing("gradients", 0.05), {}, failing("updates", 0.5)));
}

TEST(Chance, NeverHidesADefectThatTheFirstSeedShowed) {
  Verdict first = failing("gradients", 0.05);
  first.claims.push_back(failing("rows", 0, "rows-altered").claims[0]);
  EXPECT_FALSE(may_replace(in_bf16, first, {}, passing));
  EXPECT_TRUE(may_replace(in_bf16, first, {}, failing("rows", 0, "rows-altered")));
}

TEST(Chance, IsNotWhatTheSameRowsShowInFullPrecision) {
  EXPECT_EQ(in_full_precision(in_bf16), Job{});
  EXPECT_FALSE(may_replace(in_bf16, failing("gradients", 0.05), failing("gradients", 0.05), passing));
  EXPECT_TRUE(may_replace(in_bf16, failing("gradients", 0.05), passing, passing));
  EXPECT_FALSE(may_replace(in_bf16, failing("gradients", 0.15), passing, passing));
  EXPECT_FALSE(may_replace(in_bf16, failing("gradients", 0.05), Verdict{Outcome::error}, passing));
}

}  // namespace
}  // namespace tunefork
