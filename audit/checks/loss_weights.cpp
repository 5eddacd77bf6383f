// What each token, or each row of a classifier, counts for in a step's gradient.
#include <fmt/format.h>

#include <algorithm>

#include "audit/checks/checks.h"
#include "base/errors.h"

namespace tunefork::audit {
namespace {

constexpr double weight_tolerance = 2 * fp32_tolerances.scale;

// What a sum of losses may have been divided by.
enum class Count { targets, with_first_labels, without_first_labels, positions, positions_but_last };
// Over how much of the step.
enum class Pool { step, replica, pass };

// A pass whose positions all have one weight.
struct Share {
  std::pair<int, int> replica;  // its rank and its device
  double weight = 0;
  std::map<Count, double> counts;
};

// Nothing if positions of one pass differ in weight.
std::optional<std::vector<Share>> shares_of(const StepReading& step, double scale) {
  std::vector<Share> shares;
  for (const PassReading& reading : step.passes) {
    Share share{{reading.rank, reading.pass->device}};
    const auto targets = static_cast<double>(reading.trained.size());
    for (const Trained& one : reading.trained) share.weight += scale * one.weight / targets;
    for (const Trained& one : reading.trained) {
      if (std::abs(scale * one.weight / share.weight - 1) > 5 * weight_tolerance) return std::nullopt;
    }
    const auto rows = static_cast<double>(reading.rows.size());
    const auto width = static_cast<double>(reading.rows.front().tokens.size());
    const auto first_labels = static_cast<double>(std::ranges::count_if(
        reading.rows, [](const RowLayout& row) { return row.labels.empty() || row.labels[0] >= 0; }));
    const bool has_prompt = virtual_tokens(*reading.pass) > 0;
    share.counts[Count::targets] = targets;
    if (reading.pass->output.shape.size() == 3) {
      share.counts.insert({{has_prompt ? Count::without_first_labels : Count::with_first_labels,
                            targets + (has_prompt ? -first_labels : first_labels)},
                           {Count::positions, rows * width},
                           {Count::positions_but_last, rows * (width - 1)}});
    }
    shares.push_back(share);
  }
  return shares;
}

// The factor by which all weights exceed those of means over `pool` that are then averaged, if there is one.
std::optional<double> factor_over(const std::vector<Share>& shares, Count count, Pool pool) {
  if (!shares.front().counts.contains(count)) return std::nullopt;
  const auto pool_of = [&](const Share& share) {
    return pool == Pool::step      ? std::pair{0, 0}
           : pool == Pool::replica ? share.replica
                                   : std::pair{static_cast<int>(&share - shares.data()), 0};
  };
  std::map<std::pair<int, int>, double> totals;
  for (const Share& share : shares) totals[pool_of(share)] += share.counts.at(count);
  std::optional<double> factor;
  for (const Share& share : shares) {
    if (share.counts.at(Count::targets) == 0) continue;
    const double own = share.weight * totals[pool_of(share)] * static_cast<double>(totals.size());
    if (factor && std::abs(own / *factor - 1) > weight_tolerance) return std::nullopt;
    factor = factor.value_or(own);
  }
  return factor;
}

struct Factor {
  double value;
  std::optional<Fault> fault;
};

class Explainer {
 public:
  Explainer(const StepReading& step, const Reading& reading, std::vector<Share> shares)
      : facts_(reading.facts()),
        shares_(std::move(shares)),
        accumulation_(micro_batches(step)),
        usual_accumulation_(micro_batches(reading.steps.front())) {
    std::set<std::pair<int, int>> replicas;
    for (const Share& share : shares_) replicas.insert(share.replica);
    replicas_ = static_cast<double>(replicas.size());
  }

