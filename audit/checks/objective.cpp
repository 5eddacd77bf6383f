// Whether a trainer for preferences or rewards descends the loss that its config asks for.
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "audit/checks/checks.h"
#include "audit/objective/losses.h"
#include "base/errors.h"

namespace tunefork::audit {
namespace {

// The loss turns on differences between sums of log-probabilities, which both sides have in fp32.
constexpr Tolerances objective_tolerances{1e-3, 2e-5, 1e-3};
constexpr int most_mistakes = 3;

struct Mistake {
  Requirement requirement;
  const char* summary;
  const char* fix;
};

const std::map<Cause, Mistake> mistakes{
    {Cause::mean_of_means,
     {Requirement::loss_weights,
      "Each micro-batch's mean loss gets the same weight, however much it is a mean over.",
      "For a short last batch, set dataloader_drop_last=True. Otherwise use one micro-batch a step."}},
    {Cause::rank_mean,
     {Requirement::loss_weights, "Each GPU's mean loss gets the same weight, however much it is a mean over.",
      "Use a release of TRL that divides by a count over all GPUs."}},
    {Cause::added_loss_mean_of_means,
     {Requirement::loss_weights,
      "The loss over tokens that is added to the main one is averaged in each micro-batch, so tokens in "
      "short batches count too much.",
      "Use one micro-batch a step, or batches of similar lengths."}},
    {Cause::divided_by_generation,
     {Requirement::loss_weights,
      "Each step's loss is divided by the tokens of all that was generated at once, so the gradients have "
      "the wrong size.",
      "Leave steps_per_generation and generation_batch_size unset."}},
    {Cause::divided_by_generation_average,
     {Requirement::loss_weights,
      "Each step's loss is divided by the tokens of an average step of its generation, and not by its own.",
      "Leave steps_per_generation and generation_batch_size unset."}},
    {Cause::prompt_trained_on,
     {Requirement::objective, "The supervised part of the loss also trains on the prompt.",
      "Give that part the labels of the chosen completion alone."}},
    {Cause::reference_model_trains,
     {Requirement::objective, "The reference model is the model that trains, so nothing holds that back.",
      "Pass no ref_model, or load it a second time. peft puts its adapter into the very model that it is "
      "given."}},
    {Cause::old_completions_taken_for_new,
     {Requirement::objective,
      "Completions from an earlier step are taken for the present model's, so they are neither weighted nor "
      "clipped.",
      "Generate in every step: leave num_iterations and steps_per_generation unset."}},
    {Cause::temperature_ignored,
     {Requirement::objective, "Completions are sampled at your temperature, and trained on as if it were 1.",
      "Set temperature=1."}},
    {Cause::divergence_alpha_flipped,
     {Requirement::objective, "The divergence is that of 1 - f_alpha_divergence_coef.",
      "Give it 1 minus the alpha that you mean."}}};

// Every choice of a few of them, the smallest first.
std::vector<Causes> choices_among(const Causes& suspects) {
  std::vector<Causes> choices;
  for (unsigned chosen = 1; chosen < 1U << suspects.size(); ++chosen) {
    if (std::popcount(chosen) > most_mistakes) continue;
    Causes& causes = choices.emplace_back();
    for (std::size_t i = 0; i < suspects.size(); ++i) {
      if (((chosen >> i) & 1U) != 0) causes.push_back(suspects[i]);
    }
  }
  std::ranges::stable_sort(choices, {}, &Causes::size);
  return choices;
}

class ObjectiveCheck {
 public:
  ObjectiveCheck(const Reading& reading, const AskedObjective& asked, OwnModel& model)
      : reading_(reading), asked_(asked), model_(model) {}

  // Returns how far the gradient is from the right one, if no known mistake accounts for that.
  std::optional<Comparison> take(const StepExamples& examples, Findings& findings) {
    const StepReading& step = *examples.step;
    StepLoss loss(examples, asked_, reading_.facts(),
                  reading_.steps.front().ranks.front()->updates.front().before, model_);
    const Tensors observed = read_all(unclipped_gradients(*step.ranks.front()));
    const auto under = [&](const Causes& causes) {
      Tensors expected = loss.gradients(causes);
      for (const auto& [name, values] : observed) expected.try_emplace(name, values.size());
      if (norm(expected) == 0)
        throw CannotJudge(fmt::format("the loss of step {} has no gradient", step.number));
      return compare(observed, expected, objective_tolerances);
    };
    const Comparison right = under({});
    Comparison comparison = right;
    if (!right.agrees()) {
      std::vector<Causes> choices = choices_among(suspects_in(examples, asked_));
      if (!found_.empty()) choices.insert(choices.begin(), found_);
      const auto fitting = std::ranges::find_if(
          choices, [&](const Causes& own) { return (comparison = under(own)).agrees(); });
      if (fitting == choices.end()) return right;
      found_ = *fitting;
      for (const Cause cause : found_) {
        const auto [requirement, summary, fix] = mistakes.at(cause);
        findings.fails(requirement, {cause,
                                     fmt::format("{} The gradient of step {} is off by {:.3g}%.", summary,
                                                 step.number, 100 * right.overall),
                                     fix,
                                     {"trainer"}});
      }
    }
    findings.measured(Requirement::objective, evidence_of(comparison, "gradient", step.number));
    return std::nullopt;
  }

