#include "gate/trial.h"

namespace tunefork {

std::string unjudged(const StackResult& result) {
  if (result.state == StackState::not_installed) return "it does not install";
  if (result.state == StackState::not_imported) return "it does not import";
  if (!result.problem.empty()) return result.problem.substr(0, result.problem.find('\n'));
  for (const CaseResult& entry : result.cases) {
    if (entry.verdict.outcome == Outcome::error) return entry.id + " could not be judged";
  }
  return result.cases.empty() ? "no case ran" : "";
}

}  // namespace tunefork
