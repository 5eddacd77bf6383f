// What keeps a case from starting: the machine, or a package or API that the stack lacks.
#include "engine/devices.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "engine/features.h"
#include "suites/case.h"

namespace tunefork {
namespace {

Job job_with_id(const std::string& id) { return select_cases(Profile::full, {id}).at(0).job; }

// Of a stack that has Llama and the `present` features. The probe for `broken` raised.
Features features_with(std::vector<std::string> present, const std::string& broken = "",
                       const std::string& module_that_does_not_import = "") {
  present.emplace_back("causal model of type llama");
  nlohmann::json greeting{{"features", present}, {"broken", nlohmann::json::object()}};
  if (!broken.empty()) {
    greeting["broken"][broken] = {{"module", module_that_does_not_import},
                                  {"exception", "OSError: planted"},
                                  {"traceback", "Traceback\nOSError: planted"}};
  }
  return Features(greeting.dump());
}

Job rank_stabilised_lora() {
  Job job = job_with_id("lora/attention/llama-2-7b/lora/single");
  job.adapter.rank_stabilised = true;
  return job;
}

TEST(Features, ThatAreAbsentAreNamedWithTheirRemedy) {
  const Verdict package = features_with({}).verdict_before(rank_stabilised_lora()).value();
  EXPECT_EQ(package.outcome, Outcome::unsupported);
  EXPECT_EQ(package.summary, "Not run: the stack has no peft.");
  EXPECT_EQ(package.remedy, "Add peft to the stack.");
  const Verdict api = features_with({"peft"}).verdict_before(rank_stabilised_lora()).value();
  EXPECT_EQ(api.outcome, Outcome::unsupported);
  EXPECT_EQ(api.summary, "Not run: the stack has no use_rslora in LoraConfig.");
  EXPECT_FALSE(features_with({"peft", "use_rslora in LoraConfig"}).verdict_before(rank_stabilised_lora()));
}

TEST(Features, WhoseProbeRaisedAreNotAbsent) {
  const Features features = features_with({"peft"}, "LoraConfig");
  const Verdict verdict = features.verdict_before(rank_stabilised_lora()).value();
  EXPECT_EQ(verdict.outcome, Outcome::error);
  EXPECT_EQ(verdict.summary, "Cannot judge: asking the stack for LoraConfig raised OSError: planted");
  EXPECT_THROW(features.has(Feature::parameter(Options::lora_config, "use_rslora")), CannotJudge);
  EXPECT_FALSE(features.verdict_before(job_with_id("lora/attention/llama-2-7b/lora/single")));
}

TEST(Features, OfAPackageThatDoesNotImportAreACrash) {
  const Verdict verdict =
      features_with({"peft"}, "LoraConfig", "peft").verdict_before(rank_stabilised_lora()).value();
  EXPECT_EQ(verdict.outcome, Outcome::crash);
  EXPECT_EQ(verdict.summary, "peft is installed and does not import: OSError: planted");
}

TEST(Features, GiveAllAbsentModelTypesOneReason) {
  const auto reason = [](const char* id) {
    return features_with({}).verdict_before(job_with_id(id))->summary;
  };
  EXPECT_EQ(reason("architectures/causal-loss/gemma2/full/single"),
            reason("architectures/causal-loss/phi3/full/single"));
}

TEST(Support, OffloadingNeedsGpusToOffloadFrom) {
  for (const Case& entry : select_cases(Profile::full, {"sharding/offload/**"})) {
    EXPECT_EQ(at_best_place(entry.job, std::nullopt, {}, {}).devices, Devices::virtual_gpus) << entry.id;
    EXPECT_EQ(not_run(machine_lacks(entry.job, {}).value()).summary,
              "Not run: offloading to the CPU needs GPUs, real or virtual.");
  }
}

// Such as "cuda nccl", on a machine whose ranks can share a GPU in this way.
std::string place_on(const Site& site, const Job& job, Sharing way = Sharing::nccl) {
  const Job placed = at_best_place(job, std::nullopt, site, [&] { return way; });
  return name(placed.devices) + (placed.sharing == Sharing::none ? "" : " " + name(placed.sharing));
}

TEST(Support, RanksShareAGpuOnlyWhereTheyOutnumberGpusAndNeedNoDistinctOnes) {
  const Site one{.gpus = {{.capability = 8}}};
  const Site two{.gpus = {{.capability = 8}, {.capability = 8}}};
  const Job ddp{.layout = {Strategy::ddp, 2}};
  EXPECT_EQ(place_on(one, {}), "cuda");
  EXPECT_EQ(place_on(two, ddp), "cuda");
  EXPECT_EQ(place_on(one, ddp), "cuda nccl");
  EXPECT_EQ(place_on(two, {.layout = {Strategy::zero3, 3}}, Sharing::gloo), "cuda gloo");
  EXPECT_EQ(place_on(one, ddp, Sharing::none), "cpu");
  EXPECT_EQ(place_on({}, ddp), "cpu");
  EXPECT_EQ(place_on(one, {.task = Task::collect_natively, .layout = ddp.layout}), "cpu");
  EXPECT_EQ(place_on(one, {.layout = {Strategy::data_parallel, 2}}), "virtual");
  EXPECT_EQ(place_on(one, {.model = {.mapping = Mapping::automatic}, .layout = {Strategy::split, 2}}),
            "virtual");
  EXPECT_EQ(place_on(one, {.sharding = {.load_on_first_rank = true}, .layout = {Strategy::fsdp1, 2}}),
            "virtual");
}

TEST(Support, Fsdp2RunsOnCpuRanksFromTorch28) {
  const Job job{.layout = {Strategy::fsdp2, 2}};
  EXPECT_EQ(place_on({.torch = "2.7.1+cu126"}, job), "virtual");
  EXPECT_EQ(place_on({.torch = "2.8.0"}, job), "cpu");
  EXPECT_EQ(place_on({.torch = "2.14.1"}, job), "cpu");
}

TEST(Support, EveryReasonIsInTheManualWithItsRemedy) {
  const std::string page = read_file(TUNEFORK_TESTS "/../docs/devices.md");
  for (const ObstacleWords& words : obstacles()) {
    const std::string row = fmt::format("\n| {} | {} |", words.reason, words.remedy);
    EXPECT_THAT(page, testing::HasSubstr(fmt::format(fmt::runtime(row), "X")));
  }
}

}  // namespace
}  // namespace tunefork
