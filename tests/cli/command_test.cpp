#include "tests/command.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>
#include "base/cache.h"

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
  expect_refusal({"--stack", "python==3.99 transformers==4.46.3"}, 125, "3.99 * does not exist");
  expect_refusal({"--devices", "cuda"}, 125, "--devices cuda needs a GPU");
  expect_refusal({"--expect-gpus", "2"}, 125, "--expect-gpus is 2, and this run can use 0");
  expect_refusal({"--devices", "cpu", "--case", "placement/**"}, 125, "no case is supported");
  expect_refusal({"--devices", "cpu", "--case", "fabric/copies/**", "--case",
                  "fabric/broadcast@native/-/-/ddp2", "--require", "fabric/copies/**"},
                 125, "is required");
}

TEST(Command, BlamesNoStackForALauncherThatStartsNothing) {
  const ScratchFolder folder;
  write_file(folder.path() / "launch", "printf -- '-----\\nNo slots.\\n-----\\n'; exit 1");
  const CommandRun run({"--launcher", "sh " + (folder.path() / "launch").string(), "--case",
                        "fabric/broadcast@native/-/-/ddp2", "--case", "fabric/broadcast/-/-/ddp2"},
                       no_gpu);
  EXPECT_EQ(run.finished.status, 125) << run.finished.output;
  const StackResult stack = run.stack();
  ASSERT_EQ(stack.cases.size(), 2);
  for (const CaseResult& result : stack.cases)
    EXPECT_EQ(result.verdict.summary, "Cannot judge: the ranks did not start: No slots.") << result.id;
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

TEST(Command, ShardsMakeAWholeRunOnlyTogether) {
  const std::vector<std::string> all = words(tunefork_command({"list", "--profile", "full"}).output);
  std::vector<std::string> dealt;
  for (const char* shard : {"1/3", "2/3", "3/3"})
    std::ranges::copy(words(tunefork_command({"list", "--profile", "full", "--shard", shard}).output),
                      std::back_inserter(dealt));
  EXPECT_EQ(std::multiset(dealt.begin(), dealt.end()), std::multiset(all.begin(), all.end()));
  expect_refusal({"--shard", "3/2"}, 2, "--shard is '3/2'");
  expect_refusal({"--shard", "99/99"}, 2, "has no case");

  const auto shard = [](const char* which) {
    return std::vector<std::string>{"--case",    "fabric/*@native/-/-/ddp2",
                                    "--require", "fabric/broadcast@native/-/-/ddp2",
                                    "--shard",   which};
  };
  const CommandRun first(shard("1/2"), no_gpu);
  const CommandRun second(shard("2/2"), no_gpu);
  EXPECT_EQ(first.finished.status + second.finished.status, 0)
      << first.finished.output << second.finished.output;
  const ScratchFolder merged;
  tunefork_command({"report", first.out.path(), "--out", merged.path()});
  EXPECT_EQ(exit_status(read_results(merged.path())), 125);
  tunefork_command({"report", first.out.path(), second.out.path(), "--out", merged.path()});
  EXPECT_EQ(exit_status(read_results(merged.path())), 0);
  EXPECT_EQ(read_results(merged.path()).stacks.at(0).cases.size(), 6);
}

TEST(Command, ChecksOneModelFromItsConfig) {
  const ScratchFolder folder;
  const auto model = [&](const char* config) {
    write_file(folder.path() / "config.json", config);
    return tunefork_command({"model", folder.path(), "--out", folder.path() / "out"}, no_gpu);
  };
  EXPECT_EQ(model(R"({"hidden_size": 8})").status, 2);
  EXPECT_EQ(model(R"({"model_type": "no-such-model"})").status, 125);
  const Finished sound = model(R"({"model_type": "gemma2", "hidden_size": 3584, "num_hidden_layers": 42})");
  EXPECT_EQ(sound.status, 0) << sound.output;
  EXPECT_THAT(sound.output, HasSubstr("18 passed."));
  EXPECT_THAT(read_results(folder.path() / "out").stacks.at(0).cases.at(0).verdict.summary,
              HasSubstr("Consistent with itself"));
}

TEST(Command, PrunesOnlyWhatIsOldAndNotInUse) {
  const ScratchFolder cache;
  for (const char* entry : {"stacks/old", "stacks/busy", "stacks/new", "tools/own"}) {
    write_file(cache.path() / entry / ".complete", "torch==2.5.1\n");
    write_file(lock_of(cache.path() / entry), "");
    if (entry != std::string("stacks/new"))
      fs::last_write_time(lock_of(cache.path() / entry),
                          fs::file_time_type::clock::now() - std::chrono::days(9));
  }
  write_file(cache.path() / "stacks/foreign/notes.txt", "");
  const Finished pruned = run_program({{"flock", "--shared", lock_of(cache.path() / "stacks/busy"),
                                        own_program("tunefork"), "cache", "--prune", "--older-than", "7"},
                                       {{"TUNEFORK_CACHE", cache.path()}}});
  EXPECT_THAT(pruned.output, HasSubstr("torch==2.5.1: removed"));
  EXPECT_FALSE(fs::exists(cache.path() / "stacks/old"));
  for (const char* entry : {"stacks/busy", "stacks/new", "stacks/foreign", "tools/own"})
    EXPECT_TRUE(fs::exists(cache.path() / entry)) << entry;
}

TEST(Command, LeavesTheFoldersOfACacheThatHasOtherUses) {
  const ScratchFolder cache;
  for (const char* file : {"conda/envs/mine", "jobs/run-42/log", "thesis.tex"})
    write_file(cache.path() / file, "");
  const auto in_it = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), own_program("tunefork"));
    return run_program({arguments, {{"TUNEFORK_CACHE", cache.path()}}}).output;
  };
  in_it({"pack", "--case", "loss/first-label/gpt2/full/single", "--out", cache.path() / "kit"});
  EXPECT_TRUE(fs::exists(cache.path() / "jobs/run-42/log"));
  fs::remove_all(cache.path() / "jobs");
  EXPECT_THAT(in_it({"cache", "--prune", "--older-than", "0"}), HasSubstr("so kept"));
  EXPECT_TRUE(fs::exists(cache.path() / "conda/envs/mine"));
}

