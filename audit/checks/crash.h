// Whose fault a crash is, and what to do about it.
#pragma once

#include "audit/finding.h"
#include "audit/observation.h"

namespace tunefork::audit {

// For a process that raised, died, or could not be followed.
void judge_crash(const Observation& seen, Findings& findings);

// Whether the pattern is anywhere in the text.
bool says(const std::string& text, const char* pattern);
inline constexpr const char* too_few_gpus =
    "invalid device ordinal|Device \\d+ is not recognized|virtual GPUs, not|Invalid device id|No slot '\\d+'";

// "Rank 1", "after step 2".
std::string who(const Observation& seen);
std::string when(const Observation& seen);

// An exception may quote a row of the data.
std::string without_quoted_text(std::string message);

}  // namespace tunefork::audit
