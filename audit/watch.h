// Runs the user's command under the observer, until it has shown enough.
#pragma once

#include "audit/observation.h"
#include "audit/request.h"
#include "stacks/stack.h"

namespace tunefork::audit {

// The interpreter of a process that has loaded a model.
struct Python {
  fs::path program;
  std::vector<std::string> path;
};

// Each Python's packages, and its virtual GPUs, are looked up once.
class Pythons {
 public:
  explicit Pythons(Progress progress) : progress_(std::move(progress)) {}

  const Stack& stack_of(const fs::path& program);
  // Empty if there can be none, and `without_virtual_gpus` then says why.
  fs::path virtual_gpus_for(const fs::path& program);

  std::string without_virtual_gpus;

 private:
  Progress progress_;
  std::map<fs::path, Stack> stacks_;
};

struct Watched {
  std::vector<Observation> processes;  // that loaded a model, in the order in which they did
  std::optional<Python> python;        // of the last of them
  std::optional<int> status;           // of the command, if it ended by itself
  bool timed_out = false;
  bool stalled = false;   // it had recorded nothing for a while by then
  std::string unwatched;  // the command line of a process that loaded torch without the observer
  std::string output;
};

// `regrouping` is null, or what regrouping_for gave. `on_model` is called as soon as a model is being loaded.
// No process is left when this returns. Throws CannotJudge if the command cannot be confined, and on Ctrl-C.
Watched watch(const Request& request, const fs::path& folder, const nlohmann::json& regrouping,
              Pythons& pythons, const std::function<void(const Python&)>& on_model);

}  // namespace tunefork::audit
