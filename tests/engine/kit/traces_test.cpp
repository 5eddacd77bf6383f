// Judging the stored kit and its traces, whole and spoiled. No stack is needed.
#include <gmock/gmock.h>

#include "base/sha256.h"
#include "tests/engine/kit/packed.h"

namespace tunefork {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class StoredKit : public testing::Test, protected PackedKit {
 protected:
  void SetUp() override {
    const fs::path stored = TUNEFORK_TESTS "/stored/kit-1.tar.xz";
    ASSERT_EQ(run_program({{"tar", "-xf", stored, "-C", folder.path()}}).status, 0);
    kit = folder.path() / "kit";
    traces = folder.path() / "traces";
    write_file(
        waivers,
        "schema: 1\nwaivers:\n  - {cases: ['classification/**'], causes: [not-divided], reason: known}\n");
  }

  // As a recorder that wrote this would have.
  void rewrite(const char* name, const std::string& text, const std::string& replacement) const {
    std::string contents = read_file(traces / name);
    contents.resize(contents.size() - 64);
    contents.replace(contents.find(text), text.size(), replacement);
    write_file(traces / name, contents + sha256(contents));
  }

  void expect_no_pass(const std::string& reason, const std::vector<std::string>& options = {}) {
    std::vector<std::string> all{"--waivers", waivers};
    all.insert(all.end(), options.begin(), options.end());
    const Finished finished = judge(all);
    EXPECT_EQ(finished.status, 125) << finished.output;
    EXPECT_THAT(finished.output, HasSubstr(reason));
  }

  fs::path waivers = folder.path() / "waivers.yml";
};

TEST_F(StoredKit, OfSchemaOneKeepsItsVerdicts) {
  EXPECT_EQ(judge().status, 1);
  std::vector<std::string> verdicts;
  for (const CaseResult& result : judged().cases) {
    verdicts.push_back(result.id + " " + name(result.verdict.outcome));
    for (const std::string& cause : result.verdict.causes) verdicts.back() += " " + cause;
  }
  EXPECT_THAT(verdicts, ElementsAre("fabric/all-reduce@native/-/-/ddp2 unsupported",
                                    "lora/attention/llama-2-7b/lora/ddp2 pass",
                                    "classification/accumulation/llama-2-7b/lora/single fail not-divided",
                                    "checkpoint/reload/llama-2-7b/full/single pass",
                                    "architectures/causal-adapter/gemma2/lora/single pass"));
  EXPECT_EQ(judged().packages.at("transformers"), "5.27.1");
  const Finished waived = judge({"--waivers", waivers});
  EXPECT_EQ(waived.status, 0);
  EXPECT_THAT(waived.output, HasSubstr("a kit cannot run the native program"));
}

TEST_F(StoredKit, NeverPassesWithAnyFileMissingCutShortOrChanged) {
  const std::vector<fs::path> files(fs::directory_iterator(traces), {});
  ASSERT_EQ(files.size(), 7);
  for (const fs::path& file : files) {
    const std::string whole = read_file(file);
    std::string changed = whole;
    changed[changed.size() * 3 / 4] ^= 1;
    for (const std::string& spoiled : {whole.substr(0, whole.size() - 1), changed}) {
      write_file(file, spoiled);
      expect_no_pass(file.filename().string() + " is cut short or changed");
    }
    fs::remove(file);
    expect_no_pass(file.filename().string() + " is missing");
    write_file(file, whole);
  }
}

TEST_F(StoredKit, TakesNoTraceOfAnotherCase) {
  fs::copy_file(traces / "0002.trace", traces / "0004.trace", fs::copy_options::overwrite_existing);
  expect_no_pass("0004.trace holds the traces of other cases");
  EXPECT_EQ(judged().cases.at(1).verdict.outcome, Outcome::pass);
}

TEST_F(StoredKit, TakesNoTraceOfAnotherRecording) {
  rewrite("0002.trace", R"("recording": ")", R"("recording": "0)");
  expect_no_pass("0002.trace belongs to another recording");
}

TEST_F(StoredKit, TakesNoTracesOfAnotherKit) {
  ASSERT_EQ(pack({"lora/attention/llama-2-7b/lora/ddp2"}).status, 0);
  expect_no_pass("was recorded from another kit");
}

TEST_F(StoredKit, NeverPassesWithoutAJobThatTheVerdictNeeds) {
  rewrite("0004.trace", R"("follow-up")", R"("another")");
  expect_no_pass("'follow-up' was not recorded");
}

TEST_F(StoredKit, IsHeldToWhatTheUserDemands) {
  expect_no_pass("--expect-gpus is 1, and the recording could use 0", {"--expect-gpus", "1"});
  expect_no_pass("is required", {"--require", "fabric/**"});
}

TEST_F(StoredKit, ThatIsDamagedLeavesNoEarlierPassInTheReports) {
  ASSERT_EQ(judge({"--waivers", waivers}).status, 0);
  fs::remove(kit / "jobs/0002.json");
  EXPECT_EQ(judge({"--waivers", waivers}).status, 2);
  EXPECT_EQ(exit_status(read_results(folder.path() / "report")), 125);
}

}  // namespace
}  // namespace tunefork
