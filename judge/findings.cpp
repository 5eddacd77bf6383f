#include "judge/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tunefork {
namespace {

// As many digits as a plot can show.
double shortened(double value) {
  return std::strtod(fmt::format("{:.4g}", std::min(value, 1e300)).c_str(), nullptr);
}

std::vector<PlottedTensor> worst_of(std::vector<PlottedTensor> tensors) {
  std::ranges::stable_sort(tensors, std::greater(), [](const PlottedTensor& tensor) {
    return tensor.error == 0 ? 0 : tensor.error / tensor.limit;
  });
  tensors.resize(std::min(tensors.size(), Plots::most_tensors));
  for (PlottedTensor& tensor : tensors) {
    tensor.error = shortened(tensor.error);
    tensor.limit = shortened(tensor.limit);
  }
  return tensors;
}

}  // namespace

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
  verdict_.plots.tensors = worst_of(comparison.each);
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
