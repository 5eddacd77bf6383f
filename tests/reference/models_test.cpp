#include <gtest/gtest.h>

#include "tests/reference/distance.h"
#include "tests/staged_job.h"

namespace tunefork {
namespace {

TEST(Models, TheDeltaNetForgetsBetweenPackedDocumentsUnlessTheyAreMisread) {
  const StagedJob staged({.rows = {.count = 1, .edge_case = RowEdgeCase::packed}}, "qwen3.5-4b");
  const Row& row = staged.job.materials.data[0];
  const auto part = [&](int from, int to) {
    return Row{{row.tokens.begin() + from, row.tokens.begin() + to},
               {row.labels.begin() + from, row.labels.begin() + to}};
  };
  const Tensors apart = staged.oracle.score(staged.weights, {part(0, 6), part(6, 12)}).gradients;
  EXPECT_LT(distance(staged.oracle.score(staged.weights, {row}).gradients, apart), 1e-12);
  EXPECT_GT(
      distance(staged.oracle.score(staged.weights, {row}, 0, {.documents_attend = true}).gradients, apart),
      0.01);
}

}  // namespace
}  // namespace tunefork
