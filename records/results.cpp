#include "records/results.h"

#include <algorithm>

#include "base/enums.h"
#include "records/changes.h"

namespace tunefork {

std::string name(Outcome outcome) { return dashed(outcome); }

std::string name(Standing standing) { return dashed(standing); }

std::string name(StackState state) { return dashed(state); }

Standing standing_named(const std::string& text) {
  return value_named<Standing>(text, "a setting's standing");
}

int exit_status(const Results& results) {
  if (results.gate) return gate_status(changes_of(results));
  bool judged = results.complete && !results.stacks.empty();
  for (const StackResult& stack : results.stacks) {
    if (stack.state == StackState::not_imported) return 1;
    bool any_ran = false;
    for (const CaseResult& result : stack.cases) {
      const Outcome outcome = result.verdict.outcome;
      if (is_failure(outcome) && !result.waived) return 1;
      judged = judged && outcome != Outcome::error;
      any_ran = any_ran || has_run(outcome);
    }
    judged = judged && any_ran && stack.problem.empty();
  }
  return judged ? 0 : 125;
}

}  // namespace tunefork
