// The sentences that every report of a gate shares.
#pragma once

#include "records/changes.h"
#include "reports/defects.h"
#include "reports/listings.h"

namespace tunefork {

// Empty unless the two sides have the same packages. Every report says this first.
std::string likeness_of(const Changes& changes);

// That, and then the gate in a sentence, which agrees with its exit status.
std::string conclusion_of(const Changes& changes);

// "pass → fail (not-divided)".
std::string words_of(const CaseChange& pair);
// "transformers 4.46.3 → 4.47.0".
std::string words_of(const PackageChange& package);

struct Section {
  std::string title;
  std::vector<CaseChange> cases;
};
// The kinds of change that occur, regressions first.
std::vector<Section> sections_of(const Changes& changes);

// Whether the candidate's verdict is news, which a report tells in full.
bool is_told(const CaseChange& pair);

// The claims that only one side judged, with their cases.
Listing checks_not_compared(const Changes& changes);
// That and the candidate's own listings, if they have entries.
std::vector<Listing> listings_of(const Changes& changes, const StackResult& candidate);

// What to do about the change, which agrees with the gate's exit status.
std::string decision_of(const Changes& changes);

// "Pins that moved: transformers 4.45.2 → 4.46.2, and 3 other packages."
std::string moved_pins(const Changes& changes);

// Why the candidate's regressions fail, leaving out the causes that each case had before.
std::vector<Defect> new_defects(const Results& results, const Changes& changes);

}  // namespace tunefork
