// The sentences that every report shares, so that all say the same.
#pragma once

#include <string>
#include <vector>

#include "records/results.h"

namespace tunefork {

// "PASS", "FAIL", "CRASH", ...
std::string label_of(const CaseResult& result);

// The summary, then the causes, notes, workaround, waiver and the command that runs the case again.
std::vector<std::string> account_of(const Results& results, const StackResult& stack,
                                    const CaseResult& result);

// "torch 2.5.1, transformers 4.46.2, ...": the libraries under test, without their dependencies.
std::string versions_of(const StackResult& stack);

// "21 passed, 3 failed (2 waived), 1 unsupported".
std::string tally_of(const StackResult& stack);

// What must be read before any case: a broken fabric, a stack that could not be tested, an injected fault.
std::vector<std::string> warnings_of(const StackResult& stack);

// What the cases ran on, and what that leaves untested.
std::string devices_of(const StackResult& stack);

// The whole run in a sentence, which agrees with its exit status.
std::string conclusion_of(const Results& results);

// The failures and errors of a stack, under the words of their causes. Unwaived ones come first.
struct Group {
  std::string title;
  std::vector<const CaseResult*> cases;
};
std::vector<Group> groups_of(const Results& results, const StackResult& stack);

// The text without control characters and invalid UTF-8, either of which can break a terminal or a parser.
std::string printable(const std::string& text);

}  // namespace tunefork
