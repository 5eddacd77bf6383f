// Whose fault an error of CUDA, ROCm or NCCL is, in the words that they use.
#include <gmock/gmock.h>

#include "judge/judge.h"
#include "records/results.h"
#include "tests/staged_job.h"

namespace tunefork {
namespace {

class GpuErrors : public testing::Test {
 protected:
  static RankTrace raising(const std::string& exception, const std::string& log = "") {
    return {.ending = Ending::raised, .exception = exception, .log = log + exception};
  }
  static RankTrace aborted(const std::string& what, const std::string& log = "") {
    return {
        .ending = Ending::died,
        .exception = "signal 6 (Aborted)",
        .log = log +
               "terminate called after throwing an instance of 'c10::DistBackendError'\n  what():  [PG ID 0 "
               "Rank 0] Process group watchdog thread terminated with exception: " +
               what + "\nFatal Python error: Aborted\n"};
  }
  static std::string told(const Verdict& verdict) {
    return name(verdict.outcome) + (verdict.causes.empty() ? "" : " " + verdict.causes.front());
  }

  Verdict of_two(const RankTrace& first, const RankTrace& second = {.ending = Ending::stopped}) const {
    return judge(plain_.job, {{first, second}, 0});
  }
  Verdict with_bad_id(RankTrace rank) const {
    rank.unstepped = {
        .batches = {{.rows = {bad_.job.materials.data[0].tokens, bad_.job.materials.data[1].tokens}}}};
    return judge(bad_.job, {{rank}, 0}, {}, SecondJob{control_.job, of_control_});
  }

  const std::string assertion =
      "/pytorch/aten/src/ATen/native/cuda/Indexing.cu:1308: indexSelectLargeIndex: block: [15,0,0], thread: "
      "[64,0,0] Assertion `srcIndex < srcSelectDimSize` failed.\n";

