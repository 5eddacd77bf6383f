// A Python process on the user's stack that runs the functions of helper.py.
#pragma once

#include <nlohmann/json.hpp>

#include "base/process.h"
#include "base/standalone/channel.h"
#include "stacks/stack.h"

namespace tunefork {

class Helper {
 public:
  // `package` is installed into the cache if the stack lacks it, and its dependencies then hide the stack's.
  Helper(const Stack& stack, const Progress& progress, const std::string& package = "",
         const Environment& more = {});

  // `call` is the function's name and its arguments. Throws CannotJudge with what it raised.
  nlohmann::json call(const nlohmann::json& call);

 private:
  std::unique_ptr<Process> process_;
  Descriptor socket_;  // closed first, which ends the process
};

}  // namespace tunefork
