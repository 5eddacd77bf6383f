// One job in one child process.
#pragma once

#include <string>

#include "base/standalone/channel.h"
#include "runners/worker/interpreter.h"

namespace tunefork {

// A file in memory, which children reach by its path and which no crash can leave behind.
class MemoryFile {
 public:
  explicit MemoryFile(const std::string& contents = "");
  std::string path() const;
  std::string contents() const;

 private:
  Descriptor descriptor_;
};

// Carries out a "run" message and answers with the trace and "done". Anything that arrives on `channel`
// meanwhile, its closing included, stops the job. No process that the job started outlives the call.
void run_in_child(const Interpreter& interpreter, const Message& order, int channel);

}  // namespace tunefork
