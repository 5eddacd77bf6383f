#include "gate/explore/symptom.h"

#include <re2/re2.h>

#include "records/waiver_coverage.h"

namespace tunefork {
namespace {

std::string origin_of(const Verdict& verdict) {
  std::string exception;
  std::string line;
  RE2::PartialMatch(verdict.summary, R"(raised [^:]*: (\w+))", &exception);
  RE2::PartialMatch(verdict.traceback, R"((?s).*\n  (File "[^\n]*))", &line);
  return " " + exception + " " + line;
}

}  // namespace

std::set<Symptom> symptoms_of(const Verdict& verdict) {
  std::set<Symptom> symptoms;
  for (const JudgedClaim& claim : verdict.claims) {
    for (const std::string& cause : claim.causes) {
      const bool is_open = cause == unexplained;
      symptoms.insert(
          {cause, !is_open ? "" : claim.id + (claim.outcome == Outcome::crash ? origin_of(verdict) : "")});
    }
    if (claim.outcome == Outcome::error && (verdict.outcome == Outcome::error || lacks_evidence(verdict)))
      symptoms.insert({"", claim.id});
  }
  if (symptoms.empty() && verdict.outcome == Outcome::error) symptoms.insert({"", verdict.summary});
  return symptoms;
}

}  // namespace tunefork
