#include "reports/wording.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "records/waiver_coverage.h"
#include "reports/gate_wording.h"

namespace tunefork {
namespace {

std::string quoted_for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("/._-@~").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

bool has_shared_gpu(const CaseResult& result) { return !result.shared_gpu.empty(); }

std::string transport_of(const CaseResult& result) {
  return result.shared_gpu == "nccl" ? "NCCL" : result.shared_gpu;
}

}  // namespace

std::string command_for(const Results& results, const StackResult& stack, const CaseResult& result) {
  std::string options = options_of(results, stack);
  if (result.devices == "virtual" || result.devices == "cuda") options += " --devices " + result.devices;
  const std::string& plugin = result.verdict.plugin;
  if (!plugin.empty()) options += " --plugin " + quoted_for_shell(plugin);
  const bool in_plain_torch = is_failure(result.verdict.outcome) && stack.machine.injected_fault.empty() &&
                              plugin.empty() && result.id.find("@native") == std::string::npos;
  return in_plain_torch ? fmt::format("tunefork repro {}{} --out repro.py", result.id, options)
                        : fmt::format("tunefork run --case {}{}", result.id, options);
}

std::string words_of(const Results& results, const std::string& cause) {
  return results.causes.contains(cause) ? fmt::format("{} ({})", results.causes.at(cause), cause) : cause;
}

std::string options_of(const Results& results, const StackResult& stack) {
  const std::string seed = results.seed == 0 ? "" : fmt::format(" --seed {}", results.seed);
  return stack.argument.empty() ? seed : " --stack " + quoted_for_shell(stack.argument) + seed;
}

std::string label_of(const CaseResult& result) {
  std::string label = result.verdict.outcome == Outcome::unsupported ? "skip" : name(result.verdict.outcome);
  std::ranges::transform(label, label.begin(), [](char c) { return c - 'a' + 'A'; });
  return label;
}

std::vector<std::string> checks_of(const Verdict& verdict) {
  if (verdict.outcome == Outcome::pass) return {};
  std::vector<std::string> failed;
  std::vector<std::string> unjudged;
  std::vector<std::string> held;
  std::string reason;  // the first stands for the others, which mostly follow from it
  for (const JudgedClaim& claim : verdict.claims) {
    if (claim.outcome == Outcome::error && unjudged.empty() && claim.summary != verdict.summary)
      reason = claim.summary;
    (claim.outcome == Outcome::pass ? held
     : is_failure(claim.outcome)    ? failed
                                    : unjudged)
        .push_back(claim.id);
  }
  std::vector<std::string> lines;
  const auto add = [&](const char* how, const std::vector<std::string>& ids, const std::string& why) {
    if (!ids.empty())
      lines.push_back(printable(
          fmt::format("Checks that {}: {}.{}{}", how, fmt::join(ids, ", "), why.empty() ? "" : " ", why)));
  };
  add("failed", failed, "");
  add("could not be judged", unjudged, reason);
  add("held", held, "");
  return lines;
}

std::vector<std::string> account_of(const Results& results, const StackResult& stack,
                                    const CaseResult& result, bool with_checks) {
  const Verdict& verdict = result.verdict;
  std::vector<std::string> lines{verdict.summary};
  for (const std::string& cause : verdict.causes)
    lines.push_back(fmt::format("Cause: {}.", words_of(results, cause)));
  if (has_shared_gpu(result))
    lines.push_back(fmt::format("Its ranks shared one GPU, over {}.", transport_of(result)));
  lines.insert(lines.end(), verdict.notes.begin(), verdict.notes.end());
  if (with_checks) std::ranges::copy(checks_of(verdict), std::back_inserter(lines));
  if (!verdict.remedy.empty()) lines.push_back(verdict.remedy);
  if (!verdict.passes_with.empty()) lines.push_back("Passes with: " + verdict.passes_with);
  if (result.waived) lines.push_back("Waived: " + result.waiver);
  const auto is_covered = [&](const std::string& cause) {
    return waiver_for(stack.waivers, result.id, cause) != nullptr;
  };
  if (lacks_evidence(verdict) && std::ranges::all_of(verdict.causes, is_covered))
    lines.emplace_back("Not waived, since a second defect may hide in the checks that could not be judged.");
  if (!stack.rehearsal && (is_failure(verdict.outcome) || verdict.outcome == Outcome::error))
    lines.push_back("Reproduce: " + command_for(results, stack, result));
  std::ranges::transform(lines, lines.begin(), printable);
  return lines;
}

std::string versions_of(const StackResult& stack) {
  std::vector<std::string> versions;
  for (const char* package : shown_packages) {
    if (stack.packages.contains(package))
      versions.push_back(fmt::format("{} {}", package, stack.packages.at(package)));
    if (stack.packages.contains(package) && stack.sources.contains(package))
      versions.back() += fmt::format(" ({})", stack.sources.at(package));
  }
  return printable(fmt::to_string(fmt::join(versions, ", ")));
}

std::vector<SettingGroup> settings_of(const Rehearsal& rehearsal) {
  std::vector<SettingGroup> groups;
  for (const auto& [standing, title] : {std::pair{Standing::tested, "Tested"},
                                        {Standing::irrelevant, "Irrelevant to the arithmetic"},
                                        {Standing::not_tested, "Not tested"},
                                        {Standing::blocking, "Not tested, and needed for a pass"},
                                        {Standing::assumed, "Assumed, since the job does not say"}}) {
    std::map<std::string, std::vector<std::string>> by_reason;
    for (const SettingResult& setting : rehearsal.settings) {
      if (setting.standing == standing)
        by_reason[standing == Standing::irrelevant ? "" : setting.reason].push_back(
            setting.name + (setting.value.empty() ? "" : "=" + setting.value));
    }
    SettingGroup group{title};
    for (const auto& [reason, names] : by_reason)
      group.lines.push_back(
          printable(fmt::format("{}{}{}", fmt::join(names, ", "), reason.empty() ? "" : ": ", reason)));
    if (!group.lines.empty()) groups.push_back(std::move(group));
  }
  return groups;
}

std::string tally_of(const StackResult& stack) {
  std::vector<std::string> parts;
  for (const auto& [outcome, word] :
       std::vector<std::pair<Outcome, const char*>>{{Outcome::pass, "passed"},
                                                    {Outcome::fail, "failed"},
                                                    {Outcome::crash, "crashed"},
                                                    {Outcome::hang, "hung"},
                                                    {Outcome::error, "could not be judged"},
                                                    {Outcome::unsupported, "unsupported"}}) {
    int count = 0;
    int waived = 0;
    for (const CaseResult& result : stack.cases) {
      count += result.verdict.outcome == outcome ? 1 : 0;
      waived += result.verdict.outcome == outcome && result.waived ? 1 : 0;
    }
    if (count > 0)
      parts.push_back(
          fmt::format("{} {}{}", count, word, waived > 0 ? fmt::format(" ({} waived)", waived) : ""));
  }
  return parts.empty() ? "no case ran" : fmt::to_string(fmt::join(parts, ", "));
}

std::vector<std::string> warnings_of(const StackResult& stack) {
  std::vector<std::string> warnings;
  if (!is_whole(stack.shards)) {
    warnings.push_back(
        fmt::format("These are the cases of shard {} of {}, and the other shards' are not here.",
                    fmt::join(stack.shards.held, ", "), stack.shards.of));
  }
  const auto broken = std::ranges::find_if(stack.cases, [](const CaseResult& result) {
    return is_failure(result.verdict.outcome) &&
           (result.id.starts_with("fabric/") || result.requirement == "copies");
  });
  if (broken != stack.cases.end()) {
    warnings.push_back(fmt::format(
        "Data does not pass intact between devices, so suspect the machine before the libraries. {} ({})",
        broken->verdict.summary, broken->id));
  }
  if (!stack.problem.empty()) warnings.push_back("Problem: " + stack.problem);
  if (!stack.machine.injected_fault.empty())
    warnings.push_back(fmt::format("A fault was injected: {}.", stack.machine.injected_fault));
  std::ranges::transform(warnings, warnings.begin(), printable);
  return warnings;
}

std::string devices_of(const StackResult& stack) {
  const auto on = [&](const char* kind) {
    return std::ranges::count(stack.cases, kind, &CaseResult::devices);
  };
  const Machine& machine = stack.machine;
  std::vector<std::string> parts;
  if (on("cuda") > 0) {
    parts.push_back(fmt::format("{} on real GPUs ({}; driver {}, CUDA {}, NCCL {})", on("cuda"),
                                fmt::join(machine.gpus, ", "), machine.driver, machine.cuda, machine.nccl));
  }
  if (on("cpu") > 0) parts.push_back(fmt::format("{} on CPU ranks", on("cpu")));
  if (on("virtual") > 0)
    parts.push_back(fmt::format("{} on virtual GPUs, which are CPU memory", on("virtual")));
  if (parts.empty()) return "Nothing ran on any device.";
  std::string text = fmt::format("Cases run: {}.", fmt::join(parts, "; "));
  const auto shared = std::ranges::count_if(stack.cases, has_shared_gpu);
  if (shared > 0) {
    text += fmt::format(
        " In {} of those on real GPUs the ranks shared one GPU, over {}, which says nothing about the links "
        "between GPUs.",
        shared, transport_of(*std::ranges::find_if(stack.cases, has_shared_gpu)));
  }
  if (machine.nodes > 1) text += fmt::format(" The ranks ran on {} nodes.", machine.nodes);
  if (on("cuda") == 0)
    return text + " No real GPU was used, so this says nothing about CUDA kernels, streams or NCCL.";
  return printable(parts.size() > 1
                       ? text + " Only those on real GPUs say anything about CUDA kernels, streams or NCCL."
                       : text);
}

std::string conclusion_of(const Results& results) {
  if (results.gate) return conclusion_of(changes_of(results));
  const int status = exit_status(results);
  const std::string partial = results.complete ? "" : " The run is incomplete.";
  if (status == 1) return "Defects found." + partial;
  if (status != 0) return "Could not judge." + partial;
  const bool waived = std::ranges::any_of(results.stacks, [](const StackResult& stack) {
    return std::ranges::any_of(stack.cases, &CaseResult::waived);
  });
  std::size_t skipped = 0;
  std::size_t all = 0;
  for (const StackResult& stack : results.stacks) {
    skipped += count_not_run(stack);
    all += stack.cases.size();
  }
  return (waived ? "Known defects only: every failure is waived."
                 : "No defect found in the cases that ran.") +
         (skipped == 0 ? "" : fmt::format(" {} of {} cases did not run.", skipped, all));
}

std::vector<Group> groups_of(const StackResult& stack) {
  std::vector<Group> groups;
  for (const bool waived : {false, true}) {
    for (const CaseResult& result : stack.cases) {
      if (result.waived != waived ||
          (!is_failure(result.verdict.outcome) && result.verdict.outcome != Outcome::error))
        continue;
      const std::pair key(waived, result.verdict.causes);
      auto group = std::ranges::find(groups, key, &Group::key);
      if (group == groups.end()) group = groups.insert(group, {key});
      group->cases.push_back(&result);
    }
  }
  return groups;
}

}  // namespace tunefork