  // The fewest faults that give these weights: none for the mean over the whole step.
  std::optional<std::vector<Fault>> faults() const {
    std::optional<std::vector<Fault>> fewest;
    for (const Count count : magic_enum::enum_values<Count>()) {
      for (const Pool pool : magic_enum::enum_values<Pool>()) {
        const std::optional<double> found = factor_over(shares_, count, pool);
        for (const Factor& factor : found ? factors() : std::vector<Factor>{}) {
          if (std::abs(*found / factor.value - 1) > weight_tolerance) continue;
          // A sum of means is one mistake.
          const bool is_sum = factor.fault && factor.fault->cause == Cause::not_divided;
          std::vector<Fault> faults;
          for (const auto& fault : {factor.fault, is_sum ? std::nullopt : of_pool(pool), of_count(count)}) {
            if (fault) faults.push_back(*fault);
          }
          if (!fewest || faults.size() < fewest->size()) fewest = faults;
        }
      }
    }
    return fewest;
  }

  // For weights with a factor that is the program's own choice.
  std::optional<Pool> pool() const {
    for (const Pool pool : magic_enum::enum_values<Pool>()) {
      if (factor_over(shares_, Count::targets, pool)) return pool;
    }
    return std::nullopt;
  }

  std::optional<Fault> of_pool(Pool pool) const {
    if (pool == Pool::step) return std::nullopt;
    const auto [least, most] = std::ranges::minmax(weights());
    const std::string extent =
        fmt::format("Here one {} counts up to {:.2f} times as much as another.", unit(), most / least);
    if (pool == Pool::pass && accumulation_ > 1)
      return Fault{
          Cause::mean_of_means,
          fmt::format("Each micro-batch's mean loss gets the same weight, however many {}s it has. {}",
                      unit(), extent),
          fix(), roles_};
    return Fault{
        Cause::rank_mean,
        fmt::format("Each GPU's mean loss gets the same weight, however many {}s it has. {}", unit(), extent),
        fix(), roles_};
  }

 private:
  const char* unit() const { return facts_.head == HeadKind::classifier ? "row" : "token"; }

  std::vector<double> weights() const {
    std::vector<double> all;
    for (const Share& share : shares_) {
      if (share.weight != 0) all.push_back(share.weight);
    }
    return all;
  }

  bool has_own_trainer_loss() const { return facts_.trainer && facts_.places.contains("loss"); }

  std::string fix() const {
    if (has_own_trainer_loss())
      return fmt::format("{} ignores num_items_in_batch. Sum the loss and divide by it.",
                         facts_.places.at("loss").function);
    if (facts_.trainer)
      return "Pass Trainer a compute_loss_func that sums the loss and divides by num_items_in_batch, with "
             "average_tokens_across_devices=True, or use a release that does so for this model.";
    return fmt::format(
        "Count the {}s of the whole step{}, and divide each micro-batch's summed loss by that count{}.",
        unit(), replicas_ > 1 ? " over all ranks" : "", replicas_ > 1 ? " over the number of ranks" : "");
  }

  std::vector<Factor> factors() const {
    const auto sized = [&](double value, Cause cause, const std::string& because, const std::string& fix) {
      return Factor{value,
                    Fault{cause,
                          fmt::format("Gradients are {:g} times too {}, because {}.",
                                      value > 1 ? value : 1 / value, value > 1 ? "large" : "small", because),
                          fix, roles_}};
    };
    std::vector<Factor> all{{1, std::nullopt}};
    if (accumulation_ < usual_accumulation_)
      all.push_back(sized(accumulation_ / usual_accumulation_, Cause::short_window_scale,
                          "an epoch's last step is divided by more micro-batches than it has", fix()));
    if (accumulation_ > 1) {
      all.push_back(sized(
          accumulation_, Cause::not_divided,
          fmt::format("the mean losses of a step's {:g} micro-batches are added up", accumulation_), fix()));
      all.push_back(sized(1 / accumulation_, Cause::divided_twice,
                          "the loss is divided by the number of micro-batches once too often",
                          "Divide once. accelerator.backward and DeepSpeed divide by it themselves."));
    }
    if (replicas_ > 1) {
      all.push_back(sized(replicas_, Cause::times_ranks, "the GPUs' gradients are added up and not averaged",
                          has_own_trainer_loss() ? fix() : "Divide by the number of GPUs once."));
      all.push_back(
          sized(1 / replicas_, Cause::divided_by_ranks,
                "the loss is divided by the count over all GPUs, and their gradients are averaged as well",
                "Multiply the loss by the number of GPUs."));
    }
    if (accumulation_ > 1 && replicas_ > 1)
      all.push_back(sized(accumulation_ * replicas_, Cause::not_divided,
                          "the mean losses of all micro-batches and GPUs are added up", fix()));
    all.push_back(sized(65536, Cause::loss_scale_not_removed, "GradScaler's scale is never taken out",
                        "Call scaler.step(optimizer) and scaler.update() in place of optimizer.step()."));
    return all;
  }

