// The command under signals, and taken up again afterwards.
#include <gmock/gmock.h>

#include <csignal>
#include <random>

#include "tests/command.h"
#include "tests/processes.h"

namespace tunefork {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class Signals : public testing::Test {
 protected:
  // While the folder `hold` exists, whichever case comes second waits in its job with a child process.
  void SetUp() override {
    write_file(plugin, "hold = '" + hold.string() + R"('
import os, subprocess
if os.environ.get('RANK') == '1' and os.path.exists(hold):
    try:
        os.mkdir(hold + '/first')
    except FileExistsError:
        subprocess.run(['sleep', '600'])
)");
  }

  std::vector<std::string> with(std::vector<std::string> more) const {
    more.insert(more.begin(), {"run", "--out", out, "--plugin", plugin, "--case",
                               "data_parallel/equal-rows/llama-2-7b/lora/ddp2", "--case",
                               "data_parallel/equal-rows/llama-2-7b/full/ddp2"});
    return more;
  }

  // Sends the signal to tunefork alone, once the first case has ended and the second is held.
  int status_after(int signal) {
    fs::create_directory(hold);
    std::vector<std::string> arguments = with({});
    arguments.insert(arguments.begin(), own_program("tunefork"));
    Process run({arguments, {{mark_variable, out}, {"CUDA_VISIBLE_DEVICES", ""}}});
    const auto named = [&](const std::string& name) {
      for (const auto& [id, own] : processes_marked(out)) {
        if (own == name) return id;
      }
      return 0;
    };
    EXPECT_TRUE(eventually([&] {
      return run.output().find("[1/2] PASS") != std::string::npos && named("sleep") > 0;
    })) << run.output();
    if (const pid_t id = named("tunefork")) kill(id, signal);
    const int status = run.wait(std::chrono::seconds(60)).value_or(-1);
    EXPECT_THAT(left_behind(out), IsEmpty());
    fs::remove_all(hold);

    const Results results = read_results(out);
    EXPECT_FALSE(results.complete);
    EXPECT_EQ(results.stacks.at(0).cases.size(), 1);
    EXPECT_EQ(exit_status(results), 125);
    return status;
  }

  ScratchFolder folder;
  fs::path out = folder.path() / "my report é";
  fs::path plugin = folder.path() / "my plugin é.py";
  fs::path hold = folder.path() / "hold";
};

TEST_F(Signals, ThatCanBeCaughtLeavePartialReportsAndNoProcess) {
  for (const int signal : {SIGINT, SIGTERM}) {
    EXPECT_EQ(status_after(signal), 125);
    EXPECT_THAT(read_file(out / "summary.md"), HasSubstr("incomplete"));
    EXPECT_THAT(read_file(out / "junit.xml"), HasSubstr("equal-rows/llama-2-7b/"));
  }
}

TEST_F(Signals, AKillLeavesTheFinishedCasesAndTheRunResumesOnlyAsItWas) {
  EXPECT_EQ(status_after(SIGKILL), 128 + SIGKILL);
  const Environment no_gpu{{"CUDA_VISIBLE_DEVICES", ""}};
  const std::string kept = read_file(out / "results.json");
  const Finished other = tunefork_command(with({"--resume", "--seed", "1"}), no_gpu);
  EXPECT_EQ(other.status, 2);
  EXPECT_THAT(other.output, HasSubstr("cannot resume"));
  EXPECT_EQ(read_file(out / "results.json"), kept);

  const Finished resumed = tunefork_command(with({"--resume"}), no_gpu);
  EXPECT_EQ(resumed.status, 0) << resumed.output;
  EXPECT_THAT(resumed.output, testing::Not(HasSubstr("[1/2]")));
  EXPECT_EQ(read_results(out).stacks.at(0).cases.size(), 2);
}

// For ci/nightly. Each round kills some process of a run at some moment, and the next resumes it.
TEST(Chaos, NoKillGivesAnOutcomeThatTheStackDidNotEarn) {
  const ScratchFolder out;
  const std::vector<std::string> run{own_program("tunefork"),
                                     "run",
                                     "--devices",
                                     "cpu",
                                     "--resume",
                                     "--out",
                                     out.path(),
                                     "--case",
                                     "last_batch/*/llama-2-7b/full/ddp2",
                                     "--case",
                                     "classification/ranks/**/ddp2"};
  const unsigned seed = std::random_device()();
  SCOPED_TRACE(seed);
  std::mt19937 random(seed);
  std::size_t finished = 0;
  for (const std::string victim :
       {"tunefork-worker", "tunefork-rank", "mpiexec", "hydra_pmi_proxy", "tunefork", "tunefork-worker"}) {
    Process round({run, {{mark_variable, out.path()}}});
    const auto kill_one = [&](const std::string& name) {
      std::vector<pid_t> ids;
      for (const auto& [id, own] : processes_marked(out.path())) {
        if (own == name) ids.push_back(id);
      }
      if (!ids.empty()) kill(ids[random() % ids.size()], SIGKILL);
    };
    round.wait(std::chrono::milliseconds(1000 + random() % 14'000));
    kill_one(victim);
    round.wait(std::chrono::milliseconds(random() % 3000));
    kill_one("tunefork");
    EXPECT_THAT(left_behind(out.path()), IsEmpty()) << victim;
    std::size_t judged = 0;
    const Results results = read_results(out.path());
    for (const StackResult& stack : results.stacks) {
      for (const CaseResult& result : stack.cases) judged += result.verdict.outcome == Outcome::error ? 0 : 1;
    }
    EXPECT_GE(judged, finished) << victim;
    finished = judged;
  }
  const Finished last = run_program({run});
  EXPECT_EQ(last.status, 0) << last.output;
  const Results results = read_results(out.path());
  for (const CaseResult& result : results.stacks.at(0).cases) {
    if (result.id.starts_with("classification/")) {
      EXPECT_THAT(result.verdict.causes, testing::ElementsAre("times-ranks")) << result.id;
    }
  }
}

}  // namespace
}  // namespace tunefork
