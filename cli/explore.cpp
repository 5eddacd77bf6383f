#include "gate/explore/explore.h"

#include <fmt/format.h>

#include <cmath>

#include "cli/options.h"
#include "cli/recorder.h"
#include "engine/run.h"
#include "reports/wording.h"

namespace tunefork {
namespace {

constexpr double usual_minutes = 5;
// Tiny jobs take seconds, and a hang is run many times as it is shrunk.
constexpr std::chrono::seconds timeout_if_plain{45};

Exploration search_for(const RunOptions& options, const Limits& limits) {
  if (options.selection.profile) throw BadInput("explore draws its own jobs, and so takes no --profile");
  if (limits.minutes && std::isnan(*limits.minutes)) throw BadInput("--minutes needs a number");
  Exploration search{.seed = options.seed, .jobs = limits.jobs};
  for (const std::string& glob : options.selection.cases)
    space::is_id_of_a_point(glob) ? search.given.push_back(space::point_named(glob))
                                  : search.globs.push_back(glob);
  const bool draws = search.given.empty() || !search.globs.empty();
  if (limits.minutes || (draws && !limits.jobs))
    search.time = std::chrono::duration<double>(60 * limits.minutes.value_or(usual_minutes));
  return search;
}

}  // namespace

int explore_verb(RunOptions options, const Limits& limits) {
  Exploration search = search_for(options, limits);
  options.seed = 0;  // or an id would not be all that is needed to run a job again
  options.selection = {};
  const StackRequest request = requests_of(options).front();
  Recorder recorder(options);
  search.plugin = recorder.plugin;
  search.on_job = [&](RanCase& ran, int number) {
    const std::string count =
        limits.jobs ? fmt::format("[{}/{}] ", number, *limits.jobs) : fmt::format("[{}] ", number);
    if (ran.result.verdict.outcome != Outcome::pass)
      return tell(fmt::format("{}{:<5} {}", count, label_of(ran.result), ran.result.id));
    ran.log.clear();
    ran.result.verdict.plots = {};
    recorder.record(ran, count);
  };
  search.on_finding = [&](RanCase& ran) {
    recorder.record(ran, has_run(ran.result.verdict.outcome) ? "  Smallest: " : "");
  };

  tell("Stack " + request.name);
  ExplorationNotes searched;
  bool began = false;
  EngineSettings settings = recorder.settings;
  settings.timeout_if_plain = timeout_if_plain;
  StackResult stack = with_engine(request, settings, [&](Engine& engine, StackResult& result) {
    result.setup = engine.setup(recorder.plugin);
    recorder.begin(result);
    began = true;
    search.waivers = result.waivers;
    searched = explore(engine, search);
    result.notes.push_back(searched.summary);
  });
  // They were kept on disk alone, so that memory does not grow with the run.
  if (began) stack.cases = recorder.recorded();
  for (CaseResult& result : stack.cases) {
    if (searched.notes.contains(result.id)) result.verdict.notes.push_back(searched.notes.at(result.id));
  }
  recorder.add(std::move(stack));
  return recorder.conclude();
}

}  // namespace tunefork
