// What is known of a defect beyond one run: where it was reported, which release is free of it, and what
// cures it. This annotates a verdict, and never decides one.
#pragma once

#include "records/public_defects.h"
#include "reports/known/seen.h"

namespace tunefork {

// A row of docs/findings.md, from findings.yml.
struct Finding {
  std::string case_id;
  std::vector<std::string> causes;
  std::string upstream;  // "owner/repository#number"; empty if no report is known
  bool is_only_alike = false;
  std::string workaround;
  std::string tried_as;  // the case that shows it to work
  std::string plugin;    // of tests/workarounds, if that case needs one
};

struct Knowledge {
  std::vector<SeenStack> seen;
  std::vector<KnownDefect> public_defects;
  std::vector<Finding> findings;
};

// What ships with the program.
const Knowledge& shipped_knowledge();

struct FreeRelease {
  std::string versions;  // "transformers 4.46.3, accelerate 1.1.1"
  std::string seen_in;   // "all of these cases"
};
std::string in_words(const std::vector<FreeRelease>& releases);

// Each is empty if nothing is known.
struct Advice {
  std::string link;
  bool is_only_alike = false;           // the report is of the same cause, in another kind of job
  std::vector<FreeRelease> free_of_it;  // the one to try first leads
  std::string workaround;
};

// For these cases, which fail for that cause on a stack with these versions.
Advice advice_on(const std::string& cause, const std::vector<std::string>& cases, const Versions& versions,
                 const Knowledge& knowledge = shipped_knowledge());

}  // namespace tunefork
