// Waivers: known defects that a team has chosen to accept.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "records/results.h"

namespace tunefork {

// `*` stays inside one segment of the id and `**` crosses segments.
bool glob_matches(std::string_view glob, std::string_view id);

// Marks a failure as waived if the waivers that match its id cover all of its causes. The outcome stays.
void apply_waivers(const std::vector<Waiver>& waivers, CaseResult& result);

}  // namespace tunefork
