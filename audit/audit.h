// Judges a user's own program: runs it on a tiny model, watches its first steps, and stops it.
#pragma once

#include "audit/request.h"
#include "records/results.h"

namespace tunefork::audit {

struct Audited {
  StackResult stack;  // one case for each requirement that the program gave occasion for
  std::map<std::string, std::string> requirements;  // their titles
  // These two hold the user's text, and so are not in `stack`.
  std::string row;  // with its trained tokens marked
  std::string output;
};

// Whatever keeps it from judging is in the result.
Audited audit_program(const Request& request);

}  // namespace tunefork::audit
