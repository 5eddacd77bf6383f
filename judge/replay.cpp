#include "judge/replay.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "judge/alignment/generations.h"
#include "judge/memo.h"

namespace tunefork {
namespace {

constexpr std::size_t groups_kept = 32;
constexpr const char* head = "lm_head.weight";

// Under tensor parallelism: the norms that see only a rank's own heads or experts, and the halves of an
// adapter that are split with their layer.
const RE2 partial_norm(R"(\.((q|k|v|query|key|k_rope_only)_(layer)?norm|post_expert_norm)\.)");
const RE2 split_adapter(R"((q|k|v|gate|up)_proj\.lora_B|(o|down)_proj\.lora_A)");

Tensors named_like(const RE2& pattern, Tensors tensors) {
  std::erase_if(tensors, [&](const auto& entry) { return !RE2::PartialMatch(entry.first, pattern); });
  return tensors;
}

bool identical(const Tensors& a, const Tensors& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return x.first == y.first && std::ranges::equal(x.second, y.second);
  });
}

}  // namespace

const Replay::Scored& Replay::scored(int step, const WeightsBefore& weights_before,
                                     const Misreading& misreading) {
  const Tensors weights = weights_before(step);
  const auto found = std::ranges::find_if(kept_, [&](const Scored& entry) {
    return entry.step == step && entry.misreading == misreading && identical(entry.weights, weights);
  });
  if (found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
    return kept_.front();
  }
  if (kept_.size() == groups_kept) kept_.pop_back();
  if (is_aligning(job_)) {
    return kept_.emplace_front(
        Scored{step, misreading, weights,
               alignment_scores(job_, row_log_, oracle_, step, weights_before, misreading)});
  }
  StepScores scores;
  for (const Round& round : row_log_.steps.at(step)) {
    scores.emplace_back();
    for (const Batch& batch : round.batches) {
      const std::vector<Row> rows = data_of(job_, batch.rows);
      scores.back().push_back(has_dropout(job_)
                                  ? oracle_.score(weights, rows, batch.width, misreading, batch.seen)
                                  : remembered_score(job_, oracle_, weights, rows, batch.width, misreading));
    }
  }
  return kept_.emplace_front(Scored{step, misreading, weights, {std::move(scores)}});
}

// `is_added` for any term of the loss but its first.
std::vector<std::vector<double>> Replay::shares_of(int step, const StepScores& scores, bool is_added,
                                                   Rules rules, int replica) const {
  const Group& group = row_log_.steps.at(step);
  if (!is_aligning(job_))
    return shares(job_, group, rules, replica,
                  [&](const Batch& batch) { return labels_in(job_, batch, rules); });
  const bool by_generation = !is_added && rules.contains(Rule::counted_by_generation);
  const bool masked_too = rules.contains(Rule::masked_completions_counted);
  const bool by_average =
      !is_added && !by_generation && (rules.contains(Rule::generation_average) || masked_too);
  std::map<const Batch*, double> counts;
  for (std::size_t round = 0; round < group.size(); ++round) {
    for (std::size_t owner = 0; owner < scores[round].size(); ++owner) {
      const Batch& batch = group[round].batches[owner];
      counts[&batch] = !by_generation && !by_average
                           ? scores[round][owner].labels
                           : tokens_in(job_, row_log_.generations.at(batch.generation), masked_too) /
                                 (replicas(job_.layout) * (by_average ? generation_steps(job_) : 1));
    }
  }
  if (by_generation) rules.insert(Rule::not_divided);
  if (by_average || (is_added && rules.contains(Rule::added_mean_of_means)))
    rules.insert(Rule::mean_of_means);
  return shares(job_, group, rules, replica, [&](const Batch& batch) { return counts.at(&batch); });
}

Expected Replay::at(int step, const WeightsBefore& weights_before, const Rules& rules, int replica) {
  const Scored& entry = scored(step, weights_before, misreading_of(job_, rules));
  Expected expected;
  add_scaled(expected.gradients, entry.weights, 0);
  for (const StepScores& scores : entry.terms) {
    const auto factors = shares_of(step, scores, &scores != &entry.terms.front(), rules, replica);
    for (std::size_t round = 0; round < scores.size(); ++round) {
      for (std::size_t owner = 0; owner < scores[round].size(); ++owner) {
        expected.loss += factors[round][owner] * scores[round][owner].loss;
        add_scaled(expected.gradients, scores[round][owner].gradients, factors[round][owner]);
        if (!rules.contains(Rule::norms_summed_again)) continue;
        const double times = std::pow(job_.layout.division.tensors, scores.size() - 1 - round);
        add_scaled(expected.gradients, named_like(partial_norm, scores[round][owner].gradients),
                   (times - 1) * factors[round][owner]);
      }
    }
  }
  if (rules.contains(Rule::split_adapter_not_synchronised)) {
    Rules alone = rules;
    alone.erase(Rule::split_adapter_not_synchronised);
    alone.insert(Rule::never_synchronised);
    for (auto& [name, own] : named_like(split_adapter, at(step, weights_before, alone, replica).gradients))
      expected.gradients.at(name) = std::move(own);
  }
  if (rules.contains(Rule::head_not_synchronised) && expected.gradients.contains(head)) {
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
      mixed[part] = Values(at(step, weights_before, alone, owner).gradients.at(head)[part]);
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
    if (causes_of(other) == causes_of(fitting.front())) continue;
    std::vector<std::string> titles;
    for (const Cause cause : causes_of(other))
      titles.push_back(fmt::format("{} ({})", title_of(cause), name(cause)));
    findings.note(fmt::format("The same numbers would also result if {}.", fmt::join(titles, ", and ")));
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
