// Real ranks on the default stack, made to fail in every way that a job can.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "engine/engine.h"
#include "judge/judge.h"
#include "runners/calls/calls_of.h"
#include "tests/processes.h"
#include "tests/staged_job.h"

namespace tunefork {
namespace {

using testing::HasSubstr;

Case two_ranks() {
  return select_cases(Profile::full, {"data_parallel/equal-rows/llama-2-7b/full/ddp2"}).at(0);
}

std::unique_ptr<Engine> bench_on(const std::string& stack,
                                 std::chrono::seconds timeout = std::chrono::seconds(120)) {
  return std::make_unique<Engine>(parse_stack_argument(stack),
                                  EngineSettings{.devices = Devices::cpu, .timeout = timeout},
                                  std::vector{two_ranks()});
}

class Ranks : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    setenv(mark_variable, std::to_string(getpid()).c_str(), 1);
    engine = bench_on("", std::chrono::seconds(12));
  }
  static void TearDownTestSuite() {
    engine.reset();
    EXPECT_THAT(left_behind(std::to_string(getpid())), testing::IsEmpty());
  }

  // Rank 1 runs the statement in its first step, while rank 0 goes on to wait for it.
  static RanCase with_mishap(const std::string& statement) {
    const ScratchFolder folder;
    write_file(folder.path() / "plugin.py",
               "def mishap():\n    " + statement + "\n" + read_file(TUNEFORK_TESTS "/runners/mishap.py"));
    return engine->run_case(two_ranks(), folder.path() / "plugin.py");
  }

  void TearDown() override {
    const Verdict next = engine->run_case(two_ranks()).result.verdict;
    EXPECT_EQ(next.outcome, Outcome::pass) << "The next case: " << next.summary;
  }

  static inline std::unique_ptr<Engine> engine;
};

TEST_F(Ranks, OneThatRaisesIsBlamedAndNotItsNeighbour) {
  const Verdict verdict = with_mishap("raise ValueError('planted')").result.verdict;
  EXPECT_EQ(verdict.outcome, Outcome::crash);
  EXPECT_EQ(verdict.summary, "Rank 1 raised in step 1: ValueError: planted");
  EXPECT_THAT(verdict.traceback, HasSubstr("in mishap"));
}

TEST_F(Ranks, OneThatDiesOnASignalLeavesItsTraceback) {
  const Verdict verdict = with_mishap("__import__('ctypes').string_at(0)").result.verdict;
  EXPECT_EQ(verdict.outcome, Outcome::crash);
  EXPECT_THAT(verdict.summary, HasSubstr("Rank 1 died with signal 11"));
  EXPECT_THAT(verdict.traceback, HasSubstr("in mishap"));
}

TEST_F(Ranks, OneThatLeavesQuietlyIsACrash) {
  const Verdict verdict = with_mishap("os._exit(0)").result.verdict;
  EXPECT_EQ(verdict.outcome, Outcome::crash);
  EXPECT_THAT(verdict.summary, HasSubstr("Rank 1 died with exit status 0"));
}

TEST_F(Ranks, OneThatHangsShowsWhere) {
  const Verdict verdict = with_mishap("__import__('time').sleep(600)").result.verdict;
  EXPECT_EQ(verdict.outcome, Outcome::hang);
  EXPECT_THAT(verdict.traceback, HasSubstr("in mishap"));
}

