// Reads the commands of a shell script. Nothing in it is ever executed.
#pragma once

#include "rehearse/input/expansion.h"

namespace tunefork {

struct ShellCommand {
  Words words;  // expanded, without assignments and redirections
  int line = 0;
  std::string visible_gpus;  // CUDA_VISIBLE_DEVICES, if the script has set it by then
};

// Follows assignments, `bash -c`, `eval`, and conditions that compare known words. A variable that is set
// under any other condition becomes unknown. A `for` loop is read once, with its first value, and a `while`
// loop as if it did not run, unless the script has arguments. Throws BadInput, with the line, for broken
// syntax.
std::vector<ShellCommand> read_commands(std::string_view script, Variables variables = {});

// What Slurm would set for a script's #SBATCH lines.
Variables slurm_variables(const std::string& script);

}  // namespace tunefork
