// Whether a trainer for preferences or rewards is given the data set's examples, and something to learn from.
#include <fmt/format.h>

#include <algorithm>

#include "audit/checks/checks.h"
#include "base/errors.h"

namespace tunefork::audit {
namespace {

Tokens labels_of(const Row& row) {
  Tokens labels = row.labels;
  std::erase(labels, ignored_label);
  return labels;
}

bool holds(const Tokens& all, const Tokens& part) {
  return part.empty() || !std::ranges::search(all, part).empty();
}

// A row that is too long has lost a part of its completion.
bool is_cut_from(const Rows& data, const Rows& given) { return std::ranges::equal(data, given, holds); }

std::optional<Fault> fault_in(const Rows& given, const std::vector<Rows>& data) {
  const std::vector<std::string> roles{"collator", "trainer"};
  const auto has_row = [&](const auto& fits) { return std::ranges::any_of(data, fits); };
  if (given.size() == 2 && has_row([&](const Rows& row) { return is_cut_from(row, {given[1], given[0]}); }))
    return Fault{Cause::sides_swapped,
                 "A batch has a pair's rejected answer in the place of the chosen one, so the model learns "
                 "the opposite.",
                 "The collator must put the chosen rows first.", roles};
  if (has_row([&](const Rows& row) { return is_cut_from(given, row); }))
    return Fault{Cause::prompt_trained_on,
                 "A batch marks more tokens as a completion than the data set's row has, so its prompt "
                 "counts in the loss.",
                 "The collator must mask the prompt in each of an example's rows.", roles};
  return std::nullopt;
}

void check_batch(const std::vector<GivenExample>& batch, const Step& step, Alignment objective,
                 Findings& findings) {
  for (const GivenExample& example : batch) {
    if (objective == Alignment::kto && example.target < 0)
      findings.fails(Requirement::objective,
                     {Cause::negative_label_taken_for_true,
                      fmt::format("A label is {:g}, which KTOTrainer takes for desirable.", example.target),
                      "Give the labels as True and False.",
                      {"trainer"}});
    Rows given{labels_of(example.rows.at(0))};
    if (has_pairs(objective)) given.push_back(labels_of(example.rows.at(1)));
    if (std::ranges::any_of(step.data, [&](const Rows& row) { return is_cut_from(row, given); })) continue;
    if (const std::optional<Fault> fault = fault_in(given, step.data)) {
      findings.fails(Requirement::objective, *fault);
    } else {
      findings.leaves_out("whether the batches hold the data set's examples",
                          "it is a stream, or the collator changes their tokens");
    }
  }
}

void check_sampling(const AlignmentFacts& facts, Findings& findings) {
  const nlohmann::json& more = facts.settings.value("generation_kwargs", nlohmann::json());
  const auto setting = [&](const char* key) {
    return more.contains(key) ? more[key] : facts.settings.value(key, nlohmann::json());
  };
  if (setting("do_sample") != false && setting("top_k") != 1) return;
  findings.fails(
      Requirement::objective,
      {Cause::sampling_is_greedy,
       "The model always takes its likeliest token, so a group's completions are the same and teach nothing.",
       "Leave do_sample on, and top_k above 1.",
       {"arguments", "trainer"}});
}

void check_rewards(const Reading& reading, Findings& findings) {
  std::map<std::string, std::set<std::optional<double>>> returned;
  for (const StepReading& step : reading.steps) {
    for (const Generated& generated : step.ranks.front()->generated) {
      for (const auto& [function, rewards] : generated.returned)
        returned[function].insert(rewards.begin(), rewards.end());
    }
  }
  bool has_reward = returned.empty();
  for (const auto& [function, rewards] : returned) {
    has_reward = has_reward || rewards.rbegin()->has_value();
    if (rewards.size() > 1) continue;
    findings.remark(fmt::format(
        "{} returned {} for every completion. They were random text, so try it on a right answer yourself.",
        function, *rewards.begin() ? fmt::format("{:g}", **rewards.begin()) : "None"));
  }
  if (!has_reward)
    throw CannotJudge(
        "every reward function returned None for every completion, so nothing is learned from them");
}

}  // namespace

void check_examples(const Reading& reading, Findings& findings) {
  const std::optional<AlignmentFacts>& facts = reading.facts().alignment;
  if (!facts) return;
  if (facts->objective == Alignment::grpo) {
    check_sampling(*facts, findings);
    return check_rewards(reading, findings);
  }
  findings.leaves_out("how the trainer turns your text into tokens",
                      "its batches were held to its own prepared data set");
  for (const StepReading& step : reading.steps) {
    for (const Step* rank : step.ranks) {
      for (const std::vector<GivenExample>& batch : rank->examples)
        check_batch(batch, *rank, facts->objective, findings);
    }
  }
}

}  // namespace tunefork::audit