 private:
  const Reading& reading_;
  const AskedObjective& asked_;
  OwnModel& model_;
  Causes found_;  // in an earlier step
};

std::string difference_of(const Comparison& comparison, const std::string& name, int step) {
  if (comparison.overall < std::abs(comparison.scale - 1) * 1.01)
    return fmt::format("the gradient of step {} is {:.4g} times that of {}'s loss", step, comparison.scale,
                       name);
  return fmt::format("the gradient of step {} differs by {:.3g}% from that of {}'s loss", step,
                     100 * comparison.overall, name);
}

std::optional<Fault> ignored_setting(const AlignmentFacts& facts, const std::string& difference) {
  for (const auto& [key, value] : facts.held) {
    const nlohmann::json& asked = facts.settings.at(key);
    if (!asked.is_number() || asked == value) continue;
    return Fault{Cause::setting_ignored,
                 fmt::format("The config has {}={}, and the trainer uses {:g}, so {}.", key, asked.dump(),
                             value, difference),
                 "Set it in the config, before the trainer is built.",
                 {"trainer"}};
  }
  return std::nullopt;
}

// Returns why the loss is not the reference's to judge, or nothing once it is judged.
std::string judged(const Reading& reading, const AskedObjective& asked, const std::string& name,
                   OwnModel& model, Findings& findings) {
  const std::vector<StepExamples> steps = examples_of(reading, asked);
  if (steps.empty()) return "its batches have a form that tunefork does not know";
  if (steps.size() < reading.steps.size())
    findings.leaves_out("the loss of some later steps",
                        "their completions or their reference model come from steps that were not recorded");
  const bool has_wrong_examples = findings.has_failed(Requirement::objective);
  ObjectiveCheck check(reading, asked, model);
  for (const StepExamples& step : steps) {
    if (!step.step->scale || !step.step->has_documents_as_alone)
      throw CannotJudge("the loss cannot be judged until the forward pass and the gradients are right");
    const std::optional<Comparison> miss = check.take(step, findings);
    if (!miss) continue;
    const std::string difference = difference_of(*miss, name, step.step->number);
    const AlignmentFacts& facts = reading.facts().alignment.value();
    if (has_wrong_examples) return "";
    if (!facts.overrides.empty() && miss->scale > 0)
      return fmt::format("the program has its own {}, and {}", facts.overrides.front(), difference);
    if (const std::optional<Fault> fault = ignored_setting(facts, difference)) {
      findings.fails(Requirement::objective, *fault);
      return "";
    }
    if (asked.settings.grpo.entropy_share < 1)
      throw CannotJudge(difference +
                        ", perhaps because rounding decides which tokens are in top_entropy_quantile");
    if (!asked.unknown.empty())
      throw CannotJudge(fmt::format("{}, perhaps because of {}, which the reference lacks", difference,
                                    fmt::join(asked.unknown, " or ")));
    findings.fails(
        Requirement::objective,
        {Cause::unexplained,
         fmt::format("With your settings, {}.", difference),
         miss->scale < 0
             ? "The model learns the opposite. Look at the sign of the loss."
             : "Look for a patch of TRL. `tunefork run --case 'objectives/**'` checks TRL by itself.",
         {"loss", "trainer"}});
    return "";
  }
  findings.holds(Requirement::loss_weights);
  return "";
}

}  // namespace

bool check_objective(const Reading& reading, OwnModel& model, Findings& findings) try {
  const std::optional<AlignmentFacts>& facts = reading.facts().alignment;
  if (!facts) return false;
  const std::string name =
      facts->objective == Alignment::reward ? "a reward model" : alignment_of(facts->objective).name;
  const AskedObjective asked = objective_in(*facts);
  Findings own = findings;
  const std::string obstacle =
      asked.obstacle.empty() ? judged(reading, asked, name, model, own) : asked.obstacle;
  if (!obstacle.empty()) {
    findings.remark(fmt::format("The loss was not held to that of {}, because {}.", name, obstacle));
    findings.leaves_out("the loss's formula, and the head's gradient",
                        "the loss counts as the program's own");
    return false;
  }
  findings = own;
  findings.remark(
      fmt::format("The loss was held to that of {}, as its paper and your config define it.", name));
  for (const std::string& key : asked.unknown)
    findings.leaves_out("what " + key + " should do to the loss", "the reference lacks it");
  return true;
} catch (const WrongExamples& wrong) {
  findings.fails(
      Requirement::objective,
      {wrong.cause, wrong.summary, "Look for a sampler or a patch of your own in the trainer.", {"trainer"}});
  return true;
}

}  // namespace tunefork::audit