  std::optional<Fault> of_count(Count count) const {
    switch (count) {
      case Count::targets: break;
      case Count::with_first_labels:
        return Fault{
            Cause::first_label_counted,
            "The loss is divided by a count that includes each row's first label, which nothing predicts.",
            "Count labels[:, 1:].", roles_};
      case Count::without_first_labels:
        return Fault{Cause::first_label_not_counted,
                     "Prompt tuning: gradients are too large, because the loss is divided by too few tokens. "
                     "Each row's first label is trained on, and not counted.",
                     "Set each row's first label to -100.", roles_};
      case Count::positions:
      case Count::positions_but_last:
        return Fault{Cause::padding_counted,
                     "The loss is averaged over all positions, padding and masked tokens included, so it "
                     "shrinks as they grow.",
                     "Divide the summed loss by the number of labels that are not -100.", roles_};
    }
    return std::nullopt;
  }

  const Facts& facts_;
  std::vector<Share> shares_;
  double accumulation_;
  double usual_accumulation_;
  double replicas_ = 1;
  std::vector<std::string> roles_{"loss", "backward"};
};

// Code of the program's own may have clipped it.
bool has_round_norm(const StepReading& step) {
  const double size = norm(read_all(unclipped_gradients(*step.ranks.front())));
  return std::ranges::any_of(std::array{0.1, 0.25, 0.3, 0.5, 1.0, 2.0, 5.0, 10.0},
                             [&](double limit) { return std::abs(size / limit - 1) < 1e-4; });
}

}  // namespace

bool check_loss_weights(const Reading& reading, Findings& findings) {
  if (std::ranges::any_of(reading.steps, [](const StepReading& step) { return step.loss == Loss::own; }))
    return false;
  bool has_judged = false;
  std::optional<int> right_step;  // whose loss has no factor of the program's own
  for (const StepReading& step : reading.steps) {
    if (!step.scale || findings.has_failed(Requirement::targets)) continue;
    has_judged = true;
    const std::optional<std::vector<Share>> shares = shares_of(step, *step.scale);
    if (!shares) return false;
    const Explainer explainer(step, reading, *shares);
    if (const auto faults = explainer.faults()) {
      for (const Fault& fault : *faults) findings.fails(Requirement::loss_weights, fault);
      if (faults->empty()) right_step = step.number;
      continue;
    }
    const std::optional<Pool> pool = explainer.pool();
    if (!pool) return false;
    if (const std::optional<Fault> fault = explainer.of_pool(*pool)) {
      findings.fails(Requirement::loss_weights, *fault);
    } else if (has_round_norm(step)) {
      findings.leaves_out("the size of the gradient", "the program clips it with code of its own");
    } else if (right_step) {
      findings.fails(
          Requirement::loss_weights,
          {Cause::unexplained,
           fmt::format("The loss is right in step {}, and {:.3g} times the targets' mean in step {}.",
                       *right_step, *factor_over(*shares, Count::targets, *pool), step.number),
           "Divide by the count of each step's own targets, and start that count anew in each step.",
           {"loss", "backward"}});
    } else if (&step == &reading.steps.front()) {
      findings.remark(
          fmt::format("All targets count alike, but the loss is {:.4g} times their mean in step 1, as a sum "
                      "or a factor of your own would make it.",
                      *factor_over(*shares, Count::targets, *pool)));
    }
  }
  if (!has_judged)
    throw CannotJudge(
        "the weights of the losses cannot be read until the targets and the gradients are right");
  findings.holds(Requirement::loss_weights);
  return true;
}

}  // namespace tunefork::audit
