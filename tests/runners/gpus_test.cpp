// Which GPUs a run may use, by a made-up nvidia-smi.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "base/errors.h"
#include "base/places.h"
#include "runners/nvidia_smi.h"

namespace tunefork {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

class NvidiaSmi : public testing::Test {
 protected:
  NvidiaSmi() { setenv("PATH", (folder_.path().string() + ":" + path_).c_str(), 1); }
  ~NvidiaSmi() override { setenv("PATH", path_.c_str(), 1); }

  void runs(const std::string& script) const {
    write_file(folder_.path() / "nvidia-smi", "#!/bin/sh\n" + script + "\n");
    fs::permissions(folder_.path() / "nvidia-smi", fs::perms::owner_all);
  }
  void says(const std::string& text, int status) const {
    runs(fmt::format("echo \"{}\"; exit {}", text, status));
  }
  void lists(const std::string& rows, const std::string& with_slices = "") const {
    runs(fmt::format(R"(if [ "$1" = -L ]; then echo "{}"; else echo "{}"; fi)", with_slices, rows));
  }
  void lists_four_alike() const {
    std::string rows;
    for (const char* start : {"0, GPU-aa11", "1, GPU-bb22", "2, GPU-cc33", "3, GPU-cc44"})
      rows += fmt::format("{}, NVIDIA H100, 580.1, 81559, 9.0\n", start);
    lists(rows);
  }

  static std::vector<std::string> ids(const Environment& environment) {
    std::vector<std::string> all;
    for (const Gpu& gpu : allowed_gpus(environment)) all.push_back(gpu.id);
    return all;
  }
  static std::vector<std::string> ids_of(const char* list) { return ids({{"CUDA_VISIBLE_DEVICES", list}}); }
  static Finished ctest_resources(const std::string& assignment = "A=") {
    const fs::path script = TUNEFORK_TESTS "/../ci/gpu-resources";
    return run_program({{"env", "-u", "CUDA_VISIBLE_DEVICES", assignment, script}});
  }

