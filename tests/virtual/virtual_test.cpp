// Builds the virtual GPUs as a run does, for the default stack, and runs their Python tests there.
// ci/nightly runs them on the CUDA wheel too, with test_triton.py.
#include <gtest/gtest.h>

#include "base/places.h"
#include "base/process.h"
#include "runners/virtual_gpus.h"
#include "tests/command.h"

namespace tunefork {
namespace {

void expect_passes(const std::string& file, const std::vector<std::string>& arguments = {}) {
  const Progress quiet = [](const std::string&) {};
  const Stack stack = prepare_stack(parse_stack_argument(""), false, quiet);
  Command command{{stack.python, "-B", TUNEFORK_TESTS "/virtual/" + file, virtual_gpu_library(stack, quiet)},
                  {{"PYTHONPATH", resource("drivers/virtual")}, {"OMP_NUM_THREADS", "1"}}};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  const Finished run = run_program(command);
  EXPECT_EQ(run.status, 0) << run.output;
}

TEST(VirtualGpus, FollowCudasDeviceRules) { expect_passes("test_device_rules.py"); }

TEST(VirtualGpus, TrainAsPlainCpusDo) { expect_passes("test_trainer.py"); }

TEST(VirtualGpus, LeaveTheRealOnesAlone) { expect_passes("test_machine.py", {backend_compiler().value()}); }

// NCCL refuses the offloaded tensors, unless the driver has accelerate add gloo as its launcher does.
TEST(VirtualGpus, OffloadUnderFsdp2) {
  const CommandRun run({"--devices", "virtual", "--case", "sharding/offload/llama-2-7b/full/fsdp2x2"});
  EXPECT_EQ(run.stack().cases.at(0).verdict.outcome, Outcome::pass) << run.finished.output;
}

}  // namespace
}  // namespace tunefork
