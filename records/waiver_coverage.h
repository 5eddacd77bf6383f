// What waivers can cover, and which of them a run no longer needs.
#pragma once

#include <string>
#include <vector>

#include "records/results.h"

namespace tunefork {

// The first waiver that names both the case and the cause. Null if there is none.
const Waiver* waiver_for(const std::vector<Waiver>& waivers, const std::string& id, const std::string& cause);

// Whether the job ran to its end and a claim still could not be judged. Another defect may hide there.
bool lacks_evidence(const Verdict& verdict);

// Whether it is a failure that is wholly understood: every cause is named, and no evidence is missing.
bool is_waivable(const Verdict& verdict);

// Whether the job ran to its end, every check was judged, and whatever failed has a name.
bool is_wholly_judged(const Verdict& verdict);

// Whether the case is known not to fail for any cause beyond those that it names.
bool rules_out_other_causes(const CaseResult& result);

inline bool is_glob(const std::string& entry) { return entry.find('*') != std::string::npos; }

// The parts of the stack's waivers whose cases ran and do not fail for those causes. A glob is judged by its
// cases in this run, and may match others.
std::vector<Waiver> unneeded_waivers(const StackResult& stack);

}  // namespace tunefork
