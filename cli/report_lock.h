// Keeps a second tunefork from writing reports into the same folder.
#pragma once

#include "base/files.h"

namespace tunefork {

// The lock is this process's alone: no child inherits it, and it ends with the process, however that ends.
class ReportLock {
 public:
  // Makes the folder. Throws BadInput if another process has it.
  explicit ReportLock(const fs::path& folder);
  ~ReportLock();
  ReportLock(const ReportLock&) = delete;
  ReportLock& operator=(const ReportLock&) = delete;

 private:
  fs::path file_;
  int descriptor_ = -1;
};

}  // namespace tunefork
