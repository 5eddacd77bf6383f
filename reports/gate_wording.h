// The sentences that every report of a gate shares.
#pragma once

#include "records/changes.h"

namespace tunefork {

// The gate in a sentence, which agrees with its exit status.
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

}  // namespace tunefork
