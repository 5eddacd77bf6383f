// The seam for the objectives of preference tuning and reinforcement learning. Each is a file in objectives/.
// They see a model only through its scores, so that any model can supply those.
#pragma once

#include "records/calls.h"
#include "records/feature.h"
#include "records/job.h"
#include "reference/values.h"

namespace tunefork {

// What a model makes of each token of a completion.
struct TokenScores {
  Values values;       // log-probabilities; of a reward model, its one output for the whole row
  Values entropies;    // of the distribution that the token is drawn from
  Values log_squares;  // the logarithm of the sum of that distribution's squares
};

struct ScoredCompletion {
  TokenScores policy;
  Values reference;  // the reference model's log-probabilities, if the objective has one
  Values sampler;    // GRPO: the policy's when it generated them
};

// Its completions are the chosen and the rejected one; for KTO its own and a mismatched one; and for GRPO
// one, which is empty if it is masked. A third is what a supervised loss takes in place of the first.
struct ScoredExample {
  std::vector<ScoredCompletion> completions;
  double target = 0;  // KTO: 1 if desirable. A reward model: the margin. GRPO: the advantage.
};
using ScoredBatch = std::vector<ScoredExample>;

// A part of a micro-batch's loss. The step's loss has the sum of all `sum` over the sum of all `count`.
struct Term {
  double sum = 0;
  double count = 0;
  std::vector<std::vector<TokenScores>> slopes;  // of `sum` by the policy's scores: [example][completion]
};

// `round` is the micro-batches that all ranks run side by side, `own` among them. No gradient flows to it.
std::vector<Term> terms_of(const AlignmentSettings& settings, const ScoredBatch& own,
                           const std::vector<ScoredBatch>& round);

// Whether each example has a third completion: its first row with every label. ORPO's paper asks only for
// "the conventional causal language modeling" loss, and its authors take that over the prompt too
// (huggingface/trl#1516).
inline bool teaches_prompts(const AlignmentSettings& settings) {
  return settings.objective == Alignment::orpo;
}
Row with_every_label(const Row& row);

// One of the completions that GRPO generates together.
struct Rewarded {
  Tokens prompt;                // those of one prompt are a group
  std::vector<double> rewards;  // by reward function; NaN, or missing at the end, where one does not apply
};
std::vector<double> advantages_of(const GrpoSettings& settings, const std::vector<Rewarded>& completions,
                                  const std::vector<double>& reward_weights);
// Those that a job passes.
std::vector<double> reward_weights(const GrpoSettings& settings);

struct TensorExample;  // objectives/examples.h
struct RowLoss;

struct AlignmentObjective {
  std::string name;  // TRL's classes are called this, and "Trainer" or "Config"
  // The config's own. A stack must have each.
  Keywords (*arguments)(const Job&) = nullptr;
  std::vector<RowLoss> (*losses)(const AlignmentSettings&, const std::vector<TensorExample>& own,
                                 const std::vector<ScoredBatch>& round) = nullptr;
};

// Not for `none`.
const AlignmentObjective& alignment_of(Alignment objective);
// The objective's arguments, and those for the reference model and for long rows.
Keywords alignment_arguments(const Job& job);
Needs alignment_needs(const Job& job);

namespace definitions {
#define TUNEFORK_DECLARATION(name) AlignmentObjective name();
TUNEFORK_ALIGNMENTS(TUNEFORK_DECLARATION)
#undef TUNEFORK_DECLARATION
}  // namespace definitions

}  // namespace tunefork
