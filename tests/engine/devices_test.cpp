// The part of the CUDA path that needs no GPU: which rank gets which GPU.
#include <gmock/gmock.h>

#include "runners/ranks/slots.h"

namespace tunefork {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const std::vector<Slot> two_nodes{{"a", "10", "0"}, {"b", "11", "4"}, {"a", "12", "1"}, {"b", "13", "5"}};

Job on_gpus(Strategy strategy, int devices) {
  return {.layout = {strategy, devices}, .devices = Devices::cuda};
}

TEST(Slots, SpreadsRanksOverNodesAndKeepsOneProcessOnOne) {
  EXPECT_THAT(choose_slots(two_nodes, on_gpus(Strategy::ddp, 2)), ElementsAre(0, 1));
  EXPECT_THAT(choose_slots(two_nodes, on_gpus(Strategy::ddp, 4)), ElementsAre(0, 2, 1, 3));
  EXPECT_THAT(choose_slots(two_nodes, on_gpus(Strategy::split, 2)), ElementsAre(0, 2));
  EXPECT_THAT(choose_slots(two_nodes, on_gpus(Strategy::split, 3)), IsEmpty());
  std::vector<Slot> busy = two_nodes;
  busy[0].taken = true;
  EXPECT_THAT(choose_slots(busy, on_gpus(Strategy::split, 2)), ElementsAre(1, 3));
  EXPECT_THAT(choose_slots(busy, on_gpus(Strategy::ddp, 4)), IsEmpty());
}

TEST(Slots, TellsEachRankWhatTorchrunWould) {
  const Environment last = rank_environment({two_nodes[0], two_nodes[2], two_nodes[1], two_nodes[3]},
                                            on_gpus(Strategy::ddp, 4), 3);
  EXPECT_THAT(last, testing::IsSupersetOf(Environment{{"RANK", "3"},
                                                      {"LOCAL_RANK", "1"},
                                                      {"WORLD_SIZE", "4"},
                                                      {"LOCAL_WORLD_SIZE", "2"},
                                                      {"MASTER_ADDR", "a"},
                                                      {"MASTER_PORT", "10"},
                                                      {"CUDA_VISIBLE_DEVICES", "4,5"}}));
  const Environment alone = rank_environment({two_nodes[3]}, on_gpus(Strategy::single, 1), 0);
  EXPECT_EQ(alone.at("CUDA_VISIBLE_DEVICES"), "5");
  EXPECT_FALSE(alone.contains("RANK"));
}

TEST(Slots, MakesEachRankThatSharesAGpuANodeOfItsOwn) {
  Job job = on_gpus(Strategy::ddp, 2);
  job.sharing = Sharing::nccl;
  const std::vector<Slot> slots{{"a", "10", "7"}, {"a", "11", "7"}};
  const Environment second = rank_environment(slots, job, 1);
  EXPECT_THAT(second, testing::IsSupersetOf(Environment{{"RANK", "1"},
                                                        {"LOCAL_RANK", "0"},
                                                        {"LOCAL_WORLD_SIZE", "1"},
                                                        {"CUDA_VISIBLE_DEVICES", "7"},
                                                        {"NCCL_SOCKET_IFNAME", "lo"}}));
  EXPECT_NE(second.at("NCCL_HOSTID"), rank_environment(slots, job, 0).at("NCCL_HOSTID"));
}

}  // namespace
}  // namespace tunefork
