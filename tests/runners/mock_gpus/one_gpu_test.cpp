// The path of real GPUs, through `run` and through a kit, on a mock of a machine with one.
#include <gmock/gmock.h>

#include "tests/engine/kit/packed.h"
#include "tests/runners/mock_gpus/mock_gpus.h"

namespace tunefork {
namespace {

using testing::Contains;
using testing::HasSubstr;

const std::string on_one_rank = "lora/attention/llama-2-7b/lora/single";
const std::string on_two_ranks = "sharding/accumulation/llama-2-7b/full/fsdp2x2";
const std::string on_two_devices = "fabric/copies/-/-/split2";

const std::string breaking = "architectures/architecture/mixtral-8x7b/full/single";

// It does so in a job of one process.
fs::path plugin_that_breaks_the_gpu(const MockGpus& gpus) {
  fs::path plugin = gpus.folder.path() / "plugin.py";
  write_file(plugin, R"(import os
if "RANK" not in os.environ:
    open(os.environ["MOCK_TROUBLE"], "w").write("no-kernel")
    raise RuntimeError("CUDA error: unspecified launch failure")
)");
  return plugin;
}

TEST(OneGpu, IsSharedOverNcclAndNeverCountsForTwo) {
  const MockGpus gpus(1);
  const CommandRun run(
      with_cases({"--stack", default_stack().python, "--devices", "cuda", "--expect-gpus", "1"},
                 {on_one_rank, on_two_ranks, on_two_devices}),
      gpus.environment);
  ASSERT_EQ(run.finished.status, 0) << run.finished.output;
  const StackResult stack = run.stack();
  EXPECT_EQ(result_of(stack, on_one_rank).shared_gpu, "");
  EXPECT_EQ(result_of(stack, on_two_ranks).verdict.outcome, Outcome::pass);
  EXPECT_EQ(result_of(stack, on_two_ranks).devices, "cuda");
  EXPECT_EQ(result_of(stack, on_two_ranks).shared_gpu, "nccl");
  EXPECT_THAT(result_of(stack, on_two_devices).verdict.summary, HasSubstr("too few GPUs"));
  EXPECT_THAT(run.finished.output, HasSubstr("the ranks shared one GPU, over NCCL"));
  EXPECT_THAT(stack.notes,
              testing::ElementsAre(testing::AllOf(HasSubstr("start CUDA"), HasSubstr("bitsandbytes"))));

  const CommandRun greedy(
      with_cases({"--stack", default_stack().python, "--expect-gpus", "2"}, {on_two_ranks}),
      gpus.environment);
  EXPECT_EQ(greedy.finished.status, 125);
}

TEST(OneGpu, ThatIsBrokenIsNoDefectEvenIfTheStackDoesNotImportOnIt) {
  for (const char* trouble : {"no-kernel", "no-kernel no-import"}) {
    const MockGpus gpus(1, trouble);
    const CommandRun run(with_cases({"--stack", default_stack().python}, {on_one_rank}), gpus.environment);
    EXPECT_EQ(run.finished.status, 125) << run.finished.output;
    EXPECT_THAT(run.stack().problem,
                testing::AllOf(HasSubstr("GPUs do not work"), HasSubstr("no kernel image")));
    EXPECT_THAT(run.stack().cases, testing::IsEmpty());
  }
}

TEST(OneGpu, ThatBreaksDuringARunIsNoDefect) {
  const MockGpus gpus(1);
  const CommandRun run(
      with_cases({"--stack", default_stack().python, "--plugin", plugin_that_breaks_the_gpu(gpus)},
                 {breaking}),
      gpus.environment);
  EXPECT_EQ(run.finished.status, 125) << run.finished.output;
  EXPECT_THAT(run.stack().problem, HasSubstr("GPUs no longer work"));
}

TEST(OneGpu, WhoseDriverIsBrokenRecordsNoKit) {
  const MockGpus gpus(1, "no-answer");
  const PackedKit packed;
  packed.pack({on_one_rank});
  EXPECT_EQ(run_program(packed.recorder(default_stack().python, {}, gpus.environment)).status, 125);
  EXPECT_EQ(packed.judge().status, 125);
  EXPECT_THAT(packed.judged().problem, HasSubstr("version mismatch"));
}

TEST(OneGpu, RecordsAKitOverGlooUntilItBreaks) {
  const MockGpus gpus(1, "no-kernel");
  const PackedKit packed;
  packed.pack({on_two_ranks, breaking}, {"--devices", "cuda"});
  const Command command =
      packed.recorder(default_stack().python,
                      {"--parallel", "1", "--plugin", plugin_that_breaks_the_gpu(gpus)}, gpus.environment);
  EXPECT_EQ(run_program(command).status, 125);
  EXPECT_EQ(packed.judge().status, 125);
  EXPECT_THAT(packed.judged().problem, HasSubstr("GPUs do not work"));

  write_file(gpus.trouble_file, "no-nccl-sharing");
  const Finished recorded = run_program(command);
  EXPECT_EQ(recorded.status, 125) << recorded.output;
  EXPECT_EQ(packed.judge({"--expect-gpus", "1"}).status, 125);
  const StackResult stack = packed.judged();
  EXPECT_THAT(stack.problem, HasSubstr("GPUs no longer work"));
  ASSERT_EQ(stack.cases.size(), 1) << recorded.output;
  EXPECT_EQ(result_of(stack, on_two_ranks).verdict.outcome, Outcome::pass);
  EXPECT_EQ(result_of(stack, on_two_ranks).shared_gpu, "gloo");
  EXPECT_THAT(stack.notes, Contains(HasSubstr("use gloo, because over NCCL")));
  EXPECT_THAT(stack.machine.gpus, testing::SizeIs(1));
}

}  // namespace
}  // namespace tunefork
