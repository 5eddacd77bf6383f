#include "tests/command.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

namespace tunefork {
namespace {

using testing::HasSubstr;

const Environment no_gpu{{"CUDA_VISIBLE_DEVICES", ""}};

void expect_refusal(const std::vector<std::string>& options, int status, const std::string& message) {
  const CommandRun run(options, no_gpu);
  EXPECT_EQ(run.finished.status, status) << run.finished.output;
  EXPECT_THAT(run.finished.output, HasSubstr(message));
}

TEST(Command, ExitsTwoOnBadInputAndNamesIt) {
  const ScratchFolder folder;
  const auto file = [&](const char* name, const char* text) {
    write_file(folder.path() / name, text);
    return (folder.path() / name).string();
  };
  expect_refusal({"--stack", folder.path()}, 2, "no Python environment");
  expect_refusal({"--stack", ""}, 2, "--stack is empty");
  expect_refusal({"--stack", file("requirements.txt", "torch 2.5 please")}, 2, "torch 2.5 please");
  expect_refusal({"--stack", file("freeze.txt", "\n")}, 2, "freeze.txt is empty");
  expect_refusal({"--case", "loss/*"}, 2, "no case matches 'loss/*'");
  expect_refusal({"--require", "los/**"}, 2, "no case matches 'los/**'");
  expect_refusal({"--profile", "quick"}, 2, "'quick' is no profile");
  expect_refusal({"--devices", "gpu"}, 2, "'gpu' is no kind of device");
  expect_refusal({"--timeout", "0"}, 2, "--timeout");
  expect_refusal({"--corrupt-copies", "0:1"}, 2, "needs --devices virtual");
  expect_refusal({"--waivers", file("a.yml", "waivers: [")}, 2, "a.yml:1");
  expect_refusal({"--waivers", file("b.yml", "waivers: [{cases: '**', causes: rank-maen, reason: x}]")}, 2,
                 "'rank-maen'");
  EXPECT_EQ(tunefork_command({"rnu"}).status, 2);
  EXPECT_EQ(tunefork_command({"report", file("results.json", "{"), "--out", folder.path()}).status, 2);
}

TEST(Command, Exits125WhenItCannotJudgeAndNamesWhy) {
  expect_refusal({"--stack", "transformers==4.46.99"}, 125, "transformers==4.46.99");
  expect_refusal({"--stack", "transformers-misspelt-by-tunefork==4.46.2"}, 125,
                 "transformers-misspelt-by-tunefork");
  expect_refusal({"--devices", "cuda"}, 125, "--devices cuda needs a GPU");
  expect_refusal({"--expect-gpus", "2"}, 125, "--expect-gpus is 2, and this run can use 0");
  expect_refusal({"--devices", "cpu", "--case", "placement/**"}, 125, "no case is supported");
  expect_refusal({"--devices", "cpu", "--case", "fabric/copies/**", "--case",
                  "fabric/broadcast@native/-/-/ddp2", "--require", "fabric/copies/**"},
                 125, "is required");
}

TEST(Command, ListsEachIdOnce) {
  const std::vector<std::string> ids = words(tunefork_command({"list", "--profile", "full"}).output);
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), ids.size());
  for (const std::string& id : ids) EXPECT_EQ(std::ranges::count(id, '/'), 4) << id;
  EXPECT_GE(words(tunefork_command({"list", "--profile", "standard"}).output).size(), 400);
  EXPECT_EQ(tunefork_command({"list", "--case", "models/*/qwen2.5-14b@full/**"}).output,
            "models/architecture/qwen2.5-14b@full/lora/single\n");
}

TEST(Command, PassesTheSmokeProfileOnTheDefaultStackAndStillShowsWhatIsWaived) {
  const CommandRun run({}, no_gpu);
  EXPECT_EQ(run.finished.status, 0) << run.finished.output;
  EXPECT_THAT(run.finished.output,
              HasSubstr("FAIL  classification/accumulation/llama-2-7b/full/single (waived)"));
  for (const CaseResult& result : run.stack().cases) {
    EXPECT_NE(result.verdict.outcome, Outcome::unsupported) << result.id;
    EXPECT_TRUE(fs::exists(run.out.path() / result.log)) << result.id;
  }
  const fs::path again = run.out.path() / "again";
  EXPECT_EQ(tunefork_command({"report", run.out.path() / "results.json", "--out", again}).status, 0);
  for (const char* file : {"results.json", "junit.xml", "report.html", "summary.md"}) {
    EXPECT_EQ(read_file(again / file), read_file(run.out.path() / file)) << file;
  }
}

TEST(Command, CatchesAPairThatCorruptsOnlyTheBackwardCopy) {
  const CommandRun run({"--devices", "virtual", "--corrupt-copies", "1:0:garbage", "--case",
                        "fabric/copies/-/-/split4", "--case", "placement/in-order/llama-2-7b/prompt/split5"});
  EXPECT_EQ(run.finished.status, 1);
  EXPECT_THAT(
      run.finished.output,
      HasSubstr(
          "suspect the machine before the libraries. Copies from cuda:1 to cuda:0 deliver wrong data."));
  EXPECT_THAT(run.stack().cases.at(1).verdict.summary, HasSubstr("Gradients differ"));
}

TEST(Conformance, FailsWhenNothingRan) {
  const Finished run = run_program({{own_program("tunefork-conformance")},
                                    {{"TUNEFORK_SUITE", "placement"}, {"TUNEFORK_DEVICES", "cpu"}}});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.output, HasSubstr("No case ran"));
}

}  // namespace
}  // namespace tunefork
