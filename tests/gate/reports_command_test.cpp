// --write-waivers and a shared --out, as a user meets them. None of these needs a stack.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "stacks/stack_file.h"
#include "tests/command.h"

namespace tunefork {
namespace {

using testing::HasSubstr;
using testing::Not;

class StoredResults : public testing::Test {
 protected:
  Finished report(const std::string& waivers,
                  const std::string& results = TUNEFORK_TESTS "/stored/results-1.json") const {
    return tunefork_command({"report", results, "--out", out, "--write-waivers", folder.path() / waivers});
  }

  ScratchFolder folder;
  const fs::path out = folder.path() / "out";
};

TEST_F(StoredResults, GiveWaiversWithoutLosingTheUsersOwn) {
  const fs::path file = folder.path() / "waivers.yml";
  const std::string own =
      "# Ours.\nwaivers:\n- {cases: 'lora/**', causes: rank-mean, reason: Mine.}  # why\n";
  write_file(file, own);
  fs::create_symlink(file, folder.path() / "link.yml");
  const Finished first = report("link.yml");
  EXPECT_THAT(first.output, HasSubstr("lists 2 failures"));
  const std::string written = read_file(file);
  EXPECT_THAT(written, testing::AllOf(testing::StartsWith("# Ours.\n"), HasSubstr("- lora/**\n"),
                                      HasSubstr("- placement/parameter-key/llama-2-7b/full/split4\n")));
  EXPECT_EQ(read_file(folder.path() / "link.yml.orig"), own);
  EXPECT_THAT(report("waivers.yml").output, Not(HasSubstr(".orig")));
  EXPECT_EQ(read_file(file), written);

  write_file(folder.path() / "none.json", R"({"schema": 1, "complete": false, "stacks": []})");
  EXPECT_THAT(report("waivers.yml", folder.path() / "none.json").output, HasSubstr("is not written"));
  EXPECT_EQ(read_file(file), written);
}

TEST_F(StoredResults, AreNeverWrittenOverAnotherKindOfFile) {
  for (const std::string text : {"pins: [torch]\nwaivers: []\n", "torch==2.5.1\n"}) {
    write_file(folder.path() / "mine", text);
    for (const Finished& refused : {report("mine"), tunefork_command({"run", "--out", out, "--write-waivers",
                                                                      folder.path() / "mine"})}) {
      EXPECT_EQ(refused.status, 2);
      EXPECT_THAT(refused.output, HasSubstr("it is no waiver file"));
    }
    EXPECT_EQ(read_file(folder.path() / "mine"), text);
  }
  EXPECT_EQ(report("").status, 2);
  EXPECT_EQ(report("mine/below.yml").status, 2);
  EXPECT_FALSE(fs::exists(out));
}

TEST_F(StoredResults, TakeWaiversForTheUsersOwnModelsAndJobs) {
  const std::string stored = TUNEFORK_TESTS "/stored/results-1.json";
  const auto status_with = [&](const std::string& id) {
    write_file(folder.path() / "w.yml", waiver_file_text({{{id}, {"rank-mean"}, "Known."}}));
    return tunefork_command({"gate", "--baseline", stored, "--candidate", stored, "--out", out, "--waivers",
                             folder.path() / "w.yml"})
        .status;
  };
  EXPECT_EQ(status_with("architectures/causal-accumulation/next_year/full/single"), 0);
  EXPECT_EQ(status_with("rehearsal/gradients/llama/full/single"), 0);
  EXPECT_EQ(status_with("architectures/causal-acumulation/llama/full/single"), 2);
}

TEST_F(StoredResults, PassNoGateThatAsksForMoreThanTheyHold) {
  const std::string stored = TUNEFORK_TESTS "/stored/results-1.json";
  const auto gate_with = [&](const std::string& option, const std::string& value) {
    const Finished gated =
        tunefork_command({"gate", "--baseline", stored, "--candidate", stored, "--out", out, option, value});
    EXPECT_EQ(gated.status, 125) << gated.output;
    return gated.output;
  };
  EXPECT_THAT(gate_with("--profile", "standard"), HasSubstr("the stored results lack"));
  EXPECT_THAT(gate_with("--expect-gpus", "8"), HasSubstr("--expect-gpus is 8"));
  EXPECT_THAT(gate_with("--devices", "cuda"), HasSubstr("--devices is cuda"));
}

TEST_F(StoredResults, AreNotCutDownToSmokeByAShard) {
  Results results = read_results(TUNEFORK_TESTS "/stored/results-1.json");
  results.stacks.resize(1);
  results.stacks[0].cases[0].id = "trl/completion-only/llama-2-7b/prompt/single";
  const std::string stored = folder.path() / "stored.json";
  write_file(stored, to_json_text(results));
  const Finished gated =
      tunefork_command({"gate", "--baseline", stored, "--candidate", stored, "--out", out, "--shard", "1/2"});
  EXPECT_EQ(gated.status, 2);
  EXPECT_THAT(gated.output, HasSubstr("would compare only smoke cases"));
}

TEST_F(StoredResults, StayAsTheyAreWhileAnotherProcessHasTheirFolder) {
  const std::string stored = TUNEFORK_TESTS "/stored/results-1.json";
  write_file(out / "results.json", "the other's");
  const int lock = open((out / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  ASSERT_EQ(lockf(lock, F_TLOCK, 0), 0);
  for (std::vector<std::string> command :
       std::vector<std::vector<std::string>>{{"run"},
                                             {"run", "--resume"},
                                             {"report", stored},
                                             {"gate", "--baseline", stored, "--candidate", stored}}) {
    command.insert(command.end(), {"--out", out});
    const Finished refused = tunefork_command(command);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.output, HasSubstr("another tunefork is writing its reports to"));
    EXPECT_EQ(read_file(out / "results.json"), "the other's");
  }
  close(lock);  // which leaves the file, as a killed run does
  EXPECT_EQ(tunefork_command({"report", stored, "--out", out}).status, 0);
  EXPECT_FALSE(fs::exists(out / ".lock"));
}

}  // namespace
}  // namespace tunefork
