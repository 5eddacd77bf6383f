// A kit and its traces, made and judged as a user does it.
#pragma once

#include <fmt/format.h>

#include "tests/command.h"

namespace tunefork {

inline std::vector<std::string> with_cases(std::vector<std::string> options,
                                           const std::vector<std::string>& ids) {
  for (const std::string& id : ids) options.insert(options.end(), {"--case", id});
  return options;
}

inline const CaseResult& result_of(const StackResult& stack, const std::string& id) {
  const auto found = std::ranges::find(stack.cases, id, &CaseResult::id);
  if (found == stack.cases.end()) throw std::runtime_error("no result for " + id + ". " + stack.problem);
  return *found;
}

struct PackedKit {
  Finished pack(const std::vector<std::string>& ids, std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"pack", "--out", kit});
    return tunefork_command(with_cases(options, ids));
  }

  // With no variable but those given.
  Command recorder(const fs::path& python, const std::vector<std::string>& options = {},
                   const Environment& environment = {}) const {
    Command command{{"env", "-i"}};
    for (const auto& [name, value] : environment)
      command.arguments.push_back(fmt::format("{}={}", name, value));
    command.arguments.insert(command.arguments.end(), {python, kit / "record.py", "--out", traces});
    command.arguments.insert(command.arguments.end(), options.begin(), options.end());
    return command;
  }

  Finished judge(std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"judge", kit, traces, "--out", folder.path() / "report"});
    return tunefork_command(options);
  }

  StackResult judged() const { return read_results(folder.path() / "report").stacks.at(0); }

  ScratchFolder folder;
  fs::path kit = folder.path() / "the kit";
  fs::path traces = folder.path() / "the traces";
};

}  // namespace tunefork
