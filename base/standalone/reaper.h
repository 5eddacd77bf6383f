// Ends a program's children when the program itself is killed, which no destructor can.
#pragma once

#include <sys/types.h>

namespace tunefork {

// Forks the reaper, which sleeps until this process has gone. Call it once, before there are threads.
void start_reaper();

// While this lives, the process is in the reaper's care; or the process group, if `target` is negative.
// Without a reaper it does nothing.
class Ward {
 public:
  explicit Ward(pid_t target);
  ~Ward();
  Ward(const Ward&) = delete;
  Ward& operator=(const Ward&) = delete;

 private:
  pid_t target_;
};

}  // namespace tunefork
