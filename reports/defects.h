// Failures as people ask about them: one entry for each thing that is wrong, however many cases show it.
#pragma once

#include <string>
#include <vector>

#include "records/results.h"
#include "reports/known/advice.h"

namespace tunefork {

// Points into the Results that it was made from. Its texts are printable.
struct Defect {
  std::string cause;
  std::vector<const CaseResult*> cases;  // the first shows it most plainly
  bool waived = true;                    // in all of them
  bool is_silent = false;                // some job finishes, with a wrong result
  std::string headline;                  // a sentence
  std::string affects;
  Advice advice;
};

// Those that are not waived come first, then the silent ones, then those of the most cases.
void put_in_order(std::vector<Defect>& defects);

// In that order.
std::vector<Defect> defects_of(const Results& results, const StackResult& stack);
// Among some of its cases.
std::vector<Defect> defects_among(const Results& results, const StackResult& stack,
                                  const std::vector<const CaseResult*>& cases);

// Sets its headline and what it affects from these cases, which may be those of several stacks.
// Puts the plainest of them first.
void describe(Defect& defect, const Results& results, std::vector<const CaseResult*>& cases);

// What follows the headline in every report: whom it affects, whether it is known, and what to change.
struct DefectLine {
  std::string label;
  std::string text;
};
std::vector<DefectLine> lines_of(const Defect& defect);

// One case's defects, and then its own account.
std::string whole_account_of(const Results& results, const StackResult& stack, const CaseResult& result);

// The headline, and those lines under it.
std::string plain_text(const Defect& defect, const std::string& indent = "");

}  // namespace tunefork
