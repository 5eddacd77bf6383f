// What a second job makes of the first one's saved model, or of another seed.
#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "judge/checks/checks.h"
#include "judge/replay.h"
#include "reference/parameters.h"

namespace tunefork {
void check_reshuffled(const Job& job, const Trace& first, const Trace& second, Findings& findings) {
  const auto order_in = [&](const Trace& trace) {
    std::vector<int> order;
    for (const Group& group : read_row_log(job, trace, findings).value_or(RowLog{}).steps)
      std::ranges::copy(rows_of(group), std::back_inserter(order));
    return order;
  };
  const std::vector<int> order = order_in(first);
  const std::vector<int> other = order_in(second);
  if (order.empty() || other.empty()) throw CannotJudge("it is not known which rows each step trained on");
  const int rows = row_count(job);
  for (const std::int64_t fed : {std::ssize(order), std::ssize(other)}) {
    if (fed != std::int64_t{2} * rows)
      return findings.fault(fmt::format("Two epochs of {} rows fed {}.", rows, fed), {});
  }
  findings.count(2);
  if (std::equal(order.begin(), order.begin() + rows, other.begin()) ||
      std::equal(order.begin() + rows, order.end(), other.begin() + rows))
    findings.fault("Another seed gives an epoch the same order of rows.", {Cause::shuffle_ignores_seed});
  if (std::equal(order.begin() + rows, order.end(), order.begin()) ||
      std::equal(other.begin() + rows, other.end(), other.begin()))
    findings.fault("The second epoch has the order of the first.", {Cause::shuffle_ignores_epoch});
}

void check_reloaded(const Job& job, const Trace& trained, const Trace& reloaded, Findings& findings) {
  const RankTrace& rank = reloaded.ranks.front();
  if (rank.final.empty() || !rank.outputs.contains("logits"))
    throw CannotJudge("the reloaded model was not recorded");
  const RankTrace& trainer = trained.ranks.front();
  Tensors weights = trainable_among(trainer, final_weights_of(trainer));
  // A new head that was wrongly left frozen is in no checkpoint, and must be saved all the same.
  for (const Parameter& parameter : job_parameters(job)) {
    if (parameter.trainable && trainer.final.contains(parameter.name))
      weights.try_emplace(parameter.name, widened(trainer.final.at(parameter.name)));
  }
  // In mixed precision DeepSpeed saves its half-precision copy of the weights, not the master.
  Arrays as_saved = is_zero(job.layout) && job.numerics.precision != Precision::fp32 ? rank.final : Arrays{};
  for (auto& [name, array] : as_saved) array.dtype = arithmetic_of(job);
  const Comparison saved = compare(widened(rank.final), weights, exactly, storage_slack(as_saved));
  findings.weigh(saved, "saved weights", 0, 0);
  if (!saved.agrees()) {
    findings.fault(fmt::format("Saved and loaded again, {} is not what was trained.", saved.tensor),
                   {Cause::saved_weights_wrong});
    if (saved.flaw != Flaw::scale && saved.flaw != Flaw::direction) return;
    for (auto& [name, values] : weights) values = widened(rank.final.at(name));
  }

  const Oracle oracle(job, rank.final);
  if (!std::ranges::all_of(job_parameters(job), &Parameter::trainable))
    check_frozen(job, reloaded, oracle, findings);
  if (has_own_oracle(job) && !trainer.outputs.contains("logits"))
    throw CannotJudge("the trained model's logits were not recorded");
  const Comparison logits =
      has_own_oracle(job)
          ? compare(widened(rank.outputs), widened(trainer.outputs), tolerances_of(job))
          : compare_logits(job, rank.outputs.at("logits"), job.materials.data, weights, oracle);
  findings.weigh(logits, "logits", 0, 0);
  if (logits.agrees()) return;
  const bool merged = job.follow_up == FollowUp::merge;
  const std::string sentence =
      mismatch(merged ? "The merged model's logits" : "The reloaded model's logits", logits, 0, 0);
  const auto fits = [&](const Rules& rules) {
    const Misreading misreading = misreading_of(job, rules);
    return misreading != Misreading{} &&
           compare_logits(job, rank.outputs.at("logits"), job.materials.data, weights, oracle, misreading)
               .agrees();
  };
  if (has_own_oracle(job) || !explain_by(1, job, sentence, fits, findings))
    findings.fault(sentence, {merged ? Cause::merge_wrong : Cause::unexplained});
}

}  // namespace tunefork
