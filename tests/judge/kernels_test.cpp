// The cases on attention kernels, and their judge against Traces made up as a GPU would give them.
#include <gmock/gmock.h>

#include <set>

#include "engine/devices.h"
#include "engine/features.h"
#include "fixtures/rows.h"
#include "gate/repro/repro.h"
#include "judge/judge.h"
#include "records/results.h"
#include "tests/staged_job.h"

namespace tunefork {
namespace {

using testing::HasSubstr;

constexpr const char* flash_node = "ScaledDotProductFlashAttentionBackward0";
constexpr const char* efficient_node = "ScaledDotProductEfficientAttentionBackward0";
constexpr const char* cudnn_node = "ScaledDotProductCudnnAttentionBackward0";

class KernelJudge : public testing::Test {
 protected:
  KernelJudge() {
    job.devices = Devices::cuda;
    rank.engagement.devices = {{"lm_head.weight", 0}};
    for (Step& step : rank.steps) step.effects.forward_calls = {{"scaled_dot_product_attention", 2}};
  }

  void run_on(const CallCounts& nodes) {
    for (Step& step : rank.steps) step.effects.sdpa_forward = step.effects.sdpa_backward = nodes;
  }

  Verdict asking_for(SdpaKernel kernel) {
    job.model.sdpa_kernel = kernel;
    return judge(job, {{rank}});
  }

  const StagedJob staged{{.rows = {.steps = 2}, .model = {.attention = Attention::sdpa}}};
  Job job = staged.job;
  RankTrace rank = staged.trace().ranks.front();
};

TEST_F(KernelJudge, PassesOnlyTheKernelAskedFor) {
  using enum SdpaKernel;
  for (const auto& [ran, node, words] : {std::tuple{flash, flash_node, "SDPA's flash kernel"},
                                         {efficient, efficient_node, "SDPA's memory-efficient kernel"},
                                         {cudnn, cudnn_node, "SDPA's cuDNN kernel"},
                                         {any, "SafeSoftmaxBackward0", "SDPA's math kernel"},
                                         {any, "ScaledDotProductFlashAttentionForCpuBackward0", "CPU flash"},
                                         {any, "ScaledDotProductNewBackward0", "ScaledDotProductNew"}}) {
    run_on({{node, 2}});
    for (const SdpaKernel asked : {any, flash, efficient, cudnn}) {
      const Verdict verdict = asking_for(asked);
      const bool right = asked == any || asked == ran;
      EXPECT_EQ(name(verdict.outcome), right ? "pass" : "fail") << node << ": " << verdict.summary;
      EXPECT_THAT(right ? verdict.summary : verdict.notes.back(), HasSubstr(words));
    }
  }
}

TEST_F(KernelJudge, FailsAFallbackInOneLayerOfOneStep) {
  run_on({{cudnn_node, 2}});
  rank.steps.back().effects.sdpa_forward = {{cudnn_node, 1}, {efficient_node, 1}};
  const Verdict verdict = asking_for(SdpaKernel::cudnn);
  EXPECT_EQ(verdict.summary,
            "Rank 0 runs attention on the memory-efficient kernel, and should on the cuDNN one.");
  EXPECT_THAT(verdict.causes, testing::ElementsAre("setting-ignored"));
}

TEST_F(KernelJudge, NeverPassesWithoutEvidenceOfEachLayerInBothDirections) {
  for (const SdpaKernel asked : {SdpaKernel::any, SdpaKernel::flash}) {
    run_on({});
    EXPECT_EQ(asking_for(asked).outcome, Outcome::error);
    run_on({{flash_node, 1}});
    EXPECT_THAT(asking_for(asked).summary, HasSubstr("seen in 1 of 2 runs of a layer"));
    run_on({{flash_node, 2}});
    rank.steps.back().effects.sdpa_backward.reset();
    EXPECT_EQ(asking_for(asked).outcome, Outcome::error);
  }
}

TEST_F(KernelJudge, GivesTorchsReasonForAKernelThatIsNotOffered) {
  rank.ending = Ending::raised;
  rank.steps.clear();
  rank.exception = "RuntimeError: No available kernel. Aborting execution.";
  for (const char* warning :
       {"Memory efficient kernel not used because:", "Memory Efficient attention has been runtime disabled.",
        "Flash attention kernel not used because:", "Flash attention was not compiled for gfx906."})
    rank.log +=
        std::string("a.py:1: UserWarning: ") + warning + " (Triggered internally at a.cpp:1.)\n  f(\n";
  EXPECT_EQ(asking_for(SdpaKernel::flash).summary,
            "Cannot judge: this GPU and build of torch do not offer SDPA's flash kernel for this job: Flash "
            "attention was not compiled for gfx906.");
  // A stack that chooses for itself must find a kernel, and a kernel that is offered must work.
  EXPECT_EQ(asking_for(SdpaKernel::any).outcome, Outcome::crash);
  rank.exception = "RuntimeError: CUDA error: an illegal memory access was encountered";
  EXPECT_EQ(asking_for(SdpaKernel::flash).outcome, Outcome::crash);
}

TEST_F(KernelJudge, NeedsAHubKernelInEachStep) {
  job.model.hub_kernels = HubKernels::layers;
  for (Step& step : rank.steps) step.effects.hub_calls = {{"kernels-community/rotary", 2}};
  EXPECT_THAT(judge(job, {{rank}}).summary,
              testing::EndsWith("From the Hub it ran kernels-community/rotary."));
  rank.steps.back().effects.hub_calls->clear();
  EXPECT_EQ(judge(job, {{rank}}).outcome, Outcome::error);
}

TEST_F(KernelJudge, BlamesTheNetworkForAHangInAFetch) {
  job.model.hub_kernels = HubKernels::layers;
  rank.ending = Ending::hung;
  rank.traceback =
      "  File \"socket.py\", line 1 in create_connection\n  File \"load.py\", line 2 in get_kernel\n";
  EXPECT_EQ(judge(job, {{rank}}).summary,
            "Cannot judge: the network had not delivered a Hub kernel by the time-out.");
  rank.traceback = "  File \"rms_norm.py\", line 1 in backward\n";
  EXPECT_EQ(judge(job, {{rank}}).outcome, Outcome::hang);
}

// By the conditions in torch's sdp_utils.cpp, and those on which transformers gives SDPA a mask.
TEST(KernelCases, AreEligibleForTheirKernels) {
  std::set<std::tuple<SdpaKernel, Precision, std::int64_t>> covered;
  for (const auto& [id, requirement, job] : all_cases()) {
    if (job.model.sdpa_kernel == SdpaKernel::unwatched && job.model.attention != Attention::flash) continue;
    if (job.numerics.precision == Precision::fp32) continue;  // a stand-in runs
    SCOPED_TRACE(id);
    EXPECT_THAT(job.shape.head_size, testing::AnyOf(64, 128));
    if (job.model.attention == Attention::flash) continue;
    covered.emplace(job.model.sdpa_kernel, job.numerics.precision, job.shape.head_size);
    std::set<std::size_t> lengths;
    for (const Row& row : make_rows(job)) lengths.insert(row.tokens.size());
    const bool masked = lengths.size() > 1;
    EXPECT_EQ(masked, id.find("padded") != std::string::npos);
    EXPECT_GT(*lengths.begin(), 128);
    EXPECT_FALSE(job.model.sdpa_kernel == SdpaKernel::flash && masked);
    EXPECT_FALSE(job.model.sdpa_kernel == SdpaKernel::efficient && !masked &&
                 job.shape.heads > job.shape.kv_heads);
  }
  EXPECT_EQ(covered.size(), 4 * 2 * 2);
}

class KernelSupport : public testing::Test {
 protected:
  static Case entry(const std::string& scenario, Devices devices = Devices::cuda) {
    Case found = select_cases(Profile::full, {"precision/" + scenario + "/*/full/single"}).at(0);
    found.job.devices = devices;
    return found;
  }

