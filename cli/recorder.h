// Runs stacks for a verb, shows the progress, and keeps the reports in --out up to date.
#pragma once

#include <atomic>

#include "cli/options.h"
#include "gate/trial.h"
#include "suites/campaign.h"

namespace tunefork {

class Recorder {
 public:
  // Replaces the folder's reports with incomplete ones, and catches Ctrl-C from here on.
  explicit Recorder(const RunOptions& options);

  static const std::atomic<bool>& is_interrupted();

  // Shows that the case has ended, after `count`, and writes its log.
  void record(RanCase& ran, const std::string& count);
  // Writes the logs, and leaves the result to be added.
  StackResult try_stack(const StackRequest& request, const std::vector<Case>& cases, const Discovery& discover = {});
  // Holds the stack to --require.
  StackResult& add(StackResult stack);
  // Both of those, for a search.
  Trial trial_of(const std::vector<Case>& cases);

  // Writes the last reports.
  void finish(bool complete = true);
  // Also prints them. Returns the exit status.
  int conclude(bool complete = true);

  const BenchSettings settings;
  const fs::path plugin;
  const fs::path out;
  Results results;

 private:
  std::vector<std::string> required_;
};

}  // namespace tunefork
