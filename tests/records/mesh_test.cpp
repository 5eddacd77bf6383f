#include "records/mesh.h"

#include <gtest/gtest.h>

namespace tunefork {
namespace {

TEST(Mesh, NamesALayoutAsASumWithShardingLast) {
  EXPECT_EQ(name(divided({.tensors = 2})), "tp2");
  EXPECT_EQ(name(divided({.tensors = 2, .experts = 4, .shards = 2})), "tp2+ep4+fsdp2x2");
  EXPECT_EQ(name(divided({.shards = 2, .replicas = 3})), "hsdp3x2");
  EXPECT_EQ(name(context_parallel(2)), "cp2");
  EXPECT_EQ(name(context_parallel(2, 3)), "cp2+fsdp2x3");
}

TEST(Mesh, PutsExpertsOnTheRanksOfTheOtherTerms) {
  EXPECT_EQ(ranks(divided({.experts = 2})), 2);
  EXPECT_EQ(data_ranks(divided({.experts = 2})), 1);
  EXPECT_EQ(ranks(divided({.experts = 2, .shards = 2})), 2);
  EXPECT_EQ(data_ranks(divided({.experts = 2, .shards = 2})), 2);
}

TEST(Mesh, GivesNeighbouringRanksTheSameRows) {
  for (const Layout& layout : {divided({.tensors = 2, .shards = 3}), context_parallel(2, 3)}) {
    EXPECT_EQ(ranks(layout), 6);
    EXPECT_EQ(replicas(layout), 3);
    EXPECT_EQ(data_rank_of(layout, 1), 0);
    EXPECT_EQ(data_rank_of(layout, 2), 1);
  }
}

}  // namespace
}  // namespace tunefork
