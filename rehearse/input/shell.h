// Reads the commands of a shell script. Nothing in it is ever executed.
#pragma once

#include <functional>
#include <set>

#include "rehearse/input/expansion.h"

namespace tunefork {

struct ShellCommand {
  Words words;  // expanded, without assignments and redirections
  int line = 0;
  std::string visible_gpus;  // CUDA_VISIBLE_DEVICES, if the script has set it by then
  std::string document;      // its here-document, as written
  Words outputs;             // the files that output is sent to; they come as a command ":" of their own
  std::map<std::string, std::string> cache_folders;  // HF_HOME and XDG_CACHE_HOME, if the script has set them
};

// The variables that a file may set if it is sourced after those commands; nothing if it may set any.
using SourcedVariables = std::function<std::optional<std::set<std::string>>(
    const std::string& file, const std::vector<ShellCommand>& earlier)>;

// Follows assignments, `bash -c`, `eval`, and conditions that compare known words. A variable that is set
// under any other condition becomes unknown. A `for` loop is read once, with its first value, and a `while`
// loop as if it did not run, unless the script has arguments. Throws BadInput, with the line, for broken
// syntax. What a sourced file may set becomes unknown, unless only the environment has it.
std::vector<ShellCommand> read_commands(std::string_view script, Variables variables = {},
                                        const SourcedVariables& sourced = {});

// What Slurm would set for a script's #SBATCH lines.
Variables slurm_variables(const std::string& script);

}  // namespace tunefork
