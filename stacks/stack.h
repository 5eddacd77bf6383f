// A Stack: one Python environment that is ready to be tested.
#pragma once

#include <map>
#include <string>

#include "base/cache.h"
#include "stacks/request.h"

namespace tunefork {

struct Stack {
  fs::path python;
  fs::path library;  // its libpython; empty if it has none
  fs::path base_prefix;
  fs::path torch;  // the package's folder; empty if it is absent
  bool cuda_build = false;
  bool provisioned = false;  // tunefork made it, and so may write into it
  std::map<std::string, std::string> packages;
  std::map<std::string, fs::path> folders;     // of the libraries under test
  std::map<std::string, std::string> sources;  // as in StackResult
  std::map<std::string, std::string> origins;  // for each of those, a pin that installs it again
  std::vector<std::string> notes;              // what was read, and how it differs from that
};

// Finds or makes the environment; `for_gpus` picks the CUDA build of torch. Imports none of its libraries.
// Throws CannotJudge if it does not install, and BadInput if what was given is no Python or no valid file.
Stack prepare_stack(const StackRequest& request, bool for_gpus, const Progress& progress);

// Changes with any package's version, and with any Python file of the libraries under test.
std::string fingerprint(const Stack& stack);

}  // namespace tunefork
