#include "cli/recorder.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/enums.h"
#include "cli/colour.h"
#include "gate/gate.h"
#include "judge/causes/causes.h"
#include "records/waiver.h"
#include "reports/defects.h"
#include "reports/reports.h"
#include "reports/wording.h"
#include "stacks/pins.h"

namespace tunefork {
namespace {

// A shard answers for the required cases that are its own.
std::vector<std::string> required_of(const RunOptions& options) {
  std::vector<std::string> globs = options.required;
  if (options.selection.shard.empty()) return globs;
  const auto matches = [](const std::string& glob, const std::vector<Case>& cases) {
    return std::ranges::any_of(cases, [&](const Case& entry) { return glob_matches(glob, entry.id); });
  };
  std::erase_if(globs, [&](const std::string& glob) {
    return matches(glob, all_cases_of(options.selection)) && !matches(glob, cases_of(options.selection));
  });
  return globs;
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

void add_titles(const CaseResult& result, Results& results) {
  for (const std::string& id : result.verdict.causes) {
    if (const std::optional<Cause> cause = find_cause(id)) results.causes[id] = title_of(*cause);
  }
  if (const auto title = requirement_titles().find(result.requirement); title != requirement_titles().end())
    results.requirements.insert(*title);
}

}  // namespace

Recorder::Recorder(const RunOptions& options, const std::function<Results()>& read_earlier)
    : settings(settings_of(options)),
      plugin(options.plugin.empty() ? fs::path() : fs::absolute(options.plugin)),
      out(options.out),
      required_(required_of(options)),
      shards_(shards_of(options.selection)),
      waiver_output_(options.write_waivers),
      lock_(out) {
  const Results earlier = read_earlier ? read_earlier() : Results{};
  earlier_ = earlier.stacks;
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  results = {.tunefork = TUNEFORK_VERSION,
             .started = earlier_.empty() ? fmt::format("{:%FT%TZ}", now) : earlier.started,
             .seed = options.seed,
             .complete = false};
  try {
    // At once, so that an earlier run's reports can never stand for this one.
    write_reports(so_far(), out);
  } catch (const CannotJudge& error) {
    if (is_about_a_full_disk(error.what())) throw;
    throw BadInput(error.what());
  }
  catch_interruptions();
}

Results Recorder::so_far() const {
  Results all = results;
  all.stacks.insert(all.stacks.end(), earlier_.begin(), earlier_.end());
  for (const StackResult& stack : all.stacks) {
    for (const CaseResult& result : stack.cases) add_titles(result, all);
  }
  return merge({all});
}

void Recorder::try_to_store(const std::function<void()>& write) try {
  write();
} catch (const CannotJudge& error) {
  if (!std::exchange(warned_, true)) tell(fmt::format("Going on, although tunefork {}", error.what()));
}

void Recorder::take_up_earlier(StackResult& stack) {
  const auto same = std::ranges::find(earlier_, stack.setup, &StackResult::setup);
  if (same == earlier_.end()) return;
  stack.cases = std::move(same->cases);
  stack.machine = same->machine;
  earlier_.erase(same);
  std::erase_if(stack.cases,
                [](const CaseResult& result) { return result.verdict.outcome == Outcome::error; });
  waive_anew(std::vector(stack.waivers), stack);
  tell(fmt::format("Resuming after {} of its cases", stack.cases.size()));
}

void Recorder::begin(StackResult& stack) {
  stack.shards = shards_;
  current_ = {.packages = stack.packages, .machine = stack.machine};
  told_.clear();
  take_up_earlier(stack);
  stored_ = stack.cases.size();
  Results growing = so_far();
  growing.stacks.push_back(stack);
  for (const Cause cause : every<Cause>()) growing.causes.emplace(name(cause), title_of(cause));
  growing.requirements.insert(requirement_titles().begin(), requirement_titles().end());
  std::string head = to_json_text(redacted(growing));
  head.resize(head.size() - results_tail.size());
  try_to_store([&] { growing_.emplace(results_file(out), head, std::string(results_tail)); });
}

void Recorder::record(RanCase& ran, const std::string& count) {
  CaseResult& result = ran.result;
  add_titles(result, results);
  try_to_store([&] {
    if (ran.log.empty()) return;
    const std::string log = fmt::format("logs/{}/{}.log", results.stacks.size() + 1, result.id);
    write_file(out / log, redacted(ran.log));
    result.log = log;
  });
  const char* comma = stored_++ == 0 ? "" : ",";
  if (growing_) try_to_store([&] { growing_->add(comma + to_json_text(redacted(result))); });
  tell(fmt::format("{}{:<5} {}{}", count, label_of(result), result.id, result.waived ? " (waived)" : ""));
  if (result.waived || result.id.starts_with("audit/")) return;
  // At once, since a run can take minutes.
  for (const Defect& defect : defects_among(results, current_, {&result})) {
    if (defect.cause == unexplained || !told_.insert(defect.cause).second) continue;
    const std::vector<FreeRelease>& releases = defect.advice.free_of_it;
    tell(fmt::format("      {}{}", defect.headline,
                     releases.empty() ? "" : fmt::format(" Free of it: {}.", releases.front().versions)));
  }
}

std::vector<CaseResult> Recorder::recorded() const {
  Results stored = read_results(out);
  if (stored.stacks.empty() || stored.stacks.back().cases.size() != stored_)
    throw CannotJudge(fmt::format("not every result could be stored in {}", results_file(out).string()));
  return std::move(stored.stacks.back().cases);
}

StackResult Recorder::try_stack(const StackRequest& request, const std::vector<Case>& cases,
                                const Discovery& discover) {
  tell("Stack " + request.name);
  const auto on_case = [&](RanCase& ran) {
    record(ran, fmt::format("[{}/{}] ", stored_ + 1, std::max(stored_ + 1, cases.size())));
  };
  return run_cases(request, settings,
                   {cases, plugin, on_case, discover, [&](StackResult& stack) { begin(stack); }});
}

StackResult& Recorder::add(StackResult stack) {
  growing_.reset();
  if (!interrupted()) check_required(required_, stack);
  results.stacks.push_back(std::move(stack));
  try_to_store([&] { write_reports(so_far(), out); });
  return results.stacks.back();
}

Trial Recorder::trial_of(const std::vector<Case>& cases) {
  return [this, cases](const StackRequest& request) {
    StackResult stack = try_stack(request, cases);
    // A file or a range would name other releases tomorrow.
    if (stack.sources.empty() && !stack.packages.empty())
      stack.argument = fmt::to_string(fmt::join(exact_pins(stack.packages), " "));
    const StackResult& added = add(std::move(stack));
    if (interrupted()) throw CannotJudge("the search was interrupted");
    return added;
  };
}

void Recorder::finish(bool complete) {
  growing_.reset();
  results.complete = complete && !interrupted() && earlier_.empty();
  write_reports(so_far(), out);
}

int Recorder::conclude(bool complete) {
  std::string ending = "Report: " + (out / "report.html").string();
  try {
    finish(complete);
  } catch (const CannotJudge& error) {
    results.complete = false;
    ending = fmt::format("The reports are not whole: {}.", error.what());
  }
  const Results all = so_far();
  int status = exit_status(all);
  try {
    ending.insert(0, waiver_output_.write(all));
  } catch (const std::runtime_error& error) {
    ending.insert(0, fmt::format("The waivers are not written: {}.\n", printable(error.what())));
    if (status == 0) status = 125;
  }
  fmt::print("{}{}\n", coloured(to_terminal(all), stdout), ending);
  return status;
}

}  // namespace tunefork
