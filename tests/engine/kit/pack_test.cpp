// Writing a kit, which needs no stack.
#include <gmock/gmock.h>
#include <re2/re2.h>

#include "engine/kit/kit.h"
#include "tests/engine/kit/packed.h"

namespace tunefork {
namespace {

using testing::HasSubstr;

const std::vector<std::string> a_case{"checkpoint/resume-optimizer/llama-2-7b/full/single"};

TEST(Pack, GivesTheSameKitEveryTimeAndAnotherForAnotherSeed) {
  const PackedKit first;
  const PackedKit second;
  ASSERT_EQ(first.pack(a_case).status, 0);
  second.pack(a_case);
  EXPECT_EQ(open_kit(first.kit).id, open_kit(second.kit).id);
  second.pack(a_case, {"--seed", "1"});
  EXPECT_NE(open_kit(first.kit).id, open_kit(second.kit).id);
}

TEST(Pack, GivesAKitOfSmokeWhoseEveryCaseOpens) {
  const PackedKit packed;
  ASSERT_EQ(packed.pack({}).status, 0);
  const Kit kit = open_kit(packed.kit);
  std::size_t cases = 0;
  for (const KitGroup& group : kit.groups) cases += lay_out(kit, group, ScratchFolder().path()).size();
  EXPECT_EQ(cases, kit.cases.size());
}

TEST(Pack, NamesNoFolderOfThisMachine) {
  const PackedKit packed;
  packed.pack({a_case[0], "architectures/causal-adapter/gemma2/lora/single"});
  for (const std::string& name : files_of_kit(packed.kit)) {
    const std::string contents = read_file(packed.kit / name);
    for (const fs::path& folder : {packed.folder.path(), work_folder(), resource("drivers")})
      EXPECT_EQ(contents.find(folder.string()), std::string::npos) << name;
  }
}

TEST(Pack, ReplacesAKitAndNothingElse) {
  const PackedKit packed;
  write_file(packed.kit / "notes.txt", "mine");
  const Finished refused = packed.pack(a_case);
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.output, HasSubstr("is no kit"));

  fs::rename(packed.kit, packed.traces);
  packed.pack({"loss/**"});
  fs::rename(packed.traces, packed.kit / "traces");
  ASSERT_EQ(packed.pack(a_case).status, 0);
  EXPECT_EQ(open_kit(packed.kit).cases, a_case);
  EXPECT_FALSE(fs::exists(packed.kit / "jobs/0002.json"));
  EXPECT_EQ(read_file(packed.kit / "traces/notes.txt"), "mine");
}

TEST(Pack, KeepsTheKitOfTheGpuCheckUnder32MiB) {
  const PackedKit packed;
  const Finished finished = run_program({{TUNEFORK_TESTS "/../ci/gpu-check", "--pack", packed.kit},
                                         {{"TUNEFORK_COMMAND", own_program("tunefork")}}});
  ASSERT_EQ(finished.status, 0) << finished.output;
  std::uintmax_t bytes = 0;
  for (const std::string& name : files_of_kit(packed.kit)) bytes += fs::file_size(packed.kit / name);
  EXPECT_LT(bytes, 32 << 20);
  EXPECT_GT(open_kit(packed.kit).cases.size(), 100);
}

TEST(Kit, IsRefusedWhenItIsChangedNewerOrNamesFilesOutsideItself) {
  const PackedKit packed;
  packed.pack(a_case);
  const auto refuses = [&](const char* name, const char* pattern, const char* replacement,
                           const char* reason) {
    const std::string whole = read_file(packed.kit / name);
    std::string changed = whole;
    ASSERT_TRUE(RE2::Replace(&changed, pattern, replacement));
    write_file(packed.kit / name, changed);
    EXPECT_THAT([&] { open_kit(packed.kit); }, testing::ThrowsMessage<BadInput>(HasSubstr(reason)));
    write_file(packed.kit / name, whole);
  };
  refuses("jobs/0001.json", R"("rate":0.01)", R"("rate":0.02)", "jobs/0001.json has changed");
  refuses("drivers/tunefork_drivers/observer.py", "\n", "\r\n", "observer.py has changed");
  refuses("kit.json", R"("schema":1,"seed":0,"sharing_c)", R"("schema":2,"seed":0,"sharing_c)", "schema 2");
  refuses("kit.json", R"("record.py")", R"("../record.py")", "which pack never writes");
  refuses("kit.json", "}\n", "", "is cut off");
}

}  // namespace
}  // namespace tunefork
