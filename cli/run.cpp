#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <sstream>

#include "cli/verbs.h"
#include "fixtures/stack_file.h"
#include "judge/causes.h"
#include "reports/reports.h"
#include "reports/wording.h"
#include "suites/campaign.h"

namespace tunefork {
namespace {

std::atomic<bool> interrupted = false;

// The first signal ends the run with what it has; a second ends it at once.
extern "C" void interrupt(int signal) {
  interrupted = true;
  std::signal(signal, SIG_DFL);
}

CopyFault fault_named(const std::string& text) {
  CopyFault fault;
  char colon = 0;
  std::string kind;
  std::istringstream parts(text);
  const bool read = static_cast<bool>(parts >> fault.source >> colon >> fault.target);
  std::getline(parts, kind);
  const auto is_device = [](int index) { return index >= 0 && index < 8; };
  if (!read || colon != ':' || !is_device(fault.source) || !is_device(fault.target) ||
      fault.source == fault.target || (!kind.empty() && kind != ":zeros" && kind != ":garbage")) {
    throw BadInput(
        fmt::format("'{}' is not two different devices from 0 to 7, as in 0:3 or 3:0:garbage", text));
  }
  if (kind == ":garbage") fault.corruption = Corruption::garbage;
  return fault;
}

// A misspelt cause or glob would waive nothing, in silence.
void check_waivers(const std::vector<Waiver>& waivers) {
  for (const Waiver& waiver : waivers) {
    for (const std::string& cause : waiver.causes) {
      if (find_cause(cause) == nullptr)
        throw BadInput(
            fmt::format("a waiver names '{}', which is no cause; docs/causes.md lists them", cause));
    }
    try {
      select_cases(Profile::full, waiver.cases);
    } catch (const BadInput& error) {
      throw BadInput(std::string("in a waiver, ") + error.what());
    }
  }
}

BenchSettings settings_of(const RunOptions& options) {
  BenchSettings settings{.devices = devices_named(options.devices),
                         .expected_gpus = options.expected_gpus,
                         .seed = options.seed};
  if (options.timeout > 0) settings.timeout = std::chrono::seconds(options.timeout);
  if (!options.waivers.empty()) settings.waivers = read_waiver_file(options.waivers);
  check_waivers(settings.waivers);
  if (!options.corrupt_copies.empty()) settings.fault = fault_named(options.corrupt_copies);
  if (settings.fault && settings.devices != Devices::virtual_gpus)
    throw BadInput("--corrupt-copies needs --devices virtual");
  if (options.nodes > 1 && options.launcher.empty())
    throw BadInput("--nodes needs a --launcher that reaches them");
  settings.runner = {.launcher = words(options.launcher),
                     .nodes = options.nodes,
                     .progress = [](const std::string& activity) { fmt::print(stderr, "{}\n", activity); }};
  return settings;
}

std::vector<StackRequest> requests_of(const RunOptions& options) {
  if (options.stacks.empty()) return {parse_stack_argument("")};
  std::vector<StackRequest> requests;
  for (const std::string& argument : options.stacks) {
    // An unset shell variable must not turn into a pass of the default stack.
    if (words(argument).empty())
      throw BadInput("--stack is empty; leave it out, or say 'default', for the default stack");
    check_waivers(requests.emplace_back(parse_stack_argument(argument)).waivers);
  }
  return requests;
}

// Says why, if the stack's run falls short of what was required of it.
void check_required(const std::vector<std::string>& globs, StackResult& stack) {
  const auto ran = [](const CaseResult& result) { return result.verdict.outcome != Outcome::unsupported; };
  for (const std::string& glob : globs) {
    bool selected = false;
    for (const CaseResult& result : stack.cases) {
      if (!glob_matches(glob, result.id)) continue;
      selected = true;
      if (!ran(result) && stack.problem.empty())
        stack.problem = fmt::format("{} is required. {}", result.id, result.verdict.summary);
    }
    if (!selected && stack.problem.empty())
      stack.problem = fmt::format("'{}' is required, and no case of this run matches it", glob);
  }
  if (stack.problem.empty() && !stack.cases.empty() && std::ranges::none_of(stack.cases, ran)) {
    stack.problem = "no case is supported. " + stack.cases.front().verdict.summary;
  }
}

}  // namespace

int run_verb(const RunOptions& options) {
  const std::vector<Case> cases =
      select_cases(profile_named(options.selection.profile), options.selection.cases);
  if (!options.required.empty()) select_cases(Profile::full, options.required);
  const BenchSettings settings = settings_of(options);
  const std::vector<StackRequest> requests = requests_of(options);
  const fs::path out = options.out;
  const fs::path plugin = options.plugin.empty() ? fs::path() : fs::absolute(options.plugin);

  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  Results results{.tunefork = TUNEFORK_VERSION,
                  .started = fmt::format("{:%FT%TZ}", now),
                  .seed = options.seed,
                  .complete = false};
  try {
    // At once, so that an earlier run's reports can never stand for this one.
    write_reports(results, out);
  } catch (const CannotJudge& error) {
    throw BadInput(error.what());
  }
  std::signal(SIGINT, interrupt);
  std::signal(SIGTERM, interrupt);

  for (std::size_t index = 0; index < requests.size() && !interrupted; ++index) {
    fmt::print(stderr, "Stack {}\n", printable(requests[index].name));
    std::size_t ended = 0;
    const auto on_case = [&](RanCase& ran) {
      CaseResult& result = ran.result;
      fmt::print(stderr, "[{}/{}] {:<5} {}{}\n", ++ended, cases.size(), label_of(result), result.id,
                 result.waived ? " (waived)" : "");
      for (const std::string& cause : result.verdict.causes) results.causes[cause] = find_cause(cause)->words;
      if (ran.log.empty()) return;
      result.log = fmt::format("logs/{}/{}.log", index + 1, result.id);
      write_file(out / result.log, ran.log);
    };
    StackResult stack = run_campaign(requests[index], settings, {cases, plugin, on_case, interrupted});
    if (!interrupted) check_required(options.required, stack);
    results.stacks.push_back(std::move(stack));
    results.complete = !interrupted && index + 1 == requests.size();
    write_reports(merge({results}), out);
  }
  fmt::print("{}Report: {}\n", to_terminal(merge({results})), (out / "report.html").string());
  return exit_status(results);
}

}  // namespace tunefork
