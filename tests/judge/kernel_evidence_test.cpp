// The cases that need real GPUs, run on stand-ins: the CPU has a flash kernel, and mock_hub/ has the Hub's.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <list>

#include "engine/features.h"
#include "fixtures/materials.h"
#include "judge/judge.h"
#include "records/results.h"
#include "suites/case.h"
#include "tests/judge/default_ranks.h"

namespace tunefork {
namespace {

class EvidenceOfKernels : public testing::Test {
 protected:
  // With `code` as the plugin. The rows are short, since nothing here depends on their length.
  Trace run(const std::string& id, Devices devices, const std::string& code = "") {
    const fs::path folder = folders_.emplace_back().path();
    job = select_cases(Profile::full, {id + "/full/single"}).at(0).job;
    job.devices = devices;
    job.rows.longest = 0;
    job = with_materials(job, folder);
    plugin = folder / "plugin.py";
    write_file(plugin, fmt::format("import os, sys, torch\n"
                                   "sys.path += ['{0}/faults', '{0}/judge/mock_hub']\n"
                                   "os.environ['MOCK_HUB_FOLDER'] = '{1}'\n"
                                   "from patching import around\n"
                                   "from serve import serve\n{2}\n",
                                   TUNEFORK_TESTS, folder.string(), code));
    return DefaultRanks::runner().run(job, {.plugin = plugin});
  }

  // As "pass: The rows and ...".
  std::string told(const std::string& id, Devices devices, const std::string& code = "") {
    const Trace trace = run(id, devices, code);
    const Verdict verdict = judge(job, trace);
    return name(verdict.outcome) + ": " + verdict.summary;
  }

  std::string told_of_hub(const std::string& scenario, const std::string& arguments) {
    return told("precision/" + scenario + "/llama-3.1-8b@head64", Devices::virtual_gpus,
                "serve(" + arguments + ")");
  }

  static auto says(const std::string& outcome, const std::string& words) {
    return testing::AllOf(testing::StartsWith(outcome + ": "), testing::HasSubstr(words));
  }

  Job job;  // of the last run
  fs::path plugin;

 private:
  std::list<ScratchFolder> folders_;
};

TEST_F(EvidenceOfKernels, NamesTheKernelThatTheStackChose) {
  const std::string id = "precision/bf16-long-padded-rows/llama-3.1-8b@head64";
  EXPECT_THAT(told(id, Devices::cpu), says("pass", "SDPA's CPU flash kernel, forward and backward."));
  EXPECT_THAT(told(id, Devices::cpu, "torch.backends.cuda.enable_flash_sdp(False)"),
              says("pass", "SDPA's math kernel, forward and backward."));
}

TEST_F(EvidenceOfKernels, CatchesASilentFallbackFromTheKernelAskedFor) {
  const std::string id = "precision/flash-kernel-bf16/llama-3.1-8b@head64";
  EXPECT_THAT(told(id, Devices::cpu), says("pass", "SDPA's CPU flash kernel"));
  EXPECT_THAT(told(id, Devices::cpu, R"(
@around(torch.nn.functional, "scaled_dot_product_attention")
def _(attend, *tensors, **options):
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        return attend(*tensors, **options))"),
              says("fail", "runs attention on the math kernel, and should on the CPU flash one."));
}

TEST_F(EvidenceOfKernels, BlamesNoLibraryForAKernelThatTheDeviceLacks) {
  EXPECT_THAT(told("precision/efficient-kernel-bf16/llama-2-7b@head128", Devices::cpu),
              says("error", "do not offer SDPA's memory-efficient kernel"));
}

TEST_F(EvidenceOfKernels, NamesTheKernelsFromTheHub) {
  const Features features(DefaultRanks::runner().greeting(Devices::virtual_gpus));
  EXPECT_TRUE(features.has(Api::hub_kernel_switch));
  EXPECT_THAT(told_of_hub("hub-layers", ""),
              says("pass", "From the Hub it ran _activation_mock, _liger_kernels_mock, _rotary_mock."));
  EXPECT_THAT(told_of_hub("hub-flash-bf16", ""), says("pass", "From the Hub it ran _flash_attn2_mock."));
}

TEST_F(EvidenceOfKernels, CatchesAHubKernelThatIsWrongOrDoesNotLoad) {
  EXPECT_THAT(told_of_hub("hub-layers", "appended={'rotary': 'turned = lambda x, cos, sin: x * cos'}"),
              says("fail", "Gradients differ"));
  EXPECT_THAT(told_of_hub("hub-layers", "appended={'rotary': 'import a_missing_library'}"),
              says("crash", "a_missing_library"));
}

TEST_F(EvidenceOfKernels, NamesTheNetworkWhereAHubKernelCannotBeFetched) {
  const auto names_the_network = says("error", "could not be fetched, which takes the network");
  EXPECT_THAT(told_of_hub("hub-layers", "unreachable=['rotary']"), names_the_network);
  EXPECT_THAT(told_of_hub("hub-flash-bf16", "unreachable=['flash-attn2']"), names_the_network);
  // transformers trains on without this one, and runs the others.
  EXPECT_THAT(told_of_hub("hub-layers", "without_build=['rotary']"), names_the_network);
}

TEST_F(EvidenceOfKernels, AnOrdinaryJobFetchesNoneEvenWhereALibraryAsks) {
  const Trace trace = run("accumulation/equal-rows/llama-2-7b", Devices::cpu, R"(
serve()
del os.environ["TUNEFORK_PLUGIN"]
from transformers.integrations.hub_kernels import get_kernel
get_kernel("kernels-community/activation", version=2))");
  EXPECT_THAT(trace.ranks.at(0).exception, testing::HasSubstr("this case runs without Hub kernels"));
}

TEST_F(EvidenceOfKernels, AModelThatReloadsOntoAGpuGetsItsBatchThere) {
  const std::string onto_the_gpu = "patch_model = lambda model: model.cuda()";
  run("checkpoint/reload/llama-2-7b", Devices::virtual_gpus, onto_the_gpu);
  job.task = Task::reload;
  job.paths.restore = job.paths.output + "/saved";
  const RankTrace rank = DefaultRanks::runner().run(job, {.plugin = plugin}).ranks.at(0);
  EXPECT_TRUE(rank.outputs.contains("logits")) << rank.exception;
}

}  // namespace
}  // namespace tunefork
