// The sentences that every report shares, so that all say the same.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "records/results.h"
#include "reports/safe_text.h"

namespace tunefork {

// The libraries under test, and Python and Triton.
inline constexpr std::array shown_packages{
    "python",       "torch", "transformers", "accelerate",        "peft",       "deepspeed",
    "bitsandbytes", "trl",   "liger-kernel", "cut-cross-entropy", "flash-attn", "triton"};

// A cause in plain words, with its id.
std::string words_of(const Results& results, const std::string& cause);

// The options, each after a space, that choose this stack and seed again.
std::string options_of(const Results& results, const StackResult& stack);

// What shows the failure again.
std::string command_for(const Results& results, const StackResult& stack, const CaseResult& result);

// "PASS", "FAIL", "CRASH", ...
std::string label_of(const CaseResult& result);

// The claims that failed, that could not be judged and that held, a line for each kind. None for a pass.
std::vector<std::string> checks_of(const Verdict& verdict);

// The summary, then the causes, notes, checks, workaround, waiver and the command that reproduces it.
std::vector<std::string> account_of(const Results& results, const StackResult& stack,
                                    const CaseResult& result, bool with_checks = true);

// "torch 2.5.1, transformers 4.46.2, ...": the libraries under test, without their dependencies.
std::string versions_of(const StackResult& stack);

// A rehearsal's settings by what became of them, a line for each reason. Those that it assumed come last.
struct SettingGroup {
  std::string title;
  std::vector<std::string> lines;
};
std::vector<SettingGroup> settings_of(const Rehearsal& rehearsal);

// "21 passed, 3 failed (2 waived), 1 unsupported".
std::string tally_of(const StackResult& stack);

// What must be read before any case: a broken fabric, a stack that could not be tested, an injected fault.
std::vector<std::string> warnings_of(const StackResult& stack);

// What the cases ran on, and what that leaves untested.
std::string devices_of(const StackResult& stack);

// The whole run in a sentence, which agrees with its exit status.
std::string conclusion_of(const Results& results);

// The failures and errors of a stack, grouped by their causes. Unwaived ones come first.
struct Group {
  std::pair<bool, std::vector<std::string>> key;  // whether they are waived, and their causes
  std::vector<const CaseResult*> cases;
};
std::vector<Group> groups_of(const StackResult& stack);

}  // namespace tunefork
