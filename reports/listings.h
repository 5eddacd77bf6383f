// What every report lists beside a stack's failures: the cases that did not run, and the waivers that are no
// longer needed.
#pragma once

#include <string>
#include <vector>

#include "records/results.h"

namespace tunefork {

struct ListedCases {
  std::string sentence;
  std::vector<std::string> ids;
};

struct Listing {
  std::string title;
  std::vector<ListedCases> entries;  // empty if there is nothing to say
  std::string advice;
  std::size_t shown = 3;  // ids of each entry
};

// By reason, the commonest first, each with what would make the cases run.
Listing not_run(const std::vector<CaseResult>& cases);
Listing no_longer_needed(const StackResult& stack);
// Those of the two that have entries.
std::vector<Listing> listings_of(const StackResult& stack);

// Its title, and under that each entry with its ids.
std::string plain_text(const Listing& listing);

std::size_t count_not_run(const StackResult& stack);

// "a, b, c and 12 more".
std::string a_few_of(std::vector<std::string> ids, std::size_t shown = 3);
}  // namespace tunefork
