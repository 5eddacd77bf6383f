// Results as people and CI servers read them. Text from a stack or a user stays text in every format.
#pragma once

#include <string>

#include "base/files.h"
#include "records/results.h"

namespace tunefork {

std::string to_terminal(const Results& results);
std::string to_markdown(const Results& results);
std::string to_junit(const Results& results);
std::string to_html(const Results& results);
// The last stack, as an endpoint for shields.io.
std::string to_badge(const Results& results);

// Writes results.json and its views, redacted for publishing. Throws CannotJudge if it cannot.
void write_reports(const Results& results, const fs::path& folder);

// All the stacks of all the results. Parts of one stack's run become one stack; runs that share a case stay
// apart.
Results merge(const std::vector<Results>& parts);

}  // namespace tunefork
