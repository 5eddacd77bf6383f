// How a run finds NCCL and starts the native program.
#include "runners/native.h"

#include <gmock/gmock.h>

#include "base/errors.h"
#include "base/places.h"

namespace tunefork {
namespace {

using testing::HasSubstr;

class NativeProgram : public testing::Test {
 protected:
  fs::path place_for(const std::string& folder) const {
    fs::create_directories(prefix.path() / folder);
    return prefix.path() / folder / "libnccl.so.2";
  }

  Trace run(const std::string& gpus, const std::string& fault = "") const {
    Job job{.task = Task::collect_natively, .layout = {Strategy::ddp, 2}};
    job.devices = Devices::cuda;
    job.paths.output = prefix.path() / "out";
    const Environment simulated{{"LD_LIBRARY_PATH", fs::path(SIMULATED_LIBRARY).parent_path()},
                                {"SIMULATED_GPUS", gpus},
                                {"SIMULATED_FAULT", fault}};
    return run_natively(job, stack, {{MPIEXEC}, simulated}, std::chrono::seconds(60));
  }

  ScratchFolder prefix;
  const Stack stack{.base_prefix = prefix.path(), .torch = prefix.path() / "site-packages/torch"};
};

TEST_F(NativeProgram, TakesTheNcclOfTheWheelsBeforeCondasAndSaysWhyItDoesNotLoad) {
  write_file(place_for("lib"), "");
  EXPECT_THAT(native_program_lacks(Devices::cuda, stack).value(), HasSubstr(place_for("lib").string()));
  // A library that loads, and has none of NCCL's calls.
  fs::create_symlink(OTHER_LIBRARY, place_for("site-packages/nvidia/nccl/lib"));
  EXPECT_THAT(native_program_lacks(Devices::cuda, stack).value(),
              HasSubstr("nvidia/nccl/lib/libnccl.so.2: it is too old"));
  EXPECT_EQ(native_program_lacks(Devices::cpu, stack), std::nullopt);
}

TEST_F(NativeProgram, RunsOnTheNcclOfTheStack) {
  if (std::string_view(SIMULATED_LIBRARY).empty()) GTEST_SKIP() << "built without CUDA's and NCCL's headers";
  fs::create_symlink(SIMULATED_LIBRARY, place_for("site-packages/nvidia/nccl/lib"));
  EXPECT_EQ(native_program_lacks(Devices::cuda, stack), std::nullopt);
  EXPECT_EQ(run("2").ranks.at(0).native_checks.size(), 17);
  EXPECT_THAT(run("2", "device-fault").ranks.at(0).exception, HasSubstr("cuStreamQuery failed: CUDA error"));
  EXPECT_THAT([&] { run("0"); }, testing::ThrowsMessage<CannotJudge>(HasSubstr("no CUDA device")));
}

}  // namespace
}  // namespace tunefork
