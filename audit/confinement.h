// A command that runs so that it harms nothing. confine/ has the means.
#pragma once

#include "base/places.h"
#include "base/process.h"

namespace tunefork::audit {

class Confined {
 public:
  // Its writes go to a scratch layer, but for those into `writable` and into the caches of downloads.
  // Unconfined, only its processes are held. All of them end with this object.
  Confined(Command command, const fs::path& writable, bool unconfined);

  // Its exit status, if it has ended within that time. Throws CannotJudge if it could not be confined.
  std::optional<int> wait(std::chrono::milliseconds patience);
  // Whether the command itself has succeeded, and only what it started still runs.
  bool is_in_background() const;
  std::string output() const { return process_.output(); }

 private:
  ScratchFolder scratch_;
  Process process_;
};

}  // namespace tunefork::audit
