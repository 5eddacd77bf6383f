#include "judge/findings.h"

#include <fmt/format.h>

#include <algorithm>

namespace tunefork {

void Findings::fault(const std::string& sentence, const std::vector<std::string>& causes) {
  if (clean()) {
    verdict_.summary = sentence;
  } else {
    note(sentence);
  }
  for (const std::string& cause : causes.empty() ? std::vector<std::string>{unexplained} : causes) {
    if (std::ranges::count(verdict_.causes, cause) == 0) verdict_.causes.push_back(cause);
  }
}

void Findings::note(const std::string& sentence) { verdict_.notes.push_back(sentence); }

void Findings::weigh(const Comparison& comparison, const std::string& quantity, int step, int rank) {
  count(comparison.tensors);
  if (comparison.excess <= excess_) return;
  excess_ = comparison.excess;
  // JSON has no infinity.
  verdict_.evidence = {verdict_.evidence.comparisons,     quantity,        comparison.tensor, step, rank,
                       std::min(1e300, comparison.error), comparison.limit};
}

Verdict Findings::verdict(const std::string& passed) const {
  Verdict verdict = verdict_;
  if (!clean()) {
    verdict.outcome = Outcome::fail;
  } else if (verdict.evidence.comparisons == 0) {
    verdict.summary = "Nothing was compared.";
  } else {
    verdict.outcome = Outcome::pass;
    verdict.summary = passed;
  }
  return verdict;
}

std::string mismatch(const std::string& subject, const Comparison& comparison, int step, int rank) {
  const std::string when = step > 0 ? fmt::format(" from step {}", step) : "";
  if (comparison.flaw == Flaw::absent)
    return fmt::format("{} lack {}{} on rank {}.", subject, comparison.tensor, when, rank);
  if (comparison.flaw == Flaw::wrong_size)
    return fmt::format("{} hold {} at the wrong size{} on rank {}.", subject, comparison.tensor, when, rank);
  if (comparison.flaw == Flaw::not_finite)
    return fmt::format("{} are not finite{}, in {} on rank {}.", subject, when, comparison.tensor, rank);
  const std::string figures = fmt::format("error {:.2g}, limit {:.2g}", comparison.error, comparison.limit);
  if (comparison.flaw == Flaw::scale) {
    const std::string size = comparison.scale > 1 ? fmt::format("{:.3f} times too large", comparison.scale)
                                                  : fmt::format("{:.3f} of their size", comparison.scale);
    return fmt::format("{} are {}{} ({}).", subject, size, when, figures);
  }
  return fmt::format("{} differ{}, most in {} on rank {} ({}, best-fit scale {:.3f}).", subject, when,
                     comparison.tensor, rank, figures, comparison.scale);
}

std::string counted(std::int64_t count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace tunefork
