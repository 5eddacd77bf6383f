// Builds the virtual GPUs as a run does, for the default stack, and runs their Python tests there.
#include <gtest/gtest.h>

#include "records/places.h"
#include "runners/process.h"
#include "runners/virtual/build.h"

namespace tunefork {
namespace {

void expect_passes(const std::string& file) {
  const Progress quiet = [](const std::string&) {};
  const Stack stack = prepare_stack(parse_stack_argument(""), false, quiet);
  const Finished run =
      run_program({{stack.python, "-B", TUNEFORK_TESTS "/virtual/" + file, virtual_gpu_library(stack, quiet)},
                   {{"PYTHONPATH", resource("runners/virtual")}, {"OMP_NUM_THREADS", "1"}}});
  EXPECT_EQ(run.status, 0) << run.output;
}

TEST(VirtualGpus, FollowCudasDeviceRules) { expect_passes("test_device_rules.py"); }

TEST(VirtualGpus, TrainAsPlainCpusDo) { expect_passes("test_trainer.py"); }

}  // namespace
}  // namespace tunefork
