// Runs the programs under mpiexec, as their users do.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <sstream>
#include <thread>

namespace tunefork::collectives {
namespace {

namespace fs = std::filesystem;

std::string shell_word(const std::string& word) {
  std::string quoted = " '";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string contents(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// Ranks inherit the folder from mpiexec, and no other process has a reason to be in it.
bool has_processes_in(const fs::path& folder) {
  return std::ranges::any_of(fs::directory_iterator("/proc"), [&](const fs::directory_entry& process) {
    std::error_code unreadable;
    return fs::equivalent(process.path() / "cwd", folder, unreadable);
  });
}

// A killed process takes a moment to go.
bool keeps_processes_in(const fs::path& folder) {
  for (int attempt = 0; attempt < 100; ++attempt) {
    if (!has_processes_in(folder)) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

struct Launch {
  int status = -1;
  std::string errors;                 // stderr
  std::optional<std::string> report;  // the file given to --out, if it exists
  bool left_ranks = false;            // whether a rank outlived mpiexec
};

// Adds --out to `command` unless it has one, naming a file in which a stale report already lies.
Launch launch(int ranks, const std::vector<std::string>& command) {
  const fs::path folder = fs::temp_directory_path() / ("tunefork-collectives-" + std::to_string(getpid()));
  fs::create_directory(folder);
  std::string line = "cd" + shell_word(folder) + " &&" + shell_word(MPIEXEC) + " -n " + std::to_string(ranks);
  for (const std::string& word : command) line += shell_word(word);
  if (std::ranges::count(command, "--out") == 0) {
    std::ofstream(folder / "report.json") << "stale";
    line += " --out report.json";
  }
  // NOLINTNEXTLINE(bugprone-command-processor): every word is quoted.
  const int status = std::system((line + " </dev/null 2>errors").c_str());

  Launch result;
  if (WIFEXITED(status)) result.status = WEXITSTATUS(status);
  result.errors = contents(folder / "errors");
  if (fs::exists(folder / "report.json")) result.report = contents(folder / "report.json");
  result.left_ranks = keeps_processes_in(folder);
  fs::remove_all(folder);
  return result;
}

Launch with_fault(const std::string& fault, const std::string& collective,
                  const std::string& timeout = "60") {
  return launch(3, {FAULTY_PROGRAM, fault, "--collective", collective, "--timeout", timeout});
}

nlohmann::json report_of(const Launch& run, std::size_t checks = 8) {
  EXPECT_EQ(run.status, 0) << run.errors;
  auto report = nlohmann::json::parse(run.report.value());
  EXPECT_EQ(report.at("checks").size(), checks);
  return report;
}

void expect_contains(const std::string& text, const std::string& part) {
  EXPECT_NE(text.find(part), std::string::npos) << "'" << part << "' is not in: " << text;
}

void expect_failure(const Launch& run, int status, const std::string& message) {
  EXPECT_EQ(run.status, status) << run.errors;
  expect_contains(run.errors, message);
  EXPECT_FALSE(run.report);
  EXPECT_FALSE(run.left_ranks);
}

class EveryCollective : public testing::TestWithParam<std::string> {
 protected:
  static bool gathers() { return GetParam() == "all-gather" || GetParam() == "all-to-all"; }
  static bool runs_once_a_rank() { return GetParam() == "broadcast" || GetParam() == "send-receive"; }
};

TEST_P(EveryCollective, IsExactOverMpi) {
  for (const int ranks : {1, 3}) {
    const auto report =
        report_of(launch(ranks, {MPI_PROGRAM, "--collective", GetParam(), "--timeout", "60"}));
    EXPECT_EQ(report.at("transport"), "mpi");
    EXPECT_NE(report.at("version"), "");
    EXPECT_EQ(report.at("ranks"), ranks);
    std::set<std::string> dtypes;
    for (const auto& check : report.at("checks")) {
      dtypes.insert(check.at("dtype").get<std::string>());
      EXPECT_EQ(check.at("wrong"), 0);
      EXPECT_EQ(check.at("problem"), "");
      EXPECT_EQ(check.at("bus_gbps").get<double>() > 0, ranks > 1 || runs_once_a_rank());
    }
    EXPECT_EQ(dtypes, (std::set<std::string>{"float32", "int64"}));
  }
}

TEST_P(EveryCollective, CatchesOneFlippedBit) {
  const std::map<std::string, std::string> senders{{"all-gather", "from rank 2 "},
                                                   {"all-to-all", "from rank 2 "},
                                                   {"broadcast", "from rank 0 "},
                                                   {"send-receive", "from rank 1 "}};
  const auto report = report_of(with_fault("corrupt-last", GetParam()));
  for (const auto& check : report.at("checks")) {
    const int last = check.at("elements").get<int>() * (gathers() ? 3 : 1) - 1;
    const std::string sender = senders.contains(GetParam()) ? senders.at(GetParam()) : "";
    EXPECT_EQ(check.at("wrong"), runs_once_a_rank() ? 3 : 1);
    expect_contains(check.at("problem"), "Rank 1 got ");
    expect_contains(check.at("problem"), sender + "at index " + std::to_string(last) + ", expected ");
  }
}

TEST_P(EveryCollective, CatchesThatNothingArrived) {
  const int copies = gathers() || runs_once_a_rank() ? 3 : 1;
  const auto report = report_of(with_fault("deliver-nothing", GetParam()));
  for (const auto& check : report.at("checks")) {
    EXPECT_EQ(check.at("wrong"), check.at("elements").get<int>() * copies);
    expect_contains(check.at("problem"), "at index 0 (never written)");
  }
}

INSTANTIATE_TEST_SUITE_P(Collectives, EveryCollective,
                         testing::Values("all-reduce", "reduce-scatter", "all-gather", "broadcast",
                                         "all-to-all", "send-receive"));

TEST(CollectivesProgram, TimesOutWhenOneRankStalls) {
  const Launch run = with_fault("stall", "all-reduce", "2");
  expect_failure(run, 124, ": timed out after 2 s (during all-reduce of 1 x float32)\n");
  EXPECT_EQ(run.errors.find("timed out"), run.errors.rfind("timed out")) << run.errors;
  expect_contains(run.errors, "faulty transport aborted");
}

TEST(CollectivesProgram, TimesOutWhenNoRankCanPoll) {
  expect_failure(with_fault("block-everywhere", "all-reduce", "0.5"), 124,
                 ": timed out after 0.5 s inside a library call (during initialisation)\n");
}

TEST(CollectivesProgram, AbortsOnAnAsynchronousError) {
  const Launch run = with_fault("asynchronous-error", "broadcast");
  expect_failure(run, 1, "rank 1: the link went down (during broadcast of 1 x float32 from rank 0)\n");
  expect_contains(run.errors, "faulty transport aborted");
}

TEST(CollectivesProgram, QuotesABadArgumentOnce) {
  const std::vector<std::array<std::string, 3>> refusals{
      {"--collective", "scatter", "rank 0: collective 'scatter' is not one of"},
      {"--timeout", "5s", "rank 0: time-out '5s' is not"},
      {"--timeout", "0", "rank 0: time-out '0' is not"},
      {"--timeout", "", "rank 0: --timeout needs a value"},
      {"--size", "3", "rank 0: argument '--size' is not"},
      {"--out", "absent/report.json", "rank 0: cannot write 'absent/report.json'"}};
  for (const auto& [flag, value, message] : refusals) {
    const Launch run = launch(2, {MPI_PROGRAM, "--collective", "all-gather", "--timeout", "60", "--out",
                                  "report.json", flag, value});
    expect_failure(run, 1, message);
    EXPECT_EQ(std::ranges::count(run.errors, '\n'), 1) << run.errors;
  }
}

TEST(CollectivesProgram, CatchesAFaultThatSparesTheFirstRun) {
  const auto report = report_of(with_fault("corrupt-repeats", "all-reduce"));
  for (const auto& check : report.at("checks")) EXPECT_EQ(check.at("wrong"), 1);
}

class NcclProgram : public testing::Test {
 protected:
  void SetUp() override {
    if (std::string_view(SIMULATED_LIBRARY).empty())
      GTEST_SKIP() << "built without CUDA's and NCCL's headers";
  }

  static Launch simulate(const std::string& gpus, const std::string& fault,
                         const std::string& collective = "all-reduce", const std::string& timeout = "60") {
    return launch(2, {"env", "LD_LIBRARY_PATH=" + fs::path(SIMULATED_LIBRARY).parent_path().string(),
                      "SIMULATED_GPUS=" + gpus, "SIMULATED_FAULT=" + fault, NCCL_PROGRAM, SIMULATED_LIBRARY,
                      "--collective", collective, "--timeout", timeout});
  }
};

TEST_F(NcclProgram, SaysThatThereIsNoDevice) { expect_failure(simulate("0", ""), 1, ": no CUDA device: "); }

TEST_F(NcclProgram, IsExactOnSimulatedGpus) {
  for (const auto& [gpus, collective] : {std::pair{"2", "all-reduce"},
                                         {"4", "reduce-scatter"},
                                         {"own", "all-gather"},
                                         {"2", "broadcast"},
                                         {"2", "all-to-all"},
                                         {"own", "send-receive"}}) {
    const auto report = report_of(simulate(gpus, "", collective), 17);
    EXPECT_EQ(report.at("transport"), "nccl");
    EXPECT_EQ(report.at("version"), "2.14.3");
    for (const auto& check : report.at("checks")) EXPECT_EQ(check.at("wrong"), 0) << collective << check;
  }
}

TEST_F(NcclProgram, RefusesToShareAGpu) {
  expect_failure(simulate("1", ""), 1,
                 "rank 1: too few GPUs: 1 visible, and NCCL cannot share device 0 with rank 0");
}

TEST_F(NcclProgram, ReportsAsynchronousErrors) {
  expect_failure(simulate("2", "failed-init"), 1,
                 "rank 1: ncclCommInitRankConfig failed: simulated NCCL error: its detail (during init");
  expect_failure(simulate("2", "link-down"), 1, "rank 1: an asynchronous NCCL operation failed: simulated");
  expect_failure(simulate("2", "device-fault"), 1, "rank 1: cuStreamQuery failed: CUDA error: simulated");
}

TEST_F(NcclProgram, TimesOutWhenAKernelNeverEnds) {
  expect_failure(simulate("2", "stall", "all-reduce", "1"), 124, ": timed out after 1 s");
}

}  // namespace
}  // namespace tunefork::collectives