  static std::string lacks(const std::string& scenario, Devices devices, double capability) {
    const Site site{.gpus = {{.capability = capability}}};
    const Reason reason = machine_lacks(entry(scenario, devices).job, site);
    return reason ? not_run(*reason).summary : "";
  }
};

TEST_F(KernelSupport, FollowsFromTheGpu) {
  for (const char* scenario : {"flash-kernel-fp16", "cudnn-kernel-fp16"}) {
    EXPECT_THAT(lacks(scenario, Devices::cuda, 7.5), HasSubstr("compute capability 8.0"));
    EXPECT_EQ(lacks(scenario, Devices::cuda, 8.9), "");
  }
  for (const char* scenario : {"efficient-kernel-fp16", "fp16-long-rows"})
    EXPECT_EQ(lacks(scenario, Devices::cuda, 7.5), "");
  for (const char* scenario : {"flash-kernel-bf16", "hub-layers"})
    EXPECT_THAT(lacks(scenario, Devices::cpu, 9), HasSubstr("needs real GPUs"));
  EXPECT_EQ(lacks("bf16-long-rows", Devices::cpu, 9), "");
}

TEST_F(KernelSupport, FollowsFromTheBuildOfTorch) {
  const Features rocm(R"({"broken": {}, "features": ["causal model of type llama", "SDPA for llama",
                                                     "Llama 3 rotary scaling", "sdpa_kernel",
                                                     "flash kernel in its build of torch"]})");
  EXPECT_FALSE(rocm.verdict_before(entry("flash-kernel-bf16").job));
  for (const auto& [scenario, lacking] :
       {std::pair{"cudnn-kernel-bf16", "cuDNN kernel in its build of torch."},
        {"tf32", "TF32 in its build of torch."},
        {"hub-flash-bf16", "kernels."}}) {
    EXPECT_EQ(rocm.verdict_before(entry(scenario).job).value().summary,
              std::string("Not run: the stack has no ") + lacking);
  }
}

TEST_F(KernelSupport, KeepsTheHubOutOfOtherProfilesAndReproducers) {
  for (const Case& standard : select_cases(Profile::standard, {}))
    EXPECT_EQ(standard.job.model.hub_kernels, HubKernels::none) << standard.id;
  EXPECT_EQ(machine_lacks(entry("hub-layers").job, {.gpus = {Gpu{}}, .is_recording = true}).value().obstacle,
            Obstacle::not_in_kits);
  EXPECT_THAT(reproducer(entry("hub-layers"), {}, "repro.py"), HasSubstr("USE_HUB_KERNELS=\"YES\""));
  EXPECT_THAT(reproducer(entry("cudnn-kernel-bf16"), {}, "repro.py"),
              testing::AllOf(HasSubstr("USE_HUB_KERNELS=\"NO\""), HasSubstr("SDPBackend.CUDNN_ATTENTION")));
}

}  // namespace
}  // namespace tunefork
