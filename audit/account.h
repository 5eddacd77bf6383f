// Turns an audit's findings into results, for the same reports as any run has.
#pragma once

#include "audit/audit.h"
#include "audit/finding.h"
#include "audit/reading.h"

namespace tunefork::audit {

// The command, cut to a line.
std::string name_of(const Request& request);

// `reading` has no ranks if the program took no step.
Audited account_of(const Watched& watched, const Reading& reading, const Findings& findings,
                   const Request& request);

}  // namespace tunefork::audit
