#include "runners/native.h"

#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "records/errors.h"
#include "records/places.h"

namespace tunefork {
namespace {

fs::path native_program(Devices devices) {
  return own_program(devices == Devices::cuda ? "tunefork-collectives-nccl" : "tunefork-collectives-mpi");
}

}  // namespace

std::optional<std::string> native_program_lacks(Devices devices) {
  if (devices != Devices::cuda) return std::nullopt;
  if (!fs::exists(native_program(devices))) return "tunefork was built without NCCL";
  // The loader lists the libraries and runs nothing.
  const Finished libraries = run_program({{native_program(devices)}, {{"LD_TRACE_LOADED_OBJECTS", "1"}}});
  std::string missing;
  if (!RE2::PartialMatch(libraries.output, R"((\S+) => not found)", &missing)) return std::nullopt;
  return "the native program needs " + missing + ", which is not on the library path";
}

Trace run_natively(const Job& job, Command launcher, std::chrono::seconds timeout) {
  constexpr int timed_out = 124;
  const fs::path report = fs::path(job.paths.output) / "collective.json";
  // The first rank removes this once MPI has started, which tells a broken launcher from a broken collective.
  const std::string not_started = "not started";
  fs::create_directories(job.paths.output);
  write_file(report, not_started);
  launcher.arguments.insert(
      launcher.arguments.end(),
      {"-n", std::to_string(ranks(job.layout)), native_program(job.devices), "--collective",
       name(job.collective), "--timeout", std::to_string(timeout.count()), "--out", report});
  Process program(launcher);
  const int status = program.await(timeout + std::chrono::seconds(10)).value_or(timed_out);
  if (fs::exists(report) && read_file(report) == not_started)
    throw CannotJudge(why_ranks_did_not_start(program.output()));

  RankTrace all{.ending = Ending::finished, .phase = "collecting", .log = program.output()};
  if (status != 0) {
    all.ending = status == timed_out ? Ending::hung : Ending::raised;
    all.exception = last_lines(all.log, 1);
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
