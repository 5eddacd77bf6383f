#include "runners/native.h"

#include <re2/re2.h>

#include <csignal>

#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/places.h"

namespace tunefork {
namespace {

// The one that the stack's torch loads: of its wheels, or of its conda prefix, or else the system's.
fs::path nccl_of(const Stack& stack) {
  const char* const name = "libnccl.so.2";
  for (const fs::path& prefix : {stack.torch.parent_path() / "nvidia/nccl", stack.torch, stack.base_prefix}) {
    if (std::error_code unreadable; prefix.is_absolute() && fs::exists(prefix / "lib" / name, unreadable))
      return prefix / "lib" / name;
  }
  return name;
}

std::vector<std::string> native_program(Devices devices, const Stack& stack) {
  if (devices != Devices::cuda) return {own_program("tunefork-collectives-mpi")};
  return {own_program("tunefork-collectives-nccl"), nccl_of(stack)};
}

}  // namespace

std::optional<std::string> native_program_lacks(Devices devices, const Stack& stack) {
  if (devices != Devices::cuda) return std::nullopt;
  const Finished loading = run_program({native_program(devices, stack)});
  if (loading.status == 0) return std::nullopt;
  return "the native program " + last_lines(loading.output, 1);
}

Trace run_natively(const Job& job, const Stack& stack, Command launcher, std::chrono::seconds timeout) {
  constexpr int timed_out = 124;
  const fs::path report = fs::path(job.paths.output) / "collective.json";
  // The first rank removes this once MPI has started, which tells a broken launcher from a broken collective.
  const std::string not_started = "not started";
  fs::create_directories(job.paths.output);
  write_file(report, not_started);
  for (const std::vector<std::string>& part : {{"-n", std::to_string(ranks(job.layout))},
                                               native_program(job.devices, stack),
                                               {"--collective", name(job.collective), "--timeout",
                                                std::to_string(timeout.count()), "--out", report}})
    launcher.arguments.insert(launcher.arguments.end(), part.begin(), part.end());
  Process program(launcher);
  const int status = program.await(timeout + std::chrono::seconds(10)).value_or(timed_out);
  if (fs::exists(report) && read_file(report) == not_started)
    throw CannotJudge(why_ranks_did_not_start(program.output()));

  RankTrace all{.ending = Ending::finished, .phase = "collecting", .log = program.output()};
  if (status != 0) {
    // A launcher reports a rank's signal with or without 128.
    const bool killed = status % 128 == SIGKILL || status % 128 == SIGTERM;
    all.ending = status == timed_out ? Ending::hung : killed ? Ending::killed : Ending::raised;
    // The launcher may add lines of its own.
    if (!RE2::PartialMatch(all.log, R"((?m)^(rank \w+: .*))", &all.exception))
      all.exception = last_lines(all.log, 1);
    if (RE2::PartialMatch(all.exception, ": (no CUDA device|too few GPUs|cannot load)"))
      throw CannotJudge("the native program cannot use this machine's GPUs: " + all.exception);
    all.traceback = last_lines(all.log, 20);
    return {{all}, 0};
  }
  const nlohmann::json result = nlohmann::json::parse(read_file(report));
  all.engagement.processes = result.at("ranks");
  for (const nlohmann::json& check : result.at("checks")) {
    all.native_checks.push_back({check.at("dtype"), check.at("elements"), check.at("wrong"),
                                 check.at("bus_gbps"), check.at("problem")});
  }
  return {{all}};
}

}  // namespace tunefork
