// A crash gets a name only from its own words, in its own place, and in a job that it can befall.
#include "judge/causes/crashes.h"

#include <gtest/gtest.h>

namespace tunefork {
namespace {

Cause cause_for(const Job& job, const std::string& exception, const std::string& traceback = "") {
  return cause_of_crash(job, {.ending = Ending::raised, .exception = exception, .traceback = traceback});
}

TEST(Crashes, OfCheckpointingAreToldApartByWhatWasRecomputed) {
  const std::string error =
      "CheckpointError: Recomputed values have different metadata.\nrecomputed metadata: ";
  const std::string empty = error + "{'shape': torch.Size([0]), 'dtype': torch.float32}";
  const std::string doubled = error + "{'shape': torch.Size([10, 6, 24]), 'dtype': torch.float32}";
  const Job zero3{.layout = {Strategy::zero3, 2}};
  const Job fsdp{.sharding = {.checkpoints = true}, .layout = {Strategy::fsdp2, 2}};
  EXPECT_EQ(cause_for(zero3, empty), Cause::recomputes_partitioned_weights);
  EXPECT_EQ(cause_for(fsdp, doubled), Cause::checkpointing_extends_cache);
  EXPECT_EQ(cause_for(zero3, doubled), Cause::unexplained);
  EXPECT_EQ(cause_for({}, empty), Cause::unexplained);
}

TEST(Crashes, WithCommonWordsNeedTheirPlace) {
  const std::string none = "TypeError: 'NoneType' object is not subscriptable";
  EXPECT_EQ(cause_for({}, none, R"(accelerator.torch_device_mesh["sp"].get_group())"),
            Cause::ulysses_group_missing);
  EXPECT_EQ(cause_for({}, none, "in compute_loss"), Cause::unexplained);
  const std::string sizes = "op.preamble.length <= op.nbytes. 4040 vs 3636";
  EXPECT_EQ(cause_for({}, sizes, "line 2713 in gather_for_metrics"), Cause::gathers_unequal_tensors);
  EXPECT_EQ(cause_for({}, sizes, "line 2185 in _get_num_items_in_batch"), Cause::unexplained);
}

}  // namespace
}  // namespace tunefork
