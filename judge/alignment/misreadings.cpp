#include "judge/alignment/misreadings.h"

#include <algorithm>

namespace tunefork {
namespace {

// What each of the policy's tokens counts for, if its place in the row is compared with the completions'
// lengths.
Values shares_by_place(const ScoredExample& pair, std::size_t side, std::size_t prompt, double tail_weight) {
  const auto length = [&](std::size_t own) { return pair.completions[own].reference.size(); };
  Values shares(length(side));
  for (std::size_t i = 0; i + prompt < shares.size(); ++i)
    shares[i] = i + prompt < std::min(length(0), length(1)) ? 1 : tail_weight;
  return shares;
}

// A pair's weight has the sums of squares against the log-probabilities, and takes no gradient.
void leave_ends_out_of_weight(ScoredExample& pair) {
  double logarithm = 0;
  for (std::size_t side = 0; side < 2; ++side) {
    TokenScores& own = pair.completions[side].policy;
    const std::size_t last = own.values.size() - 1;
    own.log_squares[last] += own.values[last];
    logarithm += (own.values - own.log_squares).sum() / static_cast<double>(own.values.size());
  }
  pair.completions[0].policy.log_squares += std::max(0.0, logarithm);
}

Term with_every_margin(const AlignmentSettings& settings, const ScoredBatch& own) {
  const auto size = static_cast<double>(own.size());
  Term mean{.count = size};
  for (const ScoredExample& pair : own) {
    ScoredBatch alike(own.size(), pair);
    for (std::size_t i = 0; i < own.size(); ++i) alike[i].target = own[i].target;
    const Term term = terms_of(settings, alike, {}).front();
    mean.sum += term.sum / size;
    std::vector<TokenScores>& slopes = mean.slopes.emplace_back(2, TokenScores{Values(1), Values(1)});
    for (const std::vector<TokenScores>& each : term.slopes) {
      for (std::size_t side = 0; side < 2; ++side) slopes[side].values += each[side].values / size;
    }
  }
  return mean;
}

}  // namespace

std::vector<Term> misread_terms(AlignmentSettings settings, ScoredBatch own,
                                const std::vector<ScoredBatch>& round,
                                const std::vector<std::size_t>& prompts, const Misreading& misreading) {
  if (misreading.margins_mixed) return {with_every_margin(settings, own)};
  if (misreading.alpha_flipped) settings.dpo.alpha = 1 - settings.dpo.alpha;
  if (misreading.weight_misses_end) std::ranges::for_each(own, leave_ends_out_of_weight);
  if (!misreading.tail_counted_from_prompt) return terms_of(settings, own, round);

  const double tail_weight = std::exchange(settings.dpo.tail_weight, 1);
  const auto scale = [&](const auto& values_of) {
    for (std::size_t pair = 0; pair < own.size(); ++pair) {
      for (std::size_t side = 0; side < 2; ++side)
        values_of(pair, side) *= shares_by_place(own[pair], side, prompts[pair], tail_weight);
    }
  };
  std::vector<Term> terms = terms_of(settings, own, round);
  scale([&](std::size_t pair, std::size_t side) -> Values& {
    return own[pair].completions[side].policy.values;
  });
  terms.front() = terms_of(settings, own, round).front();
  scale(
      [&](std::size_t pair, std::size_t side) -> Values& { return terms.front().slopes[pair][side].values; });
  return terms;
}

}  // namespace tunefork
