#include "records/verdict_change.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "records/older_results.h"

namespace tunefork {
namespace {

// Twice, less what storing an error to four digits can take off.
constexpr double doubled = 1.998;

using Causes = std::vector<std::string>;

Causes causes_beyond(Causes causes, const Causes& others) {
  std::erase_if(causes, [&](const std::string& cause) { return std::ranges::count(others, cause) > 0; });
  return causes;
}

std::string last_match(const std::string& text, const RE2& pattern) {
  std::string found;
  for (std::string_view rest = text; RE2::FindAndConsume(&rest, pattern, &found);) {
  }
  return found;
}

// Without what differs from run to run: lists, paths, addresses and numbers, and the tensor of a wrong
// result.
std::string gist_of(std::string sentence, Outcome outcome) {
  static const RE2 tensors(R"(most in .* on rank|\b[a-z_]\w*(\.\w+)+)");
  static const RE2 particulars(
      R"([\[{][^\]}]*([\]}]+|$)|[^\s'"(]*/[^\s'")]*|\b0x[0-9a-f]+|-?\b\d+(\.\d+)*(e[-+]?\d+)?\b)");
  if (outcome == Outcome::fail) RE2::GlobalReplace(&sentence, tensors, "#");
  RE2::GlobalReplace(&sentence, particulars, "#");
  return sentence;
}

bool say_the_same(const JudgedClaim& one, const JudgedClaim& other) {
  std::string first = gist_of(one.summary, one.outcome);
  std::string second = gist_of(other.summary, other.outcome);
  // A long message is cut, at a place that depends on the length of its particulars.
  if (one.summary.ends_with("...") || other.summary.ends_with("...")) {
    const std::size_t shared = std::min(first.rfind(' '), second.rfind(' '));
    first = first.substr(0, shared);
    second = second.substr(0, shared);
  }
  return first == second;
}

// An older judge worded some sentences otherwise, so only these phrases can be held against each other.
bool are_wrong_alike(const JudgedClaim& one, const JudgedClaim& other) {
  static const RE2 flaw(R"((times too large|of their size|best-fit scale|not finite|wrong size| lack ))");
  const std::string first = last_match(one.summary, flaw);
  const std::string second = last_match(other.summary, flaw);
  return first.empty() || second.empty() || first == second;
}

// "model.py, in forward".
std::string place_of(const std::string& traceback) {
  static const RE2 frame(R"re(File "(?:[^"\n]*/)?([^"/\n]*", line \d+, in \S+))re");
  static const RE2 line_number(R"(", line \d+)");
  std::string place = last_match(traceback, frame);
  RE2::Replace(&place, line_number, "");
  return place;
}

// "while saving", or "in step".
std::string phase_of(const std::string& sentence) {
  static const RE2 phase(R"( (in step|while \w+))");
  std::string found;
  RE2::PartialMatch(sentence, phase, &found);
  return found;
}

// A verdict as one claim, for want of its own.
JudgedClaim as_a_whole(const Verdict& verdict) {
  if (!is_failure(verdict.outcome)) return {"", verdict.outcome};
  const Evidence& evidence = verdict.evidence;
  return {"", verdict.outcome, verdict.summary, verdict.causes.empty() ? Causes{unexplained} : verdict.causes,
          evidence.error > evidence.tolerance ? evidence.error : 0};
}

class VerdictComparison {
 public:
  VerdictComparison(const Verdict& before, const Verdict& after, bool older)
      : before_(before), after_(after), older_(older), known_(as_a_whole(before).causes) {}

  void compare(const JudgedClaim& then, const JudgedClaim& now) {
    if (now.outcome == Outcome::pass) {
      change.fixed = change.fixed || is_failure(then.outcome);
    } else if (now.outcome == Outcome::error) {
      if (then.outcome == Outcome::error) return;
      // After a crash it is the crash that is compared.
      if (after_.outcome != Outcome::fail) return leave_out(now);
      if (change.lost_claim.empty()) change.lost_claim = now.id;
    } else if (is_failure(then.outcome)) {
      compare_failures(then, now);
    } else {
      add_causes(now, now.causes);
    }
  }

  void leave_out(const JudgedClaim& now) {
    change.left_out.push_back(now.id);
    change.fails_there = change.fails_there || is_failure(now.outcome);
  }

  VerdictChange change;

 private:
  static std::string subject(const JudgedClaim& claim) {
    return claim.id.empty() ? "the case" : fmt::format("the check '{}'", claim.id);
  }

  void worsen(const std::string& how) {
    if (change.worse.empty()) change.worse = how;
  }

  void add_causes(const JudgedClaim& now, const Causes& added) {
    const Causes unknown = causes_beyond(added, known_);
    std::ranges::copy(causes_beyond(unknown, change.new_causes), std::back_inserter(change.new_causes));
    if (unknown.size() < added.size() || added.empty()) worsen(subject(now) + " has a new failure");
  }

  // Like for like: an older error is that of the first wrong step, and a claim's is the largest of all steps.
  double error_of(const JudgedClaim& now) const {
    const double first = older_ ? first_error_of(after_, now.id) : 0;
    return first > 0 ? first : now.error;
  }

  bool crash_alike(const JudgedClaim& then, const JudgedClaim& now) const {
    return say_the_same(then, now) && place_of(before_.traceback) == place_of(after_.traceback);
  }

  // The older judge named some causes on less evidence, so the same numbers may have another name now.
  bool is_renamed(const JudgedClaim& then, const JudgedClaim& now) const {
    if (!older_ || then.outcome != now.outcome) return false;
    if (now.outcome == Outcome::crash) return crash_alike(then, now);
    return then.error > 0 && std::abs(error_of(now) / then.error - 1) < 0.01 && are_wrong_alike(then, now);
  }

  void compare_failures(const JudgedClaim& then, const JudgedClaim& now) {
    const Causes added = causes_beyond(now.causes, then.causes);
    const bool lost_a_cause = !causes_beyond(then.causes, older_ ? after_.causes : now.causes).empty();
    if (!added.empty()) {
      if (!older_ || lost_a_cause || !stopped_within(then)) {
        if (!is_renamed(then, now)) add_causes(now, added);
        return;
      }
      leave_out(now);
    }
    change.fixed = change.fixed || lost_a_cause;
    compare_natures(then, now);
    compare_errors(now, then.error, error_of(now));
    if (before_.evidence.quantity == after_.evidence.quantity)
      compare_errors(now, first_error_of(before_, now.id), first_error_of(after_, now.id));
  }

  void compare_natures(const JudgedClaim& then, const JudgedClaim& now) {
    if (then.outcome != now.outcome) return worsen("it ends in another way");
    if (now.outcome != Outcome::fail && phase_of(then.summary) != phase_of(now.summary))
      return worsen("it ends in another part of the job");
    // A named cause is the nature of its failure, and a sentence tells of the first fault alone.
    const auto is_unexplained = [](const JudgedClaim& claim) {
      return std::ranges::count(claim.causes, unexplained) > 0;
    };
    if (!is_unexplained(then) || !is_unexplained(now) || now.outcome == Outcome::hang) return;
    if (now.outcome == Outcome::crash) {
      if (!crash_alike(then, now)) worsen("it raises another error, or in another place");
      return;
    }
    if (!older_ && then.causes.front() != now.causes.front()) return;
    const bool other_numbers = now.id.empty() && then.error > 0 && now.error > 0 &&
                               before_.evidence.quantity != after_.evidence.quantity;
    const bool same_judge = before_.claims.empty() == after_.claims.empty();
    if (other_numbers || !(same_judge ? say_the_same(then, now) : are_wrong_alike(then, now)))
      worsen(subject(now) + " is wrong in another way");
  }

  void compare_errors(const JudgedClaim& claim, double then, double now) {
    if (then > 0 && now >= doubled * then)
      worsen(fmt::format("the error of {} grew from {:.3g} to {:.3g}", subject(claim), then, now));
  }

  const Verdict& before_;
  const Verdict& after_;
  bool older_;
  Causes known_;
};

}  // namespace

VerdictChange change_from(const CaseResult& baseline, const Verdict& candidate, bool older) {
  const Verdict& before = baseline.verdict;
  older = older && !candidate.claims.empty();
  VerdictComparison comparison(before, candidate, older);
  if (candidate.claims.empty() || (before.claims.empty() && !older)) {
    comparison.compare(as_a_whole(before), as_a_whole(candidate));
    return comparison.change;
  }
  const std::vector<JudgedClaim> judged = older ? claims_judged_by(baseline, candidate) : before.claims;
  // A job that crashed and now ends has not been repaired by failing a claim that the crash kept from view.
  const bool only_crashed = older && is_failure(before.outcome) && before.outcome != Outcome::fail &&
                            candidate.outcome == Outcome::fail;
  for (const JudgedClaim& now : candidate.claims) {
    const auto then = std::ranges::find(judged, now.id, &JudgedClaim::id);
    if (then != judged.end()) {
      comparison.compare(*then, now);
    } else if (older && !only_crashed) {
      comparison.leave_out(now);
    } else {
      // As when a job that was refused now trains: it makes other claims.
      comparison.compare({now.id, Outcome::error}, now);
    }
  }
  if (candidate.outcome == Outcome::pass) comparison.change.fixed = is_failure(before.outcome);
  return comparison.change;
}

}  // namespace tunefork
