// What the checks of one case have found, claim by claim, on its way to a Verdict.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "judge/causes/causes.h"
#include "judge/claims.h"
#include "judge/comparison.h"
#include "records/verdict.h"

namespace tunefork {

class Findings {
 public:
  explicit Findings(const std::vector<Claim>& claims);

  // Runs the check, if the case makes that claim. Whatever it reports below is about the claim. The claim
  // lacks its evidence if the check throws, or neither compares anything nor finds a fault. A claim may be
  // judged again on another job, and must then hold on both.
  void judge(Claim claim, const std::function<void()>& check);

  // A wrong result. No causes means that it is unexplained.
  void fault(const std::string& sentence, const Causes& causes);
  // A wrong result that known rules reproduce. Under `uninterrupted_run` that is a note, not a fault.
  void explained(const std::string& sentence, const Causes& causes);
  // A crash or a hang.
  void ended(Outcome outcome, const std::string& sentence, Cause cause, const std::string& traceback);
  void note(const std::string& sentence);
  // Counts the comparison, and keeps it as the evidence if it is the worst so far.
  void weigh(const Comparison& comparison, const std::string& quantity, int step, int rank);
  // How far off a wrong result is, relative to the right one. The claim keeps the largest.
  void measure(double error);
  // Counts checks that have no tolerance.
  void count(std::int64_t checks) { verdict_.evidence.comparisons += checks; }
  // For the plots. Steps count from 0.
  void plot_loss(int step, std::optional<double> logged, double expected);
  void plot_rows(int step, std::optional<int> rows, std::optional<int> expected);

  bool holds(Claim claim) const;
  bool failed_for(Claim claim, Cause cause) const;

  // The first claim that failed gives the outcome and the summary. Failing that, a claim without evidence
  // makes it `error`. Otherwise it is a pass, and `passed` says what held.
  Verdict verdict(const std::string& passed) const;

 private:
  struct Standing {
    JudgedClaim judged;
    bool tried = false;
    std::vector<std::string> further;  // faults after the one in its summary
  };

  void fail(Outcome outcome, const std::string& sentence, const Causes& causes);
  void lacks_evidence(const std::string& reason);
  PlottedStep* plotted_step(std::size_t step);

  std::map<Claim, Standing> claims_;
  Claim current_ = Claim::finishes;
  Verdict verdict_;
  double excess_ = -1;
};

// "Gradients are 2.000 times too large from step 1 (...)", for `subject` "Gradients".
std::string mismatch(const std::string& subject, const Comparison& comparison, int step, int rank);

}  // namespace tunefork
