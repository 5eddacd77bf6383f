// What a second job makes of the first one's files.
#include <fmt/format.h>

#include <algorithm>

#include "judge/checks.h"
#include "records/errors.h"

namespace tunefork {
namespace {

// Sorted, because on another number of ranks the same rows fall into other micro-batches.
std::vector<int> sorted_rows(const Window& window) {
  std::vector<int> rows = rows_of(window);
  std::ranges::sort(rows);
  return rows;
}

void check_resumed_rows(const Job& job, const Ledger& whole, const Ledger& resumed, Findings& findings) {
  const std::int64_t remaining = std::ssize(whole.steps) - job.save_step;
  if (remaining < 1)
    throw CannotJudge(fmt::format("the uninterrupted run took {}, which leaves none to resume",
                                  counted(std::ssize(whole.steps), "step")));
  findings.count(remaining);
  for (int step = 0; step < std::max(std::ssize(whole.steps), job.save_step + std::ssize(resumed.steps));
       ++step) {
    const auto rows_at = [](const Ledger& ledger, int index) -> std::optional<int> {
      if (index >= std::ssize(ledger.steps)) return std::nullopt;
      return std::ssize(rows_of(ledger.steps[index]));
    };
    findings.plot_rows(step,
                       step < job.save_step ? rows_at(whole, step) : rows_at(resumed, step - job.save_step),
                       rows_at(whole, step));
  }
  for (int step = 0; step < std::min(remaining, std::ssize(resumed.steps)); ++step) {
    if (sorted_rows(resumed.steps[step]) == sorted_rows(whole.steps[job.save_step + step])) continue;
    findings.fault(fmt::format("After resuming, step {} gets other rows than in the uninterrupted run.",
                               job.save_step + step + 1),
                   {"resume-changes-rows"});
    break;
  }
  if (std::ssize(resumed.steps) != remaining) {
    findings.fault(fmt::format("The resumed run took {} of the {} that remained.", resumed.steps.size(),
                               counted(remaining, "step")),
                   {"resume-miscounts-steps"});
  }
}

void check_resumed_state(const Job& job, const RankTrace& whole, const RankTrace& resumed, int rank,
                         Findings& findings) {
  const auto holds = [&](const char* subject, const Comparison& comparison, int step, const char* cause) {
    findings.weigh(comparison, subject, step, rank);
    if (!comparison.agrees())
      findings.fault(mismatch(fmt::format("After resuming, the {}", subject), comparison, step, rank),
                     {cause});
    return comparison.agrees();
  };
  const bool watched = job.watch != Watch::final_weights;
  if (watched &&
      !holds("weights", compare(weights_before(resumed, 0), weights_before(whole, job.save_step), exactly), 0,
             "resume-loses-weights"))
    return;
  for (int step = 0; step < std::ssize(resumed.steps); ++step) {
    const int number = job.save_step + step + 1;
    const Step& original = whole.steps.at(number - 1);
    const Step& again = resumed.steps[step];
    if (!(std::abs(again.rate - original.rate) <= rate_relative * job.optimizer.rate)) {
      return findings.fault(
          fmt::format("After resuming, step {} has a learning rate of {:.6g} instead of {:.6g}.", number,
                      again.rate, original.rate),
          {"resume-loses-schedule"});
    }
    if (!watched) continue;
    const Comparison gradients =
        compare(widened(again.gradients), widened(original.gradients), limits_of(job));
    if (!holds("gradients", gradients, number, job.dropout > 0 ? "resume-loses-random-state" : unexplained))
      return;
    Tensors observed = weights_before(resumed, step + 1);
    Tensors expected = weights_before(whole, number);
    add_scaled(observed, weights_before(resumed, step), -1);
    add_scaled(expected, weights_before(whole, number - 1), -1);
    const Comparison updates =
        compare(observed, expected, limits_of(job), storage_slack(original.weights, 2));
    if (!holds("updates", updates, number, "resume-loses-optimizer-state")) return;
  }
  if (watched) return;
  const Tensors slack = storage_slack(whole.final, static_cast<double>(resumed.steps.size()));
  holds("final weights", compare(widened(resumed.final), trainable_among(whole, whole.final), exactly, slack),
        0, unexplained);
}

}  // namespace

void check_resumed(const Job& job, const Trace& whole, const Job& sequel, const Trace& resumed,
                   Findings& findings) {
  const std::optional<Ledger> whole_ledger = read_ledger(job, whole, findings);
  const std::optional<Ledger> resumed_ledger = read_ledger(sequel, resumed, findings);
  if (!whole_ledger || !resumed_ledger) return;
  check_resumed_rows(job, *whole_ledger, *resumed_ledger, findings);
  for (int rank = 0; rank < std::ssize(resumed.ranks) && job.sequel == Sequel::resume && findings.clean();
       ++rank) {
    check_resumed_state(job, whole.ranks[rank % whole.ranks.size()], resumed.ranks[rank], rank, findings);
  }
}

void check_reshuffled(const Job& job, const Trace& first, const Trace& second, Findings& findings) {
  const auto order_in = [&](const Trace& trace) {
    std::vector<int> order;
    for (const Window& window : read_ledger(job, trace, findings).value_or(Ledger{}).steps)
      std::ranges::copy(rows_of(window), std::back_inserter(order));
    return order;
  };
  const std::vector<int> order = order_in(first);
  const std::vector<int> other = order_in(second);
  if (!findings.clean()) return;
  if (std::ssize(order) != std::int64_t{2} * row_count(job) || other.size() != order.size())
    return findings.fault(fmt::format("Two epochs of {} rows fed {}.", row_count(job), order.size()), {});
  findings.count(2);
  if (order == other) findings.fault("Another seed gives the same order of rows.", {"shuffle-ignores-seed"});
  if (std::equal(order.begin() + row_count(job), order.end(), order.begin()))
    findings.fault("The second epoch has the order of the first.", {"shuffle-ignores-epoch"});
}

void check_reloaded(const Job& job, const Trace& trained, const Trace& reloaded, Findings& findings) {
  const RankTrace& rank = reloaded.ranks.front();
  if (rank.final.empty() || !rank.outputs.contains("logits"))
    throw CannotJudge("the reloaded model was not recorded");
  const Tensors weights = trainable_among(trained.ranks.front(), trained.ranks.front().final);
  // In mixed precision DeepSpeed saves its short copy of the weights, not the master.
  Arrays as_saved = is_zero(job.layout) && job.precision != Precision::fp32 ? rank.final : Arrays{};
  for (auto& [name, array] : as_saved) array.dtype = arithmetic_of(job);
  const Comparison saved = compare(widened(rank.final), weights, exactly, storage_slack(as_saved));
  findings.weigh(saved, "saved weights", 0, 0);
  if (!saved.agrees())
    return findings.fault(fmt::format("Saved and loaded again, {} is not what was trained.", saved.tensor),
                          {"saved-weights-wrong"});

  const Oracle oracle(job, rank.final);
  check_frozen(job, rank.final, 0, oracle, findings);
  const Comparison logits = compare_logits(job, rank.outputs.at("logits"), job.data, weights, oracle);
  findings.weigh(logits, "logits", 0, 0);
  const bool merged = job.sequel == Sequel::merge;
  if (!logits.agrees())
    findings.fault(
        mismatch(merged ? "The merged model's logits" : "The reloaded model's logits", logits, 0, 0),
        {merged ? "merge-wrong" : unexplained});
}

}  // namespace tunefork
