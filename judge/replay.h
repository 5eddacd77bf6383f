// Replays a row log in the reference, with the fixture's own rows.
#pragma once

#include <functional>
#include <list>
#include <optional>

#include "judge/alignment/losses.h"
#include "judge/causes/rules.h"

namespace tunefork {

struct Expected {
  double loss = 0;
  Tensors gradients;  // before clipping
};

class Replay {
 public:
  Replay(const Job& job, const RowLog& row_log, const Oracle& oracle)
      : job_(job), row_log_(row_log), oracle_(oracle) {}

  // What `replica` should have at the end of that step's accumulation group, under these rules.
  Expected at(int step, const WeightsBefore& weights_before, const Rules& rules, int replica = 0);

 private:
  // Most rules only weigh the same micro-batches differently, so their scores are kept.
  struct Scored {
    int step = 0;
    Misreading misreading;
    Tensors weights;
    std::vector<StepScores> terms;
  };
  const Scored& scored(int step, const WeightsBefore& weights_before, const Misreading& misreading);
  std::vector<std::vector<double>> shares_of(int step, const StepScores& scores, bool is_added, Rules rules,
                                             int replica) const;

  const Job& job_;
  const RowLog& row_log_;
  const Oracle& oracle_;
  std::list<Scored> kept_;
};

using Fits = std::function<bool(const Rules&)>;
inline constexpr int most_rules = 4;

// Reports the mismatch in `sentence` with that many rules under which `fits` holds, and returns them. If
// there are none it reports nothing.
std::optional<Rules> explain_by(int size, const Job& job, const std::string& sentence, const Fits& fits,
                                Findings& findings);
// The same with as few rules as will do.
std::optional<Rules> explain(const Job& job, const std::string& sentence, const Fits& fits,
                             Findings& findings);

}  // namespace tunefork
