#include <re2/re2.h>

#include "rehearse/input/shell.h"

namespace tunefork {

Variables slurm_variables(const std::string& script) {
  const auto directive = [&](const std::string& option) {
    int count = 0;
    RE2::PartialMatch(script, R"((?m)^#SBATCH\s(?:[^#\n]*\s)?)" + option + R"((\d{1,4})\b)", &count);
    return count;
  };
  Variables variables;
  if (!RE2::PartialMatch(script, "(?m)^#SBATCH")) return variables;
  const auto set = [&](std::initializer_list<const char*> names, int count) {
    for (const char* name : names) {
      if (count > 0) variables[name] = {std::to_string(count)};
    }
  };
  const int nodes = std::max(1, directive(R"((?:--nodes[= ]+|-N\s*))"));
  const int gpus = directive(R"((?:--gres[= ]+gpu:|--gpus-per-node[= ]+)(?:[A-Za-z][\w.-]*:)?)");
  const int tasks = directive("--ntasks-per-node[= ]+");
  set({"SLURM_NNODES", "SLURM_JOB_NUM_NODES"}, nodes);
  set({"SLURM_GPUS_ON_NODE", "SLURM_GPUS_PER_NODE"}, gpus);
  set({"SLURM_NTASKS_PER_NODE"}, tasks);
  set({"SLURM_NTASKS"}, std::max(nodes * tasks, directive(R"((?:--ntasks[= ]+|-n\s*))")));
  return variables;
}

}  // namespace tunefork
