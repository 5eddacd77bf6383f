#include "judge/findings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace tunefork {
namespace {

// As many digits as a plot can show.
double shortened(double value) {
  return std::strtod(fmt::format("{:.4g}", std::min(value, 1e300)).c_str(), nullptr);
}

std::vector<PlottedTensor> worst_of(std::vector<PlottedTensor> tensors) {
  std::ranges::stable_sort(tensors, std::greater(), [](const PlottedTensor& tensor) {
    return tensor.error == 0 ? 0 : tensor.error / tensor.tolerance;
  });
  tensors.resize(std::min(tensors.size(), Plots::most_tensors));
  for (PlottedTensor& tensor : tensors) {
    tensor.error = shortened(tensor.error);
    tensor.tolerance = shortened(tensor.tolerance);
  }
  return tensors;
}

// JSON has no infinity.
double storable(double error) { return std::isfinite(error) ? error : 1e300; }

void add_once(std::vector<std::string>& all, const std::string& text) {
  if (std::ranges::count(all, text) == 0) all.push_back(text);
}

}  // namespace

Findings::Findings(const std::vector<Claim>& claims) {
  for (const Claim claim : claims)
    claims_[claim] = {{name(claim), Outcome::error, fmt::format("Nothing judged {}.", subject_of(claim))}};
}

void Findings::judge(Claim claim, const std::function<void()>& check) {
  if (!claims_.contains(claim)) return;
  current_ = claim;
  if (Standing& standing = claims_.at(claim); !std::exchange(standing.tried, true))
    standing.judged = {name(claim), Outcome::pass};
  const std::int64_t before = verdict_.evidence.comparisons;
  try {
    check();
    if (verdict_.evidence.comparisons == before) lacks_evidence("there was nothing to compare");
  } catch (const std::exception& error) {
    const std::string reason = error.what();
    lacks_evidence(reason.substr(0, reason.find('\n')));
  }
}

void Findings::lacks_evidence(const std::string& reason) {
  JudgedClaim& judged = claims_.at(current_).judged;
  if (judged.outcome != Outcome::pass) return;
  judged.outcome = Outcome::error;
  judged.summary = fmt::format("Cannot judge {}: {}.", subject_of(current_), reason);
}

void Findings::fail(Outcome outcome, const std::string& sentence, const Causes& causes) {
  Standing& standing = claims_.at(current_);
  JudgedClaim& judged = standing.judged;
  const std::size_t known = judged.causes.size();
  for (const Cause cause : causes.empty() ? Causes{Cause::unexplained} : causes)
    add_once(judged.causes, name(cause));
  if (known == 0) {
    judged.outcome = outcome;
    judged.summary = sentence;
  } else if (judged.causes.size() > known) {  // or every step and rank would say the same again
    standing.further.push_back(sentence);
  }
}

void Findings::fault(const std::string& sentence, const Causes& causes) {
  fail(Outcome::fail, sentence, causes);
}

void Findings::explained(const std::string& sentence, const Causes& causes) {
  if (current_ != Claim::uninterrupted_run) return fault(sentence, causes);
  note(fmt::format("Both runs are wrong in a known way that other cases report ({}): {}",
                   fmt::join(names(causes), ", "), sentence));
}

void Findings::ended(Outcome outcome, const std::string& sentence, Cause cause,
                     const std::string& traceback) {
  fail(outcome, sentence, {cause});
  if (verdict_.traceback.empty()) verdict_.traceback = traceback;
}

void Findings::note(const std::string& sentence) { add_once(verdict_.notes, sentence); }

void Findings::weigh(const Comparison& comparison, const std::string& quantity, int step, int rank) {
  count(comparison.tensors);
  if (!comparison.agrees()) measure(comparison.overall);
  if (comparison.excess <= excess_) return;
  excess_ = comparison.excess;
  verdict_.evidence = {
      verdict_.evidence.comparisons, quantity, comparison.tensor, step, rank, storable(comparison.error),
      comparison.tolerance};
  verdict_.plots.tensors = worst_of(comparison.each);
}

void Findings::measure(double error) {
  double& largest = claims_.at(current_).judged.error;
  largest = std::max(largest, shortened(storable(error)));
}

void Findings::plot_loss(int step, std::optional<double> logged, double expected) {
  PlottedStep* plotted = plotted_step(step);
  if (plotted == nullptr) return;
  if (logged && std::isfinite(*logged)) plotted->logged_loss = shortened(*logged);
  if (std::isfinite(expected)) plotted->expected_loss = shortened(expected);
}

void Findings::plot_rows(int step, std::optional<int> rows, std::optional<int> expected) {
  PlottedStep* plotted = plotted_step(step);
  if (plotted == nullptr) return;
  plotted->rows = rows;
  plotted->expected_rows = expected;
}

PlottedStep* Findings::plotted_step(std::size_t step) {
  std::vector<PlottedStep>& steps = verdict_.plots.steps;
  if (step >= Plots::most_steps) return nullptr;
  steps.resize(std::max(steps.size(), step + 1));
  return &steps[step];
}

bool Findings::holds(Claim claim) const {
  return claims_.contains(claim) && claims_.at(claim).judged.outcome == Outcome::pass;
}

bool Findings::failed_for(Claim claim, Cause cause) const {
  return claims_.contains(claim) && std::ranges::count(claims_.at(claim).judged.causes, name(cause)) > 0;
}

Verdict Findings::verdict(const std::string& passed) const {
  Verdict verdict = verdict_;
  std::vector<std::string> faults;
  for (const auto& [claim, standing] : claims_) {
    JudgedClaim& judged = verdict.claims.emplace_back(standing.judged);
    if (!is_failure(judged.outcome)) {
      judged.error = 0;
      continue;
    }
    if (faults.empty()) verdict.outcome = judged.outcome;
    faults.push_back(judged.summary);
    faults.insert(faults.end(), standing.further.begin(), standing.further.end());
    for (const std::string& cause : judged.causes) add_once(verdict.causes, cause);
  }
  const auto unjudged = std::ranges::find(verdict.claims, Outcome::error, &JudgedClaim::outcome);
  if (!faults.empty()) {
    verdict.summary = faults.front();
    verdict.notes.insert(verdict.notes.begin(), faults.begin() + 1, faults.end());
  } else if (unjudged != verdict.claims.end()) {
    verdict.summary = unjudged->summary;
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
  const std::string figures =
      fmt::format("error {:.2g}, tolerance {:.2g}", comparison.error, comparison.tolerance);
  if (comparison.flaw == Flaw::scale) {
    const std::string size = comparison.scale > 1 ? fmt::format("{:.3f} times too large", comparison.scale)
                                                  : fmt::format("{:.3f} of their size", comparison.scale);
    return fmt::format("{} are {}{} ({}).", subject, size, when, figures);
  }
  return fmt::format("{} differ{}, most in {} on rank {} ({}, best-fit scale {:.3f}).", subject, when,
                     comparison.tensor, rank, figures, comparison.scale);
}

}  // namespace tunefork
