#include "audit/account.h"

#include <fmt/ranges.h>

#include <algorithm>

#include <re2/re2.h>
#include "audit/checks/checks.h"
#include "base/enums.h"
#include "base/text.h"

namespace tunefork::audit {
namespace {

Layout layout_of(const Facts& facts, const Reading& reading) {
  if (facts.division != Division{} && facts.division.context == 1)
    return {Strategy::sharded_on_loading, facts.world, facts.division};
  if (const auto sharding = magic_enum::enum_cast<Strategy>(facts.sharding))
    return {*sharding, facts.world, facts.division};
  if (facts.world > 1) return {Strategy::ddp, facts.world};
  std::set<std::string> mapped;
  for (const auto& [key, device] : facts.device_map) mapped.insert(device);
  if (const std::size_t gpus = std::max(facts.gpus.size(), mapped.size()); gpus > 1)
    return {Strategy::split, static_cast<int>(gpus)};
  std::set<int> devices;
  for (const PassReading& pass :
       reading.steps.empty() ? std::vector<PassReading>{} : reading.steps.front().passes)
    devices.insert(pass.pass->device);
  return devices.size() > 1 ? Layout{Strategy::data_parallel, static_cast<int>(devices.size())} : Layout{};
}

std::string words_of(const Place& place) {
  const fs::path relative =
      fs::absolute(place.file).lexically_normal().lexically_relative(fs::current_path());
  const bool is_here = !relative.empty() && *relative.begin() != "..";
  return fmt::format("{}:{}{}", (is_here ? relative : place.file).string(), place.line,
                     place.function == "<module>" ? "" : ", in " + place.function);
}

std::string place_of(const Fault& fault, const Watched& watched) {
  for (const std::string& role : fault.roles) {
    for (const Observation& seen : watched.processes) {
      if (seen.facts.places.contains(role)) return words_of(seen.facts.places.at(role));
    }
  }
  return "";
}

Verdict verdict_of(Requirement requirement, const Findings::Judged& judged, const Watched& watched) {
  Verdict verdict{judged.outcome, fmt::format("{}.", title_of(requirement))};
  verdict.evidence = judged.evidence;
  verdict.traceback = judged.traceback;
  if (judged.outcome == Outcome::error)
    verdict.summary =
        fmt::format("Cannot judge: {}{}", judged.why_not, judged.why_not.ends_with('.') ? "" : ".");
  for (Fault fault : judged.faults) {
    RE2::GlobalReplace(&fault.summary, R"(\boutside\.(\d+))", "the optimizer's tensor \\1");
    RE2::GlobalReplace(&fault.summary, R"(\boutside\.(\w))", "\\1");
    if (verdict.causes.empty()) {
      verdict.summary = fault.summary;
    } else {
      verdict.notes.push_back("Also: " + fault.summary);
    }
    verdict.causes.push_back(name(fault.cause));
    if (const std::string place = place_of(fault, watched); !place.empty())
      verdict.notes.push_back("Where: " + place);
    if (!fault.fix.empty()) verdict.notes.push_back("Fix: " + fault.fix);
  }
  if (is_failure(judged.outcome) && !judged.why_not.empty())
    verdict.notes.push_back("Not all of it was judged: " + judged.why_not);
  return verdict;
}

std::vector<std::string> what_ran(const Reading& reading, const Layout& layout, const Request& request) {
  const Facts& facts = reading.facts();
  const StepReading& first = reading.steps.front();
  std::vector<int> numbers;
  numbers.reserve(reading.steps.size());
  for (const StepReading& step : reading.steps) numbers.push_back(step.number);
  std::size_t documents = 0;
  for (const PassReading& pass : first.passes) {
    for (const RowLayout& row : pass.rows) documents += row.documents.size();
  }
  std::set<std::string> optimizers;
  for (const Update& update : first.ranks.front()->updates) optimizers.insert(update.optimizer);
  std::vector<std::string> lines{
      fmt::format("{} trains a tiny {}{} ({}, {}) with {}. Its first step has {} in {}{}.",
                  facts.trainer ? facts.trainer->name : "The program's own loop", facts.model_type,
                  facts.model_name.empty() ? "" : " in place of " + facts.model_name, facts.method,
                  name(layout), fmt::join(optimizers, " and "),
                  counted(static_cast<std::int64_t>(documents), "document"),
                  counted(micro_batches(first), "micro-batch", "micro-batches"),
                  facts.world > 1 ? " on each rank" : ""),
      fmt::format("{} {} judged, against the stack's own model on one document at a time, in a process "
                  "without your code.",
                  numbers.size() > 1 ? fmt::format("Steps {}", fmt::join(numbers, ", ")) : "Step 1",
                  numbers.size() > 1 ? "were" : "was")};
  if (first.loss == Loss::usual && !facts.alignment && !first.loss_name.empty())
    lines.push_back(fmt::format("The loss is {}.", first.loss_name));
  if (request.unconfined) lines.emplace_back("The program ran unconfined, on your files as they are.");
  return lines;
}

Rehearsal overview_of(const Watched& watched, const Reading& reading, const Findings& findings,
                      const Layout& layout, const Request& request) {
  Rehearsal overview;
  std::map<std::string, std::string> left_out = findings.left_out;
  for (const Observation& seen : watched.processes)
    left_out.insert(seen.facts.changes.begin(), seen.facts.changes.end());
  if (!reading.steps.empty()) {
    overview.understood = what_ran(reading, layout, request);
    left_out.emplace("the real weights, and the model's own code",
                     "a tiny model ran, and is its own reference. `tunefork model` checks the architecture");
    if (request.steps)
      left_out.emplace("later steps, an epoch's end and saving",
                       "the program was stopped. --steps all lets it run on");
    const std::vector<ParameterGroup>& groups = reading.steps.front().ranks.front()->updates.front().groups;
    if (std::ranges::any_of(groups,
                            [](const ParameterGroup& group) { return group.scheduled_rate != group.rate; }))
      left_out.emplace("the size of the learning rate",
                       "it was raised to 0.001 for each update, to show above rounding");
  }
  overview.understood.insert(overview.understood.end(), findings.remarks.begin(), findings.remarks.end());
  for (const auto& [what, why] : left_out) overview.settings.push_back({what, "", Standing::not_tested, why});
  return overview;
}

}  // namespace

std::string name_of(const Request& request) {
  constexpr std::size_t longest = 60;
  std::string name = "of";
  for (const std::string& word : request.command) {
    // A longer word may be a program, or a prompt.
    if (name.size() + word.size() > longest || word.find_first_of(" \n") != std::string::npos)
      return name + " ...";
    name += " " + (word.starts_with('/') ? fs::path(word).filename().string() : word);
  }
  return name;
}

Audited account_of(const Watched& watched, const Reading& reading, const Findings& findings,
                   const Request& request) {
  const Facts facts = !reading.ranks.empty()      ? reading.facts()
                      : watched.processes.empty() ? Facts{}
                                                  : watched.processes.back().facts;
  const Layout layout = layout_of(facts, reading);
  Audited audited{
      {.name = name_of(request), .rehearsal = overview_of(watched, reading, findings, layout, request)}};
  audited.output = watched.output;
  RE2::GlobalReplace(&audited.output, R"(\x1b\[[0-9;]*[A-Za-z]|[^\n]*\r)", "");  // colours, and progress bars
  // Or a waiver for that failure would make a pass of it.
  if (reading.steps.empty() && findings.has_failed(Requirement::finishes))
    audited.stack.problem = "the program took no step, so its training was not judged";
  else if (findings.has_failed(Requirement::copies))
    audited.stack.problem = "copies between GPUs are corrupted, so the program's training was not judged";
  if (const auto& fault = request.fault)
    audited.stack.machine.injected_fault = fmt::format(
        "copies from cuda:{} to cuda:{} deliver {}", fault->source, fault->target, dashed(fault->corruption));
  for (const auto& [requirement, judged] : findings.judged) {
    const std::string id = "audit-" + dashed(requirement);
    audited.requirements[id] = title_of(requirement);
    audited.stack.cases.push_back({.id = fmt::format("audit/{}/{}/{}/{}", dashed(requirement),
                                                     facts.model_type.empty() ? "unknown" : facts.model_type,
                                                     facts.method, name(layout)),
                                   .requirement = id,
                                   .verdict = verdict_of(requirement, judged, watched),
                                   .devices = facts.devices.empty() ? "none" : facts.devices});
  }
  return audited;
}

}  // namespace tunefork::audit