TEST(Command, CompletesVerbsFlagsAndIdsInBash) {
  const auto offers = [](const std::string& typed) {
    return run_program({{"bash", "-c", R"sh(eval "$("$0" completion bash)"; COMP_WORDS=("$0" $1)
      COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _tunefork 2>/dev/null; echo -n "${COMPREPLY[*]}")sh",
                         own_program("tunefork"), typed}})
        .output;
  };
  EXPECT_EQ(offers("rep"), "replay report repro");
  EXPECT_EQ(offers("run --re"), "--require --resume");
  EXPECT_EQ(offers("list --case accumulation/eq"),
            "accumulation/equal-rows/ accumulation/equal-rows@accelerate/");
  for (const std::string& verb : words(tunefork_command({"complete", ""}).output))
    EXPECT_THAT(tunefork_command({verb, "--help"}).output, HasSubstr("Example: tunefork " + verb));
}

TEST(Command, ColoursOnlyATerminalThatAllowsIt) {
  const ScratchFolder out;
  const auto is_coloured = [&](const char* wrapper, const char* no_color) {
    const Finished shown =
        run_program({{wrapper, "-c", R"("$program" report "$results" --out "$out")", "/dev/null"},
                     {{"program", own_program("tunefork")},
                      {"results", TUNEFORK_TESTS "/stored/results-1.json"},
                      {"out", out.path()},
                      {"NO_COLOR", no_color},
                      {"TERM", "xterm"}}});
    EXPECT_THAT(shown.output, HasSubstr("FAIL"));
    return shown.output.find('\x1b') != std::string::npos;
  };
  EXPECT_TRUE(is_coloured("script", ""));
  EXPECT_FALSE(is_coloured("script", "1"));
  EXPECT_FALSE(is_coloured("sh", ""));
}

TEST(Conformance, FailsWhenNothingRan) {
  const Finished run = run_program({{own_program("tunefork-conformance")},
                                    {{"TUNEFORK_SUITE", "placement"}, {"TUNEFORK_DEVICES", "cpu"}}});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.output, HasSubstr("No case ran"));
}

}  // namespace
}  // namespace tunefork
