#include <gtest/gtest.h>

#include "tests/staged_job.h"

namespace tunefork {
namespace {

// Of the gradients, as a share of the second's.
double gap_between(const Score& one, const Score& other) {
  Tensors difference = one.gradients;
  add_scaled(difference, other.gradients, -1);
  return norm(difference) / norm(other.gradients);
}

TEST(Models, TheDeltaNetForgetsBetweenPackedDocumentsUnlessTheyAreMisread) {
  const StagedJob staged({.rows = {.count = 1, .edge_case = RowEdgeCase::packed}}, "qwen3.5-4b");
  const Row& row = staged.job.materials.data[0];
  const auto part = [&](int from, int to) {
    return Row{{row.tokens.begin() + from, row.tokens.begin() + to},
               {row.labels.begin() + from, row.labels.begin() + to}};
  };
  const Score apart = staged.oracle.score(staged.weights, {part(0, 6), part(6, 12)});
  EXPECT_LT(gap_between(staged.oracle.score(staged.weights, {row}), apart), 1e-12);
  EXPECT_GT(gap_between(staged.oracle.score(staged.weights, {row}, 0, {.documents_attend = true}), apart),
            0.01);
}

}  // namespace
}  // namespace tunefork
