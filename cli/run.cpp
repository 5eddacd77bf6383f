#include "cli/recorder.h"

namespace tunefork {

int run_verb(const RunOptions& options) {
  const std::vector<Case> cases = cases_of(options.selection);
  const std::vector<StackRequest> requests = requests_of(options);
  Recorder recorder(options);
  for (const StackRequest& request : requests) {
    if (!Recorder::is_interrupted()) recorder.add(recorder.try_stack(request, cases));
  }
  return recorder.conclude();
}

}  // namespace tunefork
