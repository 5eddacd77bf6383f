#include "cli/recorder.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <csignal>

#include "judge/causes.h"
#include "reports/reports.h"
#include "reports/wording.h"

namespace tunefork {
namespace {

std::atomic<bool> interrupted = false;

// The first signal ends the run with what it has; a second ends it at once.
extern "C" void interrupt(int signal) {
  interrupted = true;
  std::signal(signal, SIG_DFL);
}

// Says why, if the stack's run falls short of what was required of it.
void check_required(const std::vector<std::string>& globs, StackResult& stack) {
  const auto ran = [](const CaseResult& result) { return has_run(result.verdict.outcome); };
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

Recorder::Recorder(const RunOptions& options)
    : settings(settings_of(options)),
      plugin(options.plugin.empty() ? fs::path() : fs::absolute(options.plugin)),
      out(options.out),
      required_(options.required) {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  results = {.tunefork = TUNEFORK_VERSION,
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
}

const std::atomic<bool>& Recorder::is_interrupted() { return interrupted; }

void Recorder::record(RanCase& ran, const std::string& count) {
  CaseResult& result = ran.result;
  tell(fmt::format("{}{:<5} {}{}", count, label_of(result), result.id, result.waived ? " (waived)" : ""));
  for (const std::string& cause : result.verdict.causes) results.causes[cause] = find_cause(cause)->words;
  if (ran.log.empty()) return;
  result.log = fmt::format("logs/{}/{}.log", results.stacks.size() + 1, result.id);
  write_file(out / result.log, redacted(ran.log));
}

StackResult Recorder::try_stack(const StackRequest& request, const std::vector<Case>& cases, const Discovery& discover) {
  tell("Stack " + request.name);
  std::size_t ended = 0;
  const auto on_case = [&](RanCase& ran) { ++ended; record(ran, fmt::format("[{}/{}] ", ended, std::max(ended, cases.size()))); };
  return run_campaign(request, settings, {cases, plugin, on_case, interrupted, discover});
}

StackResult& Recorder::add(StackResult stack) {
  if (!interrupted) check_required(required_, stack);
  results.stacks.push_back(std::move(stack));
  write_reports(merge({results}), out);
  return results.stacks.back();
}

Trial Recorder::trial_of(const std::vector<Case>& cases) {
  return [this, cases](const StackRequest& request) {
    StackResult stack = try_stack(request, cases);
    // A file or a range would name other releases tomorrow.
    if (stack.sources.empty() && !stack.packages.empty())
      stack.argument = fmt::to_string(fmt::join(exact_pins(stack.packages), " "));
    const StackResult& added = add(std::move(stack));
    if (interrupted) throw CannotJudge("the search was interrupted");
    return added;
  };
}

void Recorder::finish(bool complete) {
  results.complete = complete && !interrupted;
  write_reports(merge({results}), out);
}

int Recorder::conclude(bool complete) {
  finish(complete);
  fmt::print("{}Report: {}\n", to_terminal(merge({results})), (out / "report.html").string());
  return exit_status(results);
}

}  // namespace tunefork