 private:
  std::string path_ = variable("PATH");
  ScratchFolder folder_;
};

TEST_F(NvidiaSmi, GivesTheGpusThatCudaWouldShowEachOnce) {
  lists_four_alike();
  EXPECT_THAT(ids({}), ElementsAre("0", "1", "2", "3"));
  EXPECT_THAT(ids_of("3, 1 "), ElementsAre("3", "1"));
  EXPECT_THAT(ids_of("GPU-cc33,GPU-a"), ElementsAre("GPU-cc33", "GPU-aa11"));
  EXPECT_THAT(ids_of("0,2,-1,1"), ElementsAre("0", "2"));
  EXPECT_THAT(ids_of("0,4,1"), ElementsAre("0"));
  EXPECT_THAT(ids_of("GPU-cc"), IsEmpty());
  EXPECT_THAT(ids_of("MIG-absent"), IsEmpty());
  EXPECT_THAT(ids_of("1,1,GPU-bb,0"), ElementsAre("1", "0"));
  EXPECT_THAT(ctest_resources("CUDA_VISIBLE_DEVICES=1,1,-1,2").output,
              HasSubstr(R"([{"id": "0", "slots": 1}])"));
}

TEST_F(NvidiaSmi, GivesOnlyTheGpusThatCtestGranted) {
  lists_four_alike();
  Environment environment{{"CUDA_VISIBLE_DEVICES", "3,2,1"},
                          {"CTEST_RESOURCE_GROUP_COUNT", "2"},
                          {"CTEST_RESOURCE_GROUP_0_GPUS", "id:2,slots:1"},
                          {"CTEST_RESOURCE_GROUP_1_GPUS", "id:0,slots:1;id:2,slots:1"}};
  EXPECT_THAT(ids(environment), ElementsAre("1", "3"));
  environment["CTEST_RESOURCE_GROUP_1_GPUS"] = "id:3,slots:1";
  EXPECT_THROW(ids(environment), CannotJudge);
}

TEST_F(NvidiaSmi, DoesNotCountUnlikeCardsAsCudaDoes) {
  lists("0, GPU-aa11, Quadro P400, 580.1, 2048, 6.1\n1, GPU-bb22, NVIDIA H100, 580.1, 81559, 9.0");
  EXPECT_THAT(ids({}), ElementsAre("GPU-bb22", "GPU-aa11"));
  const Gpu first = allowed_gpus({{"CUDA_VISIBLE_DEVICES", "0"}}).at(0);
  EXPECT_EQ(first.id, "0");
  EXPECT_EQ(first.name, "NVIDIA H100");
  EXPECT_EQ(first.bytes, std::int64_t{81559} << 20);
  EXPECT_EQ(
      allowed_gpus({{"CUDA_VISIBLE_DEVICES", "0"}, {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}).at(0).capability,
      6.1);
}

TEST_F(NvidiaSmi, ListsMigSlicesInPlaceOfTheirCard) {
  lists(
      "0, GPU-aa11, NVIDIA A100, 580.1, 81920, 8.0\n"
      "1, GPU-bb22, NVIDIA A100, 580.1, [Insufficient Permissions], 8.0",
      "GPU 0: NVIDIA A100 (UUID: GPU-aa11)\nGPU 1: NVIDIA A100 (UUID: GPU-bb22)\n"
      "  MIG 1c.3g.40gb  Device  0: (UUID: MIG-1f)\n  MIG 1g.10gb+me  Device  1: (UUID: MIG-2e)");
  EXPECT_THAT(ids({}), ElementsAre("GPU-aa11", "MIG-1f", "MIG-2e"));
  EXPECT_EQ(allowed_gpus({}).at(0).slice_of, "");
  EXPECT_THAT(ids_of("1"), ElementsAre("MIG-1f"));
  const Gpu slice = allowed_gpus({{"CUDA_VISIBLE_DEVICES", "MIG-2e"}}).at(0);
  EXPECT_EQ(slice.slice_of, "GPU-bb22");
  EXPECT_EQ(slice.name, "NVIDIA A100 MIG 1g.10gb+me");
  EXPECT_EQ(slice.bytes, 10'000'000'000);
  EXPECT_THAT(ctest_resources().output, HasSubstr(R"({"id": "2", "slots": 1}])"));
}

TEST_F(NvidiaSmi, OfAnOldDriverIsAskedWithoutTheCapability) {
  runs(R"(case $1 in
  *compute_cap*) echo 'Field "compute_cap" is not a valid field to query.'; exit 2;;
  --query*) echo '0, GPU-aa11, Tesla T4, 470.82, 15109'; echo '1, GPU-bb22, A100-SXM4-40GB, 470.82, 40536';;
esac)");
  const std::vector<Card> cards = installed_cards();
  EXPECT_EQ(cards.at(0).whole.bytes, std::int64_t{15109} << 20);
  EXPECT_LT(cards.at(0).whole.capability, 8);
  EXPECT_EQ(cards.at(1).whole.capability, 8);
}

TEST_F(NvidiaSmi, WithoutADriverOrADeviceMeansNoGpus) {
  for (const auto& [text, status] :
       {std::pair{"NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.", 9},
        {"NVIDIA-SMI couldn't find libnvidia-ml.so library in your system.", 12},
        {"No devices were found", 6}}) {
    says(text, status);
    EXPECT_THAT(ids({}), IsEmpty()) << text;
  }
}

TEST_F(NvidiaSmi, ThatFailsIsReportedUnlessNoGpuIsWanted) {
  const std::string row = "0, GPU-aa11, NVIDIA H100, 580.1, 81559, 9.0\n";
  const std::string lost = "Unable to determine the device handle for GPU1: 0000:0B:00.0: Unknown Error";
  for (const auto& [text, status, quoted] : std::vector<std::tuple<std::string, int, std::string>>{
           {"Failed to initialize NVML: Driver/library version mismatch", 18, "version mismatch"},
           {row + lost, 0, lost},
           {lost + "\nNo devices were found", 6, lost},
           {"something new", 0, "something new"},
           {"", 139, "exit status 139"}}) {
    says(text, status);
    EXPECT_THAT([] { ids({}); },
                ThrowsMessage<CannotJudge>(AllOf(HasSubstr(quoted), HasSubstr("--devices virtual"))));
    EXPECT_THAT(ids_of(""), IsEmpty());
    EXPECT_THAT(ids_of("-1"), IsEmpty());
  }
  says("Driver/library version mismatch", 18);
  EXPECT_THAT(ctest_resources().output, HasSubstr("version mismatch"));
  EXPECT_THAT(gpu_topology(), HasSubstr("version mismatch"));
  says(row + "WARNING: infoROM is corrupted at gpu 0000:3B:00.0", 14);
  EXPECT_THAT(ids({}), ElementsAre("0"));
  runs("exec sleep 60");
  EXPECT_THAT([] { installed_cards(std::chrono::seconds(0)); },
              ThrowsMessage<CannotJudge>(HasSubstr("no answer")));
}

}  // namespace
}  // namespace tunefork
