// Correct jobs raise no alarm, whatever the seed. Prints how near each came, which docs/method.md reports.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <future>

#include "engine/engine.h"

namespace tunefork {
namespace {

void expect_no_alarm_over_twenty_seeds(const std::vector<std::string>& globs) {
  const std::vector<Case> cases = select_cases(Profile::full, globs);
  Engine engine(parse_stack_argument(""), {}, cases);
  for (const Case& entry : cases) {
    const auto nearest_over = [&](int first, int last) {
      double nearest = 0;
      for (int seed = first; seed <= last; ++seed) {
        Case seeded = entry;
        seeded.job.seed = seed;
        const Verdict verdict = engine.run_case(seeded).result.verdict;
        EXPECT_EQ(name(verdict.outcome), "pass")
            << entry.id << " with seed " << seed << ": " << verdict.summary;
        nearest = std::max(nearest, verdict.evidence.error / verdict.evidence.tolerance);
      }
      return nearest;
    };
    auto other_half = std::async(std::launch::async, nearest_over, 11, 20);
    const double nearest = nearest_over(1, 10);
    fmt::print("{:.3f} of the tolerance: {}\n", std::max(nearest, other_half.get()), entry.id);
  }
}

TEST(Seeds, RaiseNoAlarmInASample) {
  expect_no_alarm_over_twenty_seeds({"accumulation/ragged-rows/llama-2-7b/*/single",
                                     "optimizer/adamw/*/*/single",
                                     "precision/bf16-autocast/llama-2-7b/full/single"});
}

TEST(Seeds, RaiseNoAlarmInAnyArchitectureOrPrecision) {
  expect_no_alarm_over_twenty_seeds({"models/left-padding/**", "classification/regression/falcon-7b/**",
                                     "data_parallel/ragged-rows/llama-2-7b/full/ddp2",
                                     "precision/bf16-*/*/*/single", "precision/fp16-*/*/*/single",
                                     "sharding/bf16/*/*/zero2x2", "placement/in-order/*/prefix/split5"});
}

TEST(Seeds, RaiseNoAlarmInTheIncidents) {
  expect_no_alarm_over_twenty_seeds({"incidents/1-*/qwen2.5-14b/*/split4",
                                     "incidents/3-control-other-model/**", "incidents/5b-window*/**"});
}

}  // namespace
}  // namespace tunefork
