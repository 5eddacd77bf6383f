#include "judge/first_difference.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "judge/checks/checks.h"
#include "reference/model.h"

namespace tunefork {
namespace {

void append(Tensors& all, const Tensors& more) {
  for (const auto& [name, values] : more) {
    Values& earlier = all[name];
    Values both(earlier.size() + values.size());
    both[std::slice(0, earlier.size(), 1)] = earlier;
    both[std::slice(earlier.size(), values.size(), 1)] = values;
    earlier = std::move(both);
  }
}

ModuleTensors of_batch(const Job& job, const MicroBatch& batch, const Tensors& weights,
                       const ModulesOf& expected) {
  ModuleTensors all;
  for (const Tokens& tokens : batch.rows) {
    const auto row = std::ranges::find(job.materials.data, tokens, &Row::tokens);
    if (row == job.materials.data.end()) throw CannotJudge("the model was fed other rows than the job's");
    const ModuleTensors own = expected(weights, *row, batch, batch.offsets.at(&tokens - batch.rows.data()));
    append(all.outputs, own.outputs);
    append(all.gradients, own.gradients);
  }
  return all;
}

struct Difference {
  std::string module;
  std::string last_right;  // the one that came before it, if any did
  double error = 0;
};

// Among the outputs, or among their gradients. `compared` counts those that were.
std::optional<Difference> difference_in(const Job& job, const MicroBatch& batch, bool backward,
                                        const Tensors& expected, int& compared) {
  std::string last_right;
  // The loss's divisor and scale are in every gradient alike, and the claim on the gradients judges them.
  std::optional<double> scale;
  for (const ModuleValues& seen : batch.modules) {
    const auto due = expected.find(seen.module);
    const Values observed = seen.backward == backward ? widened(seen.values) : Values();
    if (due == expected.end() || due->second.size() != observed.size() || norm(due->second) == 0) continue;
    const double fitting = (observed * due->second).sum() / (due->second * due->second).sum();
    // Some releases scale an embedding inside its module, and others after it.
    const bool is_table = !has_own_oracle(job) && seen.module == model_of(job.shape).anatomy.embedding;
    if (!scale) scale = backward ? fitting : 1;
    const Comparison comparison = compare({{seen.module, observed / (is_table ? fitting : *scale)}},
                                          {{seen.module, due->second}}, tolerances_of(job));
    ++compared;
    if (!comparison.agrees()) return Difference{seen.module, last_right, comparison.error};
    last_right = seen.module;
  }
  return std::nullopt;
}

std::string in_words(const Difference& difference, bool backward, int step, int rank) {
  const std::string before =
      difference.last_right.empty()
          ? ""
          : fmt::format(", and the last before it that is right is {}", difference.last_right);
  return fmt::format("{} is {} (step {}, rank {}, error {:.2g}){}.",
                     backward ? "Every module's output is right. Going backward, the first module whose "
                                "output gets a wrong gradient"
                              : "The first module whose output differs",
                     difference.module, step + 1, rank, difference.error, before);
}

}  // namespace

std::string first_difference(const Job& job, const Trace& trace, const ModulesOf& expected) {
  int compared = 0;
  const int steps = static_cast<int>(trace.ranks.front().steps.size());
  for (int step = 0; step < (has_own_oracle(job) ? std::min(1, steps) : steps); ++step) {
    for (int rank = 0; rank < std::ssize(trace.ranks); ++rank) {
      const Tensors weights = weights_before(trace.ranks[rank], step);
      for (const MicroBatch& batch : trace.ranks[rank].steps.at(step).batches) {
        const ModuleTensors due = of_batch(job, batch, weights, expected);
        if (const auto difference = difference_in(job, batch, false, due.outputs, compared))
          return in_words(*difference, false, step, rank);
        if (job.objective.load_balancing > 0) continue;  // which is no row's alone
        if (const auto difference = difference_in(job, batch, true, due.gradients, compared))
          return in_words(*difference, true, step, rank);
      }
    }
  }
  if (compared == 0) throw CannotJudge("no module's output was recorded");
  return "Every module's output is right, and so is the direction of its gradient. So the fault lies in the "
         "weights' own gradients, or in how they are scaled or added up.";
}

ModuleTensors own_modules(const RankTrace& oracle, const Row& row) {
  ModuleTensors all;
  for (const MicroBatch& batch : oracle.unstepped.batches) {
    if (batch.rows != std::vector<Tokens>{row.tokens}) continue;
    for (const ModuleValues& seen : batch.modules)
      (seen.backward ? all.gradients : all.outputs).try_emplace(seen.module, widened(seen.values));
  }
  return all;
}

}  // namespace tunefork
