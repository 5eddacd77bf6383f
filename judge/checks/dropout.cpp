// Did dropout draw the masks that the job asks for?
#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/errors.h"
#include "judge/checks/checks.h"

namespace tunefork {
namespace {

using Rates = std::map<std::string, double>;

struct Tally {
  double elements = 0;
  double dropped = 0;

  void add(const Values& mask) {
    elements += static_cast<double>(std::ranges::count_if(mask, [](double x) { return !std::isnan(x); }));
    dropped += static_cast<double>(std::ranges::count(mask, 0));
  }

  // Chernoff's bound on the chance of a share this far from the rate, as its negative logarithm.
  double surprise(double rate) const {
    const auto part = [](double seen, double due) { return seen == 0 ? 0 : seen * std::log(seen / due); };
    return part(dropped, elements * rate) + part(elements - dropped, elements * (1 - rate));
  }
};

// What is wrong with one rank's masks, in words that follow its name. Empty if nothing is.
class RankMasks {
 public:
  // torch gives every GPU the same seed, so layers on different ones may draw alike.
  RankMasks(Rates rates, bool is_on_several_gpus)
      : rates_(std::move(rates)), is_on_several_gpus_(is_on_several_gpus) {}

  std::string fault_in(const MicroBatch& batch) {
    for (const auto& [name, rate] : rates_) {
      if (!batch.dropout_masks.contains(name)) return "has no dropout in " + name;
    }
    for (const auto& [name, array] : batch.dropout_masks) {
      if (!rates_.contains(name)) return fmt::format("has dropout in {}, which should have none", name);
      const Values mask = widened(array);
      by_name_[name].add(mask);
      by_rate_[rates_.at(name)].add(mask);
      if (is_repeated(name, mask)) return fmt::format("gives {} a dropout mask that it drew before", name);
      const std::size_t rows = array.shape.at(0);
      for (std::size_t row = 0; rows > 1 && row < rows; ++row) {
        if (is_repeated(name, mask[std::slice(row * mask.size() / rows, mask.size() / rows, 1)]))
          return fmt::format("gives several rows one dropout mask in {}", name);
      }
    }
    return "";
  }

  std::string fault_in_rates() const {
    for (const auto& [name, rate] : rates_) {
      for (const auto& [place, tally] :
           {std::pair{name, by_name_.at(name)}, {"all modules with that rate", by_rate_.at(rate)}}) {
        if (tally.surprise(rate) > beyond_chance)
          return fmt::format("drops {:.1f}% of the elements in {}, and should drop {:.1f}%",
                             100 * tally.dropped / tally.elements, place, 100 * rate);
      }
    }
    return "";
  }

 private:
  bool is_repeated(const std::string& name, const Values& mask) {
    std::vector<std::size_t> zeros;
    for (std::size_t i = 0; i < mask.size(); ++i) {
      if (mask[i] == 0) zeros.push_back(i);
    }
    const double surprise = -static_cast<double>(zeros.size()) * std::log(rates_.at(name));
    zeros.push_back(mask.size());
    return surprise > beyond_chance && !drawn_.emplace(is_on_several_gpus_ ? name : "", zeros).second;
  }

  Rates rates_;
  bool is_on_several_gpus_;
  std::map<std::string, Tally> by_name_;
  std::map<double, Tally> by_rate_;
  std::set<std::pair<std::string, std::vector<std::size_t>>> drawn_;
};

void check_rank(const RankTrace& trace, int rank, RankMasks masks, Findings& findings) {
  std::set<std::string> drawn_from;
  const auto is_new = [&](const RandomStates& pass) { return drawn_from.insert(pass.before).second; };
  for (int index = 0; index < std::ssize(trace.steps); ++index) {
    const Step& step = trace.steps[index];
    if (step.effects.random_states.empty()) throw CannotJudge("the random generators were not recorded");
    findings.count(1);
    std::string fault;
    for (const MicroBatch& batch : step.batches) fault = fault.empty() ? masks.fault_in(batch) : fault;
    if (fault.empty() && !std::ranges::all_of(step.effects.random_states, is_new))
      fault = "draws from a state of the random generator that an earlier batch had";
    if (!fault.empty())
      return findings.fault(fmt::format("In step {}, rank {} {}.", index + 1, rank, fault),
                            {Cause::setting_ignored});
  }
  if (const std::string fault = masks.fault_in_rates(); !fault.empty())
    findings.fault(fmt::format("Rank {} {}.", rank, fault), {Cause::setting_ignored});
}

}  // namespace

bool recomputes_other_masks(const Step& step) {
  const auto was_drawn = [&](const auto& entry) {
    const auto& [name, mask] = entry;
    const auto is_dropped = [](float value) { return value == 0; };
    return std::ranges::any_of(step.batches, [&](const MicroBatch& batch) {
      return batch.dropout_masks.contains(name) &&
             std::ranges::equal(batch.dropout_masks.at(name).values.read(), mask.values.read(), {},
                                is_dropped, is_dropped);
    });
  };
  return !std::ranges::all_of(std::views::join(step.effects.recomputed_masks), was_drawn);
}

void check_dropout(const Job& job, const Trace& trace, const Oracle& oracle, Findings& findings) {
  if (has_own_oracle(job) || (job.model.dropout > 0 && job.model.attention == Attention::flash))
    throw CannotJudge("the reference cannot use this model's dropout masks");
  for (int rank = 0; rank < std::ssize(trace.ranks); ++rank) {
    const RankTrace& own = trace.ranks[rank];
    if (own.steps.empty()) throw CannotJudge("no step was completed");
    const Rates rates = oracle.dropout_rates(weights_before(own, 0), job.materials.data.front());
    check_rank(own, rank, {rates, job.layout.strategy == Strategy::split}, findings);
  }
}

}  // namespace tunefork
