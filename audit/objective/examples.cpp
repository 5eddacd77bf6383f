#include "audit/objective/examples.h"

#include <fmt/format.h>

#include <algorithm>

namespace tunefork::audit {
namespace {

bool starts_with(const Tokens& all, const Tokens& part) {
  return std::ranges::mismatch(part, all).in1 == part.end();
}

// A completion comes with padding after it, and one that is masked may be cut short.
bool is_given_as(const Row& generated, const Tokens& given) {
  return starts_with(given, generated.tokens) ||
         (!has_labels(generated) && starts_with(generated.tokens, given));
}

// Older releases of DPOTrainer cut a row that is too long only as they run the model, at either end.
void cut_as_the_model_had_it(const StepReading& step, Row& row) {
  Row longest;
  for (const PassReading& pass : step.passes) {
    for (const RowLayout& layout : pass.rows) {
      for (const Document& document : layout.documents) {
        const Tokens tokens = layout.tokens_of(document);
        if (tokens.size() <= longest.tokens.size() || tokens.size() > row.tokens.size()) continue;
        const auto first = starts_with(row.tokens, tokens) ? 0 : std::ssize(row.tokens) - std::ssize(tokens);
        if (std::equal(tokens.begin(), tokens.end(), row.tokens.begin() + first))
          longest = {tokens, {row.labels.begin() + first, row.labels.begin() + first + std::ssize(tokens)}};
      }
    }
  }
  if (longest.tokens.empty()) return;
  longest.labels.front() = ignored_label;
  row = longest;
}

MicroBatch as_run(std::vector<GivenExample> examples, const StepReading& step, const AskedObjective& asked) {
  for (GivenExample& example : examples) {
    for (Row& row : example.rows) {
      if (asked.max_length > 0 && row.tokens.size() > asked.max_length) cut_as_the_model_had_it(step, row);
    }
  }
  return {examples};
}

// What all ranks have generated together.
class Generation {
 public:
  Generation(const StepReading& step, std::size_t index, const AskedObjective& asked, const Facts& facts)
      : step_(&step) {
    const GrpoSettings& settings = asked.settings.grpo;
    std::vector<Rewarded> rewarded;
    for (const Step* rank : step.ranks) {
      for (const Row& row : rank->generated.at(index).rows) {
        // A data set may have one prompt twice, and each has a group of its own.
        Tokens group = prompt_of(row);
        group.push_back(std::ssize(rewarded) / settings.generations);
        rewarded.push_back({group, row.target});
        completions_.push_back({{row}});
      }
    }
    for (const Rewarded& own : rewarded) {
      if (std::ranges::count(rewarded, own.prompt, &Rewarded::prompt) != settings.generations)
        throw WrongExamples{fmt::format("In step {}, a prompt does not get a group of {} completions.",
                                        step.number, settings.generations),
                            Cause::group_incomplete};
    }
    std::vector<double> weights = asked.reward_weights;
    weights.resize(rewarded.front().rewards.size(), 1);
    const std::vector<double> advantages = advantages_of(settings, rewarded, weights);
    for (std::size_t i = 0; i < advantages.size(); ++i) {
      completions_[i].target = advantages[i];
      Row& row = completions_[i].rows.front();
      if (settings.masks_truncated && !facts.tokens.end.contains(row.tokens.back()))
        std::ranges::fill(row.labels, ignored_label);
      tokens_ += static_cast<double>(std::ssize(row.labels) - std::ranges::count(row.labels, ignored_label));
    }
    uses_.resize(completions_.size(), settings.iterations);
  }

  MicroBatch take(const std::vector<GivenExample>& given, int step) {
    MicroBatch batch{.sampled = step_, .generated_tokens = tokens_};
    for (const GivenExample& example : given) {
      std::size_t i = 0;
      while (i < uses_.size() &&
             (uses_[i] == 0 || !is_given_as(completions_[i].rows[0], example.rows.at(0).tokens)))
        ++i;
      if (i == uses_.size())
        throw WrongExamples{fmt::format("Step {} trains on a completion that was not just generated for its "
                                        "prompt, or on one too often.",
                                        step),
                            Cause::rows_altered};
      --uses_[i];
      batch.examples.push_back(completions_[i]);
    }
    return batch;
  }

 private:
  const StepReading* step_;
  std::vector<GivenExample> completions_;
  std::vector<int> uses_;  // that each has left
  double tokens_ = 0;
};

bool has_known_form(const StepReading& step, const AlignmentSettings& settings) {
  const std::size_t rows = has_pairs(settings.objective) || has_mismatched_rows(settings) ? 2 : 1;
  const Step& first = *step.ranks.front();
  return !first.examples.empty() && std::ranges::all_of(step.ranks, [&](const Step* rank) {
    return rank->examples.size() == first.examples.size() &&
           rank->generated.size() == first.generated.size() &&
           std::ranges::all_of(rank->examples, [&](const auto& batch) {
             return !batch.empty() && batch.front().rows.size() >= rows;
           });
  });
}

}  // namespace

std::vector<StepExamples> examples_of(const Reading& reading, const AskedObjective& asked) {
  const AlignmentSettings& settings = asked.settings;
  std::vector<StepExamples> steps;
  std::optional<Generation> generation;
  int last = 0;
  for (const StepReading& step : reading.steps) {
    if (!has_known_form(step, settings)) return {};
    if (settings.reference.sync_steps > 0 && step.number > settings.reference.sync_steps) break;
    if (std::exchange(last, step.number) + 1 != step.number) generation.reset();
    const Step& first = *step.ranks.front();
    StepExamples own{&step};
    std::size_t generated = 0;
    for (std::size_t index = 0; index < first.examples.size(); ++index) {
      for (; generated < first.generated.size() && first.generated[generated].after_batches <= index;
           ++generated)
        generation.emplace(step, generated, asked, reading.facts());
      if (settings.objective == Alignment::grpo && !generation) continue;
      std::vector<MicroBatch>& round = own.rounds.emplace_back();
      for (const Step* rank : step.ranks)
        round.push_back(generation ? generation->take(rank->examples[index], step.number)
                                   : as_run(rank->examples[index], step, asked));
    }
    if (own.rounds.size() == first.examples.size()) steps.push_back(std::move(own));
  }
  return steps;
}

bool has_labels(const Row& row) {
  return std::ranges::count(row.labels, ignored_label) < std::ssize(row.labels);
}

}  // namespace tunefork::audit
