// The gradient of a step's objective: the reference's loss, over the scores of the stack's own model.
#pragma once

#include "audit/objective/examples.h"

namespace tunefork::audit {

// The known wrong ways to compute the objective that could make a difference to this step.
Causes suspects_in(const StepExamples& examples, const AskedObjective& asked);

class StepLoss {
 public:
  // `first` are the weights before the first step, which the reference model has.
  StepLoss(const StepExamples& examples, const AskedObjective& asked, const Facts& facts,
           const StoredTensors& first, OwnModel& model)
      : examples_(examples), asked_(asked), facts_(facts), first_(first), model_(model) {}

  // With those of suspects_in's mistakes; with none, the right ones.
  Tensors gradients(const Causes& mistakes);

 private:
  struct Scored {
    std::vector<Row> rows;  // of all completions, in the order of `rounds`
    std::vector<std::vector<ScoredBatch>> rounds;
    Scoring scoring;
  };
  Scored scored(const Causes& mistakes);
  // Answers are kept, since most mistakes only weigh the same scores differently.
  const TokenScores& scores_of(const Row& row, const StoredTensors& weights, const Scoring& scoring);

  using Question = std::tuple<Tokens, Tokens, const StoredTensors*, double, std::optional<std::string>>;

  const StepExamples& examples_;
  const AskedObjective& asked_;
  const Facts& facts_;
  const StoredTensors& first_;
  OwnModel& model_;
  std::map<Question, TokenScores> answers_;
};

}  // namespace tunefork::audit
