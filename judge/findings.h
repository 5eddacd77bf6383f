// What the checks of one Trace have found, on its way to a Verdict.
#pragma once

#include <string>
#include <vector>

#include "judge/comparison.h"
#include "records/verdict.h"

namespace tunefork {

class Findings {
 public:
  // A wrong result. The first sentence becomes the summary and later ones become notes.
  void fault(const std::string& sentence, const std::vector<std::string>& causes);
  void note(const std::string& sentence);
  // Counts the comparison, and keeps it as the evidence if it is the worst so far.
  void weigh(const Comparison& comparison, const std::string& quantity, int step, int rank);
  // Counts checks that have no tolerance.
  void count(std::int64_t checks) { verdict_.evidence.comparisons += checks; }
  // For the plots. Steps count from 0.
  void plot_loss(int step, std::optional<double> logged, double expected);
  void plot_rows(int step, std::optional<int> rows, std::optional<int> expected);

  bool clean() const { return verdict_.causes.empty(); }
  // `passed` says what held. With nothing compared, the outcome is `error`.
  Verdict verdict(const std::string& passed) const;

 private:
  PlottedStep* plotted_step(std::size_t step);

  Verdict verdict_;
  double excess_ = -1;
};

// "Gradients are 2.000 times too large from step 1 (...)", for `subject` "Gradients".
std::string mismatch(const std::string& subject, const Comparison& comparison, int step, int rank);

// "1 row", "2 rows".
std::string counted(std::int64_t count, const std::string& noun);

}  // namespace tunefork
