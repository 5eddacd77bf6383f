// Runs `tunefork audit` in a folder that holds the programs of programs/ and their inputs.
#pragma once

#include "stacks/stack.h"
#include "tests/command.h"

namespace tunefork {

struct UsersFolder {
  explicit UsersFolder(const std::string& model) {
    const fs::path tests = TUNEFORK_TESTS "/audit";
    fs::copy(tests / "programs", path(), fs::copy_options::recursive);
    const Stack usual = prepare_stack(parse_stack_argument(""), false, [](const std::string&) {});
    run_program({{"env", "-C", path(), usual.python, tests / "make_inputs.py", model}});
  }

  const fs::path& path() const { return folder.path(); }

  Finished audit(const std::vector<std::string>& arguments, const Environment& environment = {}) const {
    Command command{
        {"env", "-C", path(), own_program("tunefork"), "audit", "--stack", stack, "--out", out.path()},
        environment};
    command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
    return run_program(command);
  }

  std::string stack = "default";
  ScratchFolder folder;
  ScratchFolder out;
};

}  // namespace tunefork
