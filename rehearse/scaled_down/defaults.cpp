#include "rehearse/scaled_down/defaults.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/places.h"
#include "base/process.h"
#include "stacks/provision.h"

namespace tunefork {
namespace {

Finished ask_for_defaults(const Stack& stack, const std::vector<std::string>& arguments) {
  Command command{{stack.python, "-B", resource("rehearse/scaled_down/defaults.py")},
                  stack.provisioned ? without_user_packages() : Environment{}};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  command.environment["CUDA_VISIBLE_DEVICES"] = "";
  // Or a wheel that is imported before conda's torch would load the system's older libstdc++.
  const std::string paths = variable("LD_LIBRARY_PATH");
  command.environment["LD_LIBRARY_PATH"] =
      paths + (paths.empty() ? "" : ":") + (stack.base_prefix / "lib").string();
  return run_program(command);
}

}  // namespace

void compare_names(const std::vector<std::string>& known, Launch& launch) {
  const bool is_trls = RE2::PartialMatch(launch.program, R"(^trl sft$|\btrl[./]scripts[./]sft(\.py)?$)");
  if (!is_trls && front_end_of(launch) != FrontEnd::none) return;
  std::map<std::string, std::string> by_meaning;
  for (const std::string& name : known) by_meaning.try_emplace(canonical_name(name), name);
  if (by_meaning.contains("warmup_steps")) by_meaning.try_emplace("warmup_ratio", "warmup_steps");
  for (const std::string& name : launch.settings.program_names()) {
    if (std::ranges::count(known, name) > 0) continue;
    const auto other = by_meaning.find(canonical_name(name));
    if (is_trls) {
      launch.settings.reject_name(name,
                                  fmt::format("the stack's TRL has no setting of this name{}",
                                              other == by_meaning.end() ? "" : "; use " + other->second));
    } else if (other != by_meaning.end()) {
      launch.settings.comment_on_name(
          name,
          fmt::format("the stack has {} in its place, so your program must define this name", other->second));
    }
  }
}

void take_stack_defaults(const Stack& stack, Launch& launch) {
  const std::string program = front_end_of(launch) == FrontEnd::trl ? "TRL" : "Trainer";
  std::vector<std::string> asked{program};
  if (launch.settings.has_any_under("deepspeed."))
    asked.push_back(launch.settings.peek("deepspeed.scheduler.type").value_or(""));
  const Finished answer = ask_for_defaults(stack, asked);
  std::string line;
  std::string names;
  if (answer.status != 0 || !RE2::PartialMatch(answer.output, "(?m)^defaults:(.*)$", &line) ||
      !RE2::PartialMatch(answer.output, "(?m)^names:(.*)$", &names)) {
    return launch.settings.remark(program + "'s defaults", Standing::blocking,
                                  "the stack does not give them: " + last_lines(answer.output, 1));
  }
  compare_names(nlohmann::json::parse(names).get<std::vector<std::string>>(), launch);
  const Defaults listed = listed_defaults("Trainer");
  const auto libraries =
      nlohmann::ordered_json::parse(line);  // a later one's defaults replace an earlier one's
  for (const auto& [library, values] : libraries.items()) {
    for (const auto& [spelled, value] : values.items()) {
      const std::string name = canonical_name(spelled);
      const bool wanted = listed.contains(name) || library == "DeepSpeed" ||
                          RE2::FullMatch(name, "lora_(r|alpha)|max_length|dtype");
      // LLaMA-Factory derives its alpha from the rank.
      if (!wanted || (library == "peft" && front_end_of(launch) == FrontEnd::llama_factory)) continue;
      Default& known = launch.settings.defaults[name];
      const bool of_a_front_end = RE2::PartialMatch(known.source, "^(axolotl|LLaMA)");
      if (of_a_front_end) continue;
      known = {value.is_string() ? value.get<std::string>() : value.dump(), library + "'s default"};
    }
  }
}

}  // namespace tunefork
