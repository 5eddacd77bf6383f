// Runs stacks for a verb, shows the progress, and keeps the reports in --out up to date.
#pragma once

#include "base/growing_file.h"
#include "base/interruption.h"
#include "cli/options.h"
#include "cli/report_lock.h"
#include "cli/waivers.h"
#include "engine/run.h"
#include "gate/trial.h"

namespace tunefork {

class Recorder {
 public:
  // Locks the folder, replaces its reports with incomplete ones, and catches Ctrl-C from here on. The cases
  // that `read_earlier` finds in the locked folder stay in them, and are not run again on a stack of the same
  // setup.
  explicit Recorder(const RunOptions& options, const std::function<Results()>& read_earlier = {});

  // Puts the stack at the end of results.json, where its cases then follow one by one.
  void begin(StackResult& stack);
  // Shows that the case has ended, after `count`, and stores it and its log.
  void record(RanCase& ran, const std::string& count);
  // Reads those cases back. Throws CannotJudge if any could not be stored.
  std::vector<CaseResult> recorded() const;
  // Begins the stack and records every case. Leaves the result to be added.
  StackResult try_stack(const StackRequest& request, const std::vector<Case>& cases,
                        const Discovery& discover = {});
  // Holds the stack to --require.
  StackResult& add(StackResult stack);
  // Tries a stack and adds it, for a search.
  Trial trial_of(const std::vector<Case>& cases);

  // Writes the last reports. Throws CannotJudge if it cannot.
  void finish(bool complete = true);
  // Also prints them, even if they cannot be written, and does what --write-waivers asks. Returns the exit
  // status.
  int conclude(bool complete = true);

  const EngineSettings settings;
  const fs::path plugin;
  const fs::path out;
  Results results;

 private:
  void take_up_earlier(StackResult& stack);
  Results so_far() const;
  // A run goes on when the disk is full, and says so once.
  void try_to_store(const std::function<void()>& write);

  std::vector<std::string> required_;
  Shards shards_;
  WaiverOutput waiver_output_;
  ReportLock lock_;                   // after all that can refuse the options, since it makes the folder
  std::vector<StackResult> earlier_;  // that no stack of this run has taken up yet
  std::optional<GrowingFile> growing_;
  std::size_t stored_ = 0;      // cases of the stack that is running
  StackResult current_;         // without its cases
  std::set<std::string> told_;  // of its causes
  bool warned_ = false;
};

}  // namespace tunefork
