// What an audit requires of a program, and how each requirement came out.
#pragma once

#include <map>
#include <optional>

#include "judge/causes/causes.h"
#include "records/verdict.h"

namespace tunefork::audit {

// With dashes, each name is the second segment of an id.
enum class Requirement {
  finishes,
  strategy,
  copies,
  forward,
  targets,
  labels,
  gradients,
  objective,
  loss_weights,
  clipping,
  updates,
  schedule,
  ranks_agree,
  rows,
  saved,
};

const char* title_of(Requirement requirement);

struct Fault {
  Cause cause = Cause::unexplained;
  std::string summary;  // what happened
  std::string fix;      // what to do
  std::vector<std::string>
      roles;  // of the program's lines that are to blame; the first that is known is named
};

// A requirement that is in `judged` and has no fault holds.
class Findings {
 public:
  void holds(Requirement requirement) { judged[requirement]; }
  bool has_failed(Requirement requirement) const {
    return judged.contains(requirement) && is_failure(judged.at(requirement).outcome);
  }
  // Only the first fault with each cause is kept.
  void fails(Requirement requirement, Fault fault, Outcome how = Outcome::fail);
  // A failure stands, even if more of its requirement cannot be judged.
  void cannot_judge(Requirement requirement, const std::string& why);
  // What the user should know of a run that may well pass.
  void remark(const std::string& sentence);
  void leaves_out(const std::string& what, const std::string& why) { left_out.emplace(what, why); }
  // Keeps the largest of each requirement.
  void measured(Requirement requirement, Evidence evidence);

  struct Judged {
    Outcome outcome = Outcome::pass;
    std::vector<Fault> faults;
    std::string why_not;
    std::string traceback;
    Evidence evidence;
  };
  std::map<Requirement, Judged> judged;
  std::vector<std::string> remarks;
  std::map<std::string, std::string> left_out;
};

}  // namespace tunefork::audit
