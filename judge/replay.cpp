#include "judge/replay.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "judge/memo.h"

namespace tunefork {
namespace {

constexpr std::size_t groups_kept = 32;
constexpr const char* head = "lm_head.weight";

bool identical(const Tensors& a, const Tensors& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return x.first == y.first && std::ranges::equal(x.second, y.second);
  });
}

}  // namespace

const Replay::Scored& Replay::scored(int step, const Tensors& weights, const Misreading& misreading) {
  const auto found = std::ranges::find_if(kept_, [&](const Scored& entry) {
    return entry.step == step && entry.misreading == misreading && identical(entry.weights, weights);
  });
  if (found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
    return kept_.front();
  }
  if (kept_.size() == groups_kept) kept_.pop_back();
  Scored& entry = kept_.emplace_front(Scored{step, misreading, weights});
  for (const Round& round : row_log_.steps.at(step)) {
    std::vector<Score>& scores = entry.scores.emplace_back();
    for (const Batch& batch : round.batches)
      scores.push_back(
          remembered_score(job_, oracle_, weights, data_of(job_, batch.rows), batch.width, misreading));
  }
  return entry;
}

Expected Replay::at(int step, const Tensors& weights, const Rules& rules, int replica) {
  const auto factors = shares(job_, row_log_.steps.at(step), rules, replica);
  const auto& scores = scored(step, weights, misreading_of(job_, rules)).scores;
  Expected expected;
  add_scaled(expected.gradients, weights, 0);
  for (std::size_t round = 0; round < scores.size(); ++round) {
    for (std::size_t owner = 0; owner < scores[round].size(); ++owner) {
      expected.loss += factors[round][owner] * scores[round][owner].loss;
      add_scaled(expected.gradients, scores[round][owner].gradients, factors[round][owner]);
    }
  }
  if (rules.contains(Rule::head_not_synchronised) && weights.contains(head)) {
    // FSDP2 gives each rank as many rows as the first, while they last.
    Rules alone = rules;
    alone.erase(Rule::head_not_synchronised);
    alone.insert(Rule::never_synchronised);
    Values& mixed = expected.gradients.at(head);
    const int copies = replicas(job_.layout);
    const std::size_t shard =
        static_cast<std::size_t>((vocabulary(job_) + copies - 1) / copies) * job_.shape.hidden;
    for (int owner = 0; owner < copies; ++owner) {
      const std::slice part(owner * shard, std::min(shard, mixed.size() - owner * shard), 1);
      mixed[part] = Values(at(step, weights, alone, owner).gradients.at(head)[part]);
    }
  }
  return expected;
}

std::optional<Rules> explain_by(int size, const Job& job, const std::string& sentence, const Fits& fits,
                                Findings& findings) {
  std::vector<Rules> fitting = suspects(job, size);
  std::erase_if(fitting, [&](const Rules& rules) { return !fits(rules); });
  if (fitting.empty()) return std::nullopt;
  findings.explained(sentence, causes_of(fitting.front()));
  for (const Rules& other : fitting) {
    if (causes_of(other) != causes_of(fitting.front()))
      findings.note(
          fmt::format("This case cannot tell that from: {}.", fmt::join(names(causes_of(other)), " with ")));
  }
  return fitting.front();
}

std::optional<Rules> explain(const Job& job, const std::string& sentence, const Fits& fits,
                             Findings& findings) {
  for (int size = 1; size <= most_rules; ++size) {
    if (std::optional<Rules> rules = explain_by(size, job, sentence, fits, findings)) return rules;
  }
  return std::nullopt;
}

}  // namespace tunefork