TEST_F(Ranks, OneThatFloodsItsOutputCostsNothing) {
  const RanCase ran = with_mishap("for _ in range(2048): os.write(1, b'x' * 2**20)");
  EXPECT_EQ(ran.result.verdict.outcome, Outcome::pass);
  EXPECT_LT(ran.log.size(), 200'000);
}

TEST_F(Ranks, AWorkerThatIsKilledCostsOneCase) {
  const Verdict verdict =
      with_mishap("os.system('sleep 600 &'); os.kill(os.getppid(), 9); __import__('time').sleep(600)")
          .result.verdict;
  EXPECT_EQ(verdict.outcome, Outcome::error);
  EXPECT_THAT(verdict.summary, HasSubstr("a worker died"));
}

TEST_F(Ranks, AnMpiRankOrTheLauncherThatIsKilledOrStoppedCostsOneCase) {
  for (const std::string target :
       {"ancestor('tunefork-rank'), 9", "ancestor('mpiexec'), 9", "ancestor('tunefork-rank'), 19"}) {
    const Verdict verdict =
        with_mishap("os.kill(" + target + "); __import__('time').sleep(600)").result.verdict;
    EXPECT_EQ(verdict.outcome, Outcome::error) << target << ": " << verdict.summary;
  }
}

TEST_F(Ranks, OneThatTheKernelKillsIsNotTheStacksFault) {
  const Verdict verdict =
      with_mishap("assert int(open('/proc/self/oom_score_adj').read()) == 1000; os.kill(os.getpid(), 9)")
          .result.verdict;
  EXPECT_EQ(verdict.outcome, Outcome::error);
  EXPECT_THAT(verdict.summary, HasSubstr("rank 1 was killed from outside"));
}

TEST_F(Ranks, OneThatRunsOutOfMemorySaysSo) {
  const Verdict verdict =
      with_mishap(
          "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**32, 2**32)); bytearray(2**33)")
          .result.verdict;
  EXPECT_THAT(verdict.causes, testing::ElementsAre("out-of-memory")) << verdict.summary;
}

TEST_F(Ranks, OneThatFindsTheDiskFullIsNotTheStacksFault) {
  const Verdict verdict = with_mishap("os.write(os.open('/dev/full', os.O_WRONLY), b'x')").result.verdict;
  EXPECT_EQ(verdict.outcome, Outcome::error);
  EXPECT_THAT(verdict.summary, HasSubstr("found the disk full"));
}

TEST(Worker, WithoutASharedLibraryRunsPythonAsAProgram) {
  Stack stack = prepare_stack(parse_stack_argument(""), false, [](const std::string&) {});
  stack.library.clear();
  Runner runner(stack, {});
  const Trace trace = runner.run({.task = Task::collect, .layout = {Strategy::ddp, 1}}, {});
  EXPECT_EQ(trace.ranks.at(0).ending, Ending::finished) << trace.ranks.at(0).log;
  EXPECT_EQ(trace.ranks.at(0).deliveries.size(), 9);
}

// As Open MPI on another node, and as MPICH inside a Slurm job unless it is told to fork.
TEST(Worker, GetsItsEnvironmentWhereTheLauncherDropsIt) {
  const ScratchFolder folder;
  write_file(folder.path() / "srun", "#!/bin/sh\nexit 1\n");
  fs::permissions(folder.path() / "srun", fs::perms::owner_all);
  write_file(folder.path() / "plugin.py",
             "import os\nprint(*map(os.environ.get, ('USE_HUB_KERNELS', 'NCCL_OWN', 'SLURM_JOBID')))");
  const Stack stack = prepare_stack(parse_stack_argument(""), false, [](const std::string&) {});
  setenv("NCCL_OWN", "the user's", 1);
  Runner runner(
      stack, {.launcher = {"env", "PATH=" + folder.path().string() + ":" + variable("PATH"), "SLURM_JOBID=1",
                           "SLURM_NODELIST=localhost", "SLURM_NNODES=1", "SLURM_TASKS_PER_NODE=1",
                           Runner(stack, {}).settings().launcher.at(0), "-genvnone"}});
  const Trace trace = runner.run({.task = Task::collect, .layout = {Strategy::ddp, 1}},
                                 {.plugin = folder.path() / "plugin.py"});
  unsetenv("NCCL_OWN");
  EXPECT_THAT(trace.ranks.at(0).log, HasSubstr("NO the user's None"));
}

TEST(Worker, RunsAloneFromAJobFileToATraceFile) {
  const Stack stack = prepare_stack(parse_stack_argument(""), false, [](const std::string&) {});
  const StagedJob staged({});
  const fs::path job = staged.job.paths.output + ".json";
  const fs::path trace = staged.job.paths.output + ".trace";
  write_file(job, to_json_text(staged.job));
  const Finished worker = run_program(
      {{own_program("tunefork-worker"), stack.python, stack.library, resource("drivers"), job, trace}});
  ASSERT_EQ(worker.status, 0) << worker.output;
  const RankTrace rank = parse_rank_trace(read_file(trace));
  EXPECT_EQ(Calls(rank.calls).statements(Stage::setup), calls_of(staged.job).statements(Stage::setup));
  const Verdict verdict = judge(staged.job, {{rank}});
  EXPECT_EQ(verdict.outcome, Outcome::pass) << verdict.summary;
}

TEST(Worker, RunsAStoredJobFileOfSchemaOne) {
  const Stack stack = prepare_stack(parse_stack_argument(""), false, [](const std::string&) {});
  const StagedJob staged({});
  auto job = nlohmann::json::parse(read_file(TUNEFORK_TESTS "/stored/job-1.json"));
  job["paths"] = nlohmann::json::parse(to_json_text(staged.job))["paths"];
  const std::string stem = staged.job.paths.output;
  write_file(stem + ".json", job.dump());
  run_program({{own_program("tunefork-worker"), stack.python, stack.library, resource("drivers"),
                stem + ".json", stem + ".trace"}});
  const RankTrace rank = parse_rank_trace(read_file(stem + ".trace"));
  EXPECT_EQ(rank.ending, Ending::finished) << rank.exception;
  EXPECT_EQ(rank.steps.size(), 1);
}

class Venv : public testing::Test {
 protected:
  void SetUp() override {
    const Stack base = prepare_stack(parse_stack_argument(""), false, [](const std::string&) {});
    ASSERT_EQ(
        run_program({{base.python, "-m", "venv", "--system-site-packages", "--without-pip", venv}}).status,
        0);
  }
  fs::path site_packages() const { return fs::directory_iterator(venv / "lib")->path() / "site-packages"; }

  ScratchFolder folder;
  fs::path venv = folder.path() / "my venv é";
};

TEST_F(Venv, ThatInheritsItsPackagesIsJudgedWithItsOwnAndLeftUnchanged) {
  write_file(site_packages() / "only_here.py", "");
  write_file(folder.path() / "plugin.py", "import only_here");
  const auto files = [&] { return std::set<fs::path>(fs::recursive_directory_iterator(venv), {}); };
  const std::set<fs::path> before = files();
  const Verdict verdict = bench_on(venv)->run_case(two_ranks(), folder.path() / "plugin.py").result.verdict;
  EXPECT_EQ(verdict.outcome, Outcome::pass) << verdict.summary;
  EXPECT_EQ(files(), before);
}

TEST_F(Venv, HasAnotherSetupOnceAModuleBesideThePluginHasChanged) {
  const std::unique_ptr<Engine> engine = bench_on(venv);
  const fs::path plugin = folder.path() / "plugin.py";
  write_file(plugin, "import losses");
  write_file(folder.path() / "losses/__init__.py", "FACTOR = 1");
  const std::string before = engine->setup(plugin);
  write_file(folder.path() / "notes.txt", "");
  EXPECT_EQ(engine->setup(plugin), before);
  write_file(folder.path() / "losses/__init__.py", "FACTOR = -3");
  EXPECT_NE(engine->setup(plugin), before);
}

TEST_F(Venv, ReadsUtf8InTheCLocale) {
  const fs::path plugin = folder.path() / "plugin é.py";
  write_file(plugin, "assert 'é' in open(__file__).read()");
  const Finished ran =
      run_program({{own_program("tunefork"), "run", "--stack", venv, "--devices", "cpu", "--plugin", plugin,
                    "--case", two_ranks().id, "--out", folder.path() / "out"},
                   {{"LC_ALL", "C"}}});
  EXPECT_EQ(ran.status, 0) << ran.output;
}

TEST_F(Venv, ThatDoesNotImportSaysWhy) {
  write_file(site_packages() / "torch/__init__.py", "raise OSError('planted')");
  EXPECT_THAT([&] { bench_on(venv)->run_case(two_ranks()); },
              testing::ThrowsMessage<DoesNotImport>(HasSubstr("OSError: planted")));
}

}  // namespace
}  // namespace tunefork
