// record.py on the default stack, with an empty environment.
#include <gmock/gmock.h>

#include <csignal>

#include "engine/devices.h"
#include "suites/case.h"
#include "tests/engine/kit/packed.h"
#include "tests/processes.h"
#include "tests/runners/mock_gpus/mock_gpus.h"

namespace tunefork {
namespace {

using testing::HasSubstr;

// Returns how many cases it could compare.
std::size_t expect_as_in_a_run(const StackResult& judged, const std::vector<std::string>& ids) {
  std::size_t compared = 0;
  for (const CaseResult& ran : CommandRun(with_cases({}, ids)).stack().cases) {
    const CaseResult& result = result_of(judged, ran.id);
    if (result.verdict.summary.starts_with("Not run: a kit cannot run")) continue;
    EXPECT_EQ(result.verdict.outcome, ran.verdict.outcome) << ran.id << ": " << result.verdict.summary;
    EXPECT_EQ(result.verdict.causes, ran.verdict.causes) << ran.id;
    EXPECT_EQ(result.devices, ran.devices) << ran.id;
    ++compared;
  }
  std::cout << "Compared " << compared << " cases\n";
  return compared;
}

TEST(Recording, GivesTheVerdictsOfARun) {
  const std::vector<std::string> ids{"data_parallel/ragged-rows/llama-2-7b/full/ddp2",
                                     "classification/accumulation/llama-2-7b/full/single",
                                     "checkpoint/resume-optimizer/llama-2-7b/full/single",
                                     "vocabulary/token-beyond-table/llama-2-7b/full/single",
                                     "architectures/causal-adapter/gemma2/lora/single",
                                     "architectures/classifier-accumulation/gemma2/full/single",
                                     "precision/fp16-overflow/llama-2-7b/full/single"};
  const PackedKit packed;
  packed.pack(ids);
  // Without a g++ on its PATH.
  const Finished recorded = run_program(packed.recorder(default_stack().python, {}, {{"PATH", packed.kit}}));
  ASSERT_EQ(recorded.status, 0) << recorded.output;
  EXPECT_EQ(packed.judge().status, 1);
  const StackResult judged = packed.judged();
  EXPECT_THAT(result_of(judged, ids.back()).verdict.summary, HasSubstr("there is no g++"));

  EXPECT_EQ(expect_as_in_a_run(judged, {ids.begin(), ids.end() - 1}), ids.size() - 1);
}

// ci/nightly runs this one.
TEST(LongRecording, GivesTheVerdictsOfARunOnSmokeAndASampleOfEverySuite) {
  std::vector<std::string> ids;
  for (const Case& entry : select_cases(Profile::smoke, {})) ids.push_back(entry.id);
  std::map<std::string, int> seen;
  for (const Case& entry : all_cases()) {
    const std::string suite = entry.id.substr(0, entry.id.find('/'));
    if (!is_large(entry.job) && seen[suite]++ % (suite == "architectures" ? 101 : 13) == 0)
      ids.push_back(entry.id);
  }
  const PackedKit packed;
  packed.pack(ids);
  const Finished recorded = run_program(packed.recorder(default_stack().python));
  ASSERT_EQ(recorded.status, 0) << recorded.output;
  packed.judge();
  EXPECT_GT(expect_as_in_a_run(packed.judged(), ids), 100);
}

TEST(Recording, OutlivesCrashesAndHangsAndContinuesAfterItIsKilled) {
  const PackedKit packed;
  const fs::path plugin = packed.folder.path() / "plugin.py";
  const fs::path waiting = packed.folder.path() / "waiting";
  // By its number of ranks, a job dies, waits once to be killed, or hangs.
  write_file(plugin, R"(import os, pathlib, time
waiting = pathlib.Path(__file__).with_name("waiting")
if "RANK" not in os.environ:
    os.abort()
if os.environ["WORLD_SIZE"] == "1" and not waiting.exists():
    waiting.touch()
    time.sleep(1000)
while os.environ["RANK"] == "1":
    time.sleep(1)
)");
  const std::vector<std::string> ids{"loss/first-label/llama-2-7b/full/single",
                                     "data_parallel/equal-rows/llama-2-7b/full/ddp1",
                                     "data_parallel/equal-rows/llama-2-7b/full/ddp2"};
  packed.pack(ids);
  const std::string mark = packed.folder.path();
  const Command command =
      packed.recorder(default_stack().python, {"--plugin", plugin, "--parallel", "1", "--timeout", "8"},
                      {{mark_variable, mark}});
  {
    Process first(command);
    ASSERT_TRUE(eventually([&] { return fs::exists(waiting) || first.wait({}); }));
    EXPECT_THAT(run_program(command).output, HasSubstr("another record.py is writing"));
    kill(processes_marked(mark).begin()->first, SIGKILL);
    EXPECT_THAT(left_behind(mark), testing::IsEmpty());
  }
  packed.judge();
  EXPECT_EQ(result_of(packed.judged(), ids[1]).verdict.outcome, Outcome::error);

  const Finished without_plugin = run_program(packed.recorder(default_stack().python));
  EXPECT_EQ(without_plugin.status, 125);
  EXPECT_THAT(without_plugin.output, HasSubstr("begun with another plugin"));

  write_file(packed.folder.path() / "imported_by_the_plugin.py", "patched = True\n");
  EXPECT_THAT(run_program(command).output, HasSubstr("or other modules beside it"));
  fs::remove(packed.folder.path() / "imported_by_the_plugin.py");

  const Finished second = run_program(command);
  EXPECT_EQ(second.status, 0) << second.output;
  EXPECT_THAT(second.output, testing::Not(HasSubstr(ids[0])));
  EXPECT_EQ(packed.judge().status, 1);
  const StackResult judged = packed.judged();
  EXPECT_THAT(result_of(judged, ids[0]).verdict.summary, HasSubstr("died with signal 6"));
  EXPECT_EQ(result_of(judged, ids[1]).verdict.outcome, Outcome::pass);
  EXPECT_EQ(result_of(judged, ids[2]).verdict.outcome, Outcome::hang);
  EXPECT_THAT(result_of(judged, ids[2]).verdict.traceback, HasSubstr("plugin.py"));
  EXPECT_THAT(left_behind(mark), testing::IsEmpty());

  EXPECT_THAT(run_program(command).output, testing::Not(HasSubstr(ids[2])));
  const Finished with_another_timeout =
      run_program(packed.recorder(default_stack().python, {"--plugin", plugin, "--timeout", "3"}));
  EXPECT_THAT(with_another_timeout.output,
              testing::AllOf(HasSubstr(ids[2]), testing::Not(HasSubstr(ids[1]))));
}

}  // namespace
}  // namespace tunefork
