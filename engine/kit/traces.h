// Reads the folder that record.py wrote. Its files hold JSON and numbers, and nothing in them is executed.
#pragma once

#include <map>
#include <optional>

#include "engine/devices.h"
#include "records/results.h"
#include "records/trace.h"

namespace tunefork {

struct RecordedJob {
  Trace trace;
  double seconds = 0;
};

struct RecordedCase {
  std::size_t place = 0;  // among the kit's for this case
  Sharing sharing = Sharing::none;
  std::map<std::string, RecordedJob> jobs;  // by role
};

// The stack and the machine that a recording was made on.
struct RecordedMachine {
  std::map<std::string, std::string> packages;
  std::map<std::string, std::string> sources;
  std::string plugin;
  Site site;
  std::string topology;
  std::string gpu_fault;  // why GPUs that are there cannot be used
};

// Every member throws CannotJudge, naming the file, if what it reads is missing, is not as it was written, or
// belongs to another kit or recording.
class Traces {
 public:
  Traces(fs::path folder, std::string kit_id);

  const std::string& id() const { return id_; }
  const RecordedMachine& machine() const { return machine_; }

  bool has_greeting(Devices devices) const;
  // As Runner::greeting, and so throws DoesNotImport too.
  std::string greeting(Devices devices) const;

  // By the names "first", "nccl", "gloo" and "again", those that were made.
  std::map<std::string, RecordedJob> gpu_checks() const;

  bool has_group(const std::string& name) const;
  // By id.
  std::map<std::string, RecordedCase> group(const std::string& name) const;

 private:
  fs::path folder_;
  std::string kit_id_;
  std::string id_;
  RecordedMachine machine_;
};

}  // namespace tunefork
