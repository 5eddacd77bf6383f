// Turns options into what the verbs work with. All throw BadInput.
#pragma once

#include "cli/verbs.h"
#include "engine/engine.h"

namespace tunefork {

EngineSettings settings_of(const RunOptions& options);
// Of the whole selection, and of its shard.
std::vector<Case> all_cases_of(const Selection& selection);
std::vector<Case> cases_of(const Selection& selection);
Shards shards_of(const Selection& selection);
// The default stack, if none is named.
std::vector<StackRequest> requests_of(const RunOptions& options);

// An unset shell variable must not turn into a pass of the default stack.
void refuse_empty(const std::string& flag, const std::string& argument);

// A line of progress, on the standard error.
void tell(const std::string& activity);

}  // namespace tunefork