 private:
  const StagedJob plain_{{.layout = {Strategy::ddp, 2}}};
  const StagedJob bad_{{.rows = {.steps = 1, .edge_case = RowEdgeCase::token_beyond_table}}};
  const StagedJob control_{{}};
  const Trace of_control_ = control_.trace();
};

TEST_F(GpuErrors, OfWhatGlooLacksAreNoDefectWhereItStandsInForNccl) {
  const RankTrace rank =
      raising("RuntimeError: Backend gloo does not support allgather_into_tensor_coalesced");
  const StagedJob shared({.layout = {Strategy::ddp, 2}, .sharing = Sharing::gloo});
  EXPECT_EQ(told(judge(shared.job, {{rank, rank}, 0})), "error");
  const StagedJob on_cpu_ranks({.layout = {Strategy::zero3, 2}});
  EXPECT_EQ(told(judge(on_cpu_ranks.job, {{rank, rank}, 0})), "error");
  EXPECT_EQ(told(of_two(rank)), "crash unexplained");
}

TEST_F(GpuErrors, OfTheHostAreNoDefect) {
  for (const char* said : {"OSError: [Errno 5] Input/output error", "OSError: [Errno 116] Stale file handle",
                           "RuntimeError: can't start new thread"})
    EXPECT_EQ(told(of_two(raising(said))), "error") << said;
}

TEST_F(GpuErrors, OfABrokenMachineAreNoDefectAndNoRefusal) {
  for (const std::string said :
       {"CUDA error: no kernel image is available for execution on the device",
        "CUDA error: the provided PTX was compiled with an unsupported toolchain.",
        "CUDA error: CUDA driver version is insufficient for CUDA runtime version",
        "Error 803: system has unsupported display driver / cuda driver combination",
        "CUDA error: CUDA-capable device(s) is/are busy or unavailable",
        "CUDA error: uncorrectable ECC error encountered",
        "CUDA error: uncorrectable NVLink error detected during the execution", "CUDA error: out of memory",
        "HIP error: invalid device function", "No HIP GPUs are available",
        "ncclSystemError: System call (e.g. socket, malloc) or external library call failed or device error.",
        "Error while creating shared memory segment /dev/shm/nccl-Ab12Cd (size 9637888)"}) {
    for (const RankTrace& rank :
         {raising("RuntimeError: " + said), aborted(said),
          raising("DistBackendError: NCCL error: unhandled cuda error", said + "\n")}) {
      EXPECT_EQ(told(of_two(rank)), "error") << said;
      EXPECT_THAT(of_two(rank).summary,
                  testing::AllOf(testing::HasSubstr("machine"), testing::HasSubstr(said.substr(0, 40))));
      EXPECT_EQ(told(with_bad_id(rank)), "error") << said;
    }
  }
  EXPECT_EQ(told(with_bad_id(raising("RuntimeError: CUDA error: device-side assert triggered",
                                     "Cuda failure 'uncorrectable ECC error encountered'\n"))),
            "error");
  EXPECT_EQ(told(of_two(raising("RuntimeError: Connection reset by peer"),
                        aborted("CUDA error: uncorrectable ECC error encountered"))),
            "error");
}

TEST_F(GpuErrors, ThatALibraryCanCauseStayDefects) {
  for (const std::string said :
       {"CUDA error: an illegal memory access was encountered", "CUDA error: unspecified launch failure",
        "CUDA error: invalid device ordinal", "CUDA error: CUBLAS_STATUS_EXECUTION_FAILED",
        "ncclInvalidUsage: This usually reflects invalid usage of NCCL library."}) {
    for (const RankTrace& rank : {raising("RuntimeError: " + said), aborted(said)}) {
      EXPECT_EQ(told(of_two(rank)), "crash unexplained") << said;
      EXPECT_THAT(of_two(rank).summary, testing::HasSubstr(said));
      EXPECT_EQ(told(with_bad_id(rank)), "crash unexplained") << said;
    }
  }
  const std::string probe = "UserWarning: CUDA initialization: The NVIDIA driver on your system is too old\n";
  EXPECT_EQ(told(of_two(aborted("a slip", probe))), "crash unexplained");
  EXPECT_EQ(told(of_two(raising("ValueError: a slip", "No CUDA GPUs are available\n"))), "crash unexplained");
}

TEST_F(GpuErrors, OfALostConnectionAreTheNetworksOnlyIfNoRankLeft) {
  const RankTrace cut_off = aborted(
      "NCCL error: unhandled system error\nLast error:\nsocketProgress: Connection closed by remote peer");
  EXPECT_EQ(told(of_two(cut_off, cut_off)), "error");
  EXPECT_EQ(told(of_two(cut_off, {.ending = Ending::finished})), "crash unexplained");
  EXPECT_EQ(told(of_two(raising("ValueError: a slip"), cut_off)), "crash unexplained");
}

TEST_F(GpuErrors, OfMemoryAreTheMachinesIfTheJobFitsAnEmptyGpu) {
  const auto lacking = [&](const std::string& asked, const std::string& held) {
    return told(of_two(raising("OutOfMemoryError: CUDA out of memory. Tried to allocate " + asked +
                               ". GPU 0 has a total capacity of 79.25 GiB of which 3.50 MiB is free. Of the "
                               "allocated memory " +
                               held + " is allocated by PyTorch, and 0 bytes is reserved by PyTorch")));
  };
  EXPECT_EQ(lacking("20.00 MiB", "0 bytes"), "error");
  EXPECT_EQ(lacking("20.00 MiB", "78.50 GiB"), "crash out-of-memory");
  EXPECT_EQ(lacking("154.84 GiB", "2.00 MiB"), "crash out-of-memory");
}

TEST_F(GpuErrors, OfTheWatchdogAreACollectiveThatNeverCompletes) {
  const std::string timed_out =
      "[Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=2, OpType=ALLREDUCE) ran for";
  EXPECT_EQ(told(of_two(aborted(timed_out))), "hang collective-never-completes");
  EXPECT_EQ(told(of_two(raising("DistBackendError: " + timed_out))), "hang collective-never-completes");
}

TEST_F(GpuErrors, OfAKernelsAssertionRefuseABadIdHoweverTheySurface) {
  for (const RankTrace& rank :
       {raising("AcceleratorError: CUDA error: device-side assert triggered"),
        raising("RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
                assertion),
        aborted("CUDA error: device-side assert triggered", assertion)}) {
    EXPECT_EQ(told(with_bad_id(rank)), "pass") << rank.log;
    EXPECT_THAT(with_bad_id(rank).summary, testing::HasSubstr("device-side assert"));
    EXPECT_EQ(told(of_two(rank)), "crash device-side-assert") << rank.log;
  }
  EXPECT_EQ(told(with_bad_id(raising("KeyError: 'NCCL'", assertion))), "crash device-side-assert");
  EXPECT_EQ(told(with_bad_id(aborted("index out of range"))), "crash unexplained");
}

}  // namespace
}  // namespace tunefork
