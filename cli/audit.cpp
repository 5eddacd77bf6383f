#include "audit/audit.h"

#include <fmt/format.h>

#include <charconv>

#include <re2/re2.h>
#include "audit/surroundings.h"
#include "cli/recorder.h"
#include "records/waiver.h"
#include "reports/safe_text.h"

namespace tunefork {
namespace {

constexpr int most_steps = 100;

std::optional<int> steps_named(const std::string& text) {
  if (text == "all") return std::nullopt;
  int steps = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), steps);
  if (error != std::errc() || end != text.data() + text.size() || steps < 1 || steps > most_steps)
    throw BadInput(
        fmt::format("--steps takes a number from 1 to {}, or 'all', and not '{}'", most_steps, text));
  return steps;
}

// The program may change its folder before it loads the model.
std::string model_named(const std::string& text) {
  if (text.empty()) return text;
  if (fs::is_directory(text) && !fs::exists(fs::path(text) / "config.json"))
    throw BadInput(fmt::format("--model: {} has no config.json", text));
  if (fs::is_directory(text)) return fs::absolute(text);
  if (!RE2::FullMatch(text, R"(\w[\w.-]*(/\w[\w.-]*)?)"))
    throw BadInput(fmt::format("--model: '{}' is neither a folder nor a model's id", text));
  return text;
}

}  // namespace

int audit_verb(const AuditOptions& given, RunOptions options) {
  if (given.command.empty())
    throw BadInput("audit needs the command to run, as in: tunefork audit -- python train.py");
  if (!options.corrupt_copies.empty()) options.devices = "virtual";
  audit::Request request{.command = given.command,
                         .model = model_named(given.model),
                         .gpus = given.gpus,
                         .steps = steps_named(given.steps),
                         .unconfined = given.unconfined,
                         .fault = settings_of(options).fault,
                         .progress = tell};
  if (const auto& fault = request.fault;
      fault && std::max(fault->source, fault->target) >= request.gpus.value_or(1))
    throw BadInput(fmt::format("--corrupt-copies {} needs --gpus {} or more", options.corrupt_copies,
                               std::max(fault->source, fault->target) + 1));
  if (options.timeout > 0) request.timeout = std::chrono::seconds(options.timeout);
  const std::vector<StackRequest> stacks =
      options.stacks.empty() ? std::vector<StackRequest>{} : requests_of(options);

  Recorder recorder(options);
  for (const StackRequest& stack : stacks)
    request.stack_programs =
        prepare_stack(stack, !audit::real_gpus_for(request).empty(), tell).python.parent_path();
  audit::Audited audited = audit::audit_program(request);

  StackResult& stack = audited.stack;
  stack.waivers = recorder.settings.waivers;
  if (given.shares_text && stack.rehearsal && !audited.row.empty())
    stack.rehearsal->understood.push_back("One row, with «what is trained»: " + audited.row);
  recorder.results.requirements.merge(audited.requirements);
  std::vector<CaseResult> cases = std::exchange(stack.cases, {});
  recorder.begin(stack);
  for (CaseResult& result : cases) {
    const bool ends_badly =
        result.id.starts_with("audit/finishes/") && result.verdict.outcome != Outcome::pass;
    if (ends_badly && !words(audited.output + result.verdict.traceback).empty())
      fmt::print("\nThe program's last lines:\n{}\n\n",
                 without_secrets(printable(last_lines(audited.output + result.verdict.traceback, 20))));
    RanCase ran{std::move(result), given.shares_text && stack.cases.empty() ? audited.output : ""};
    apply_waivers(stack.waivers, ran.result);
    recorder.record(ran, "");
    stack.cases.push_back(std::move(ran.result));
  }
  recorder.add(std::move(stack));
  if (!given.shares_text && !audited.row.empty())
    fmt::print("\nOne of your rows, with «what is trained»:\n  {}\n", printable(audited.row));
  return recorder.conclude();
}

}  // namespace tunefork
