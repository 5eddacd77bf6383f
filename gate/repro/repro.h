// A case as one Python file that needs nothing but the stack: what a maintainer asks for in a bug report.
#pragma once

#include "base/process.h"
#include "records/results.h"
#include "stacks/stack.h"
#include "suites/case.h"

namespace tunefork {

// What the file says of where it came from.
struct Sighting {
  std::string versions;
  std::vector<std::string> lines;  // the verdict, in words
  bool has_wrong_rows = false;     // the steps trained on other rows than they should
};

// For a case whose seed and devices are set. Virtual GPUs become real ones. The script exits 1 if it sees a
// defect, and otherwise 0.
std::string reproducer(const Case& entry, const Sighting& sighting, const std::string& file_name);

// The command that runs that file.
std::string launch_line(const Job& job, const std::string& file_name);

// Runs the file on the stack, on virtual GPUs if the job was.
Finished run_reproducer(const Job& job, const Stack& stack, const fs::path& file);

// How the file's run differs from the case's verdict; empty if it agrees.
std::string disagreement(const Verdict& verdict, const Finished& ran);

}  // namespace tunefork
