// Whether the gradient that the optimizer gets follows from the loss of every pass.
#include <fmt/format.h>

#include <algorithm>

#include "audit/checks/checks.h"
#include "base/errors.h"
#include "base/text.h"

namespace tunefork::audit {
namespace {

// Takes out of each tensor what a penalty on its weights, by their squares or their sizes, could have added.
Tensors without_penalty(Tensors gradients, const StoredTensors& weights) {
  for (auto& [name, gradient] : gradients) {
    const Values weight = weights.at(name).read();
    Values sign = weight.apply([](double own) { return own > 0 ? 1.0 : own < 0 ? -1.0 : 0.0; });
    if (norm(weight) == 0) continue;
    sign -= dot(sign, weight) / dot(weight, weight) * weight;
    gradient -= dot(gradient, weight) / dot(weight, weight) * weight;
    if (norm(sign) > 1e-6) gradient -= dot(gradient, sign) / dot(sign, sign) * sign;
  }
  return gradients;
}

// Whether they are the expected ones on top of some multiple of the earlier step's.
bool holds_earlier(Tensors observed, Tensors expected, const Step& earlier) {
  Tensors before = read_all(earlier.updates.back().gradients);
  std::erase_if(before, [&](const auto& entry) { return !expected.contains(entry.first); });
  if (norm(before) == 0) return false;
  add_scaled(observed, before, -best_scale(observed, before));
  add_scaled(expected, before, -best_scale(expected, before));
  return compare_directions(observed, expected).overall < 10 * fp32_tolerances.relative;
}

class Diagnosis {
 public:
  Diagnosis(const StepReading& step, const Facts& facts, OwnModel& model, const Tensors& observed)
      : step_(step), facts_(facts), model_(model), observed_(observed) {}

  // The faults that leave some passes out.
  std::vector<Fault> missing_passes() const {
    const Fault unsynchronised{Cause::ranks_not_synchronised,
                               "The ranks do not average their gradients, so each GPU trains its own model.",
                               "Call the model through its DistributedDataParallel wrapper, not through "
                               ".module, and run each step's last backward pass outside no_sync.",
                               {"forward", "backward"}};
    const Fault last_only{
        Cause::last_micro_batch_only,
        fmt::format("Of the {} micro-batches of a step, only the last is in its gradient.",
                    micro_batches(step_)),
        "Call zero_grad() once for each optimizer step, after it, and not for each micro-batch.",
        {"backward", "step"}};
    const auto is_first_rank = [](const PassReading& reading) { return reading.rank == 0; };
    const auto is_last = [&](const PassReading& reading) {
      return reading.pass->backward_call == step_.ranks[reading.rank]->passes.back().backward_call;
    };
    const bool has_ranks = step_.ranks.size() > 1;
    const bool accumulates = micro_batches(step_) > 1;
    if (has_ranks && fits(is_first_rank)) return {unsynchronised};
    if (accumulates && fits(is_last)) return {last_only};
    if (has_ranks && accumulates &&
        fits([&](const PassReading& reading) { return is_first_rank(reading) && is_last(reading); }))
      return {unsynchronised, last_only};
    return {};
  }

 private:
  bool fits(const std::function<bool(const PassReading&)>& counts) const {
    return compare_directions(observed_, gradients_of(step_, counts, facts_, model_)).agrees();
  }

  const StepReading& step_;
  const Facts& facts_;
  OwnModel& model_;
  const Tensors& observed_;
};

Fault other_fault(const Comparison& comparison, const Tensors& observed, const Tensors& expected,
                  const StepReading& step, const StepReading* earlier, const Facts& facts) {
  if (norm(observed) == 0)
    return {Cause::gradient_missing,
            "The gradients are gone by the time of the optimizer's step, so nothing is learned.",
            "Call zero_grad() after step(), and not between backward() and step().",
            {"step"}};
  if (comparison.flaw == Flaw::absent) {
    return {Cause::gradient_missing,
            fmt::format("{} should train, and gets no gradient.", comparison.tensor),
            facts.checkpointing
                ? "Call model.enable_input_require_grads(), or checkpoint with use_reentrant=False."
                : "Look for a detach() or a no_grad() on its way to the loss.",
            {"forward"}};
  }
  if (earlier != nullptr && holds_earlier(observed, expected, *earlier->ranks.front()))
    return {Cause::stale_gradients,
            fmt::format("The gradient of step {} still holds that of step {}.", step.number, earlier->number),
            "Call optimizer.zero_grad() after each optimizer.step().",
            {"step"}};
  if (is_clipped_early(*step.ranks.front()))
    return {Cause::clipped_too_early,
            "Clipping after each micro-batch shrinks the earlier ones again and again, so the gradient is "
            "mostly the last one's.",
            "Clip once for each step, just before optimizer.step().",
            {"clipping"}};
  return {Cause::unexplained,
          fmt::format(
              "The gradient of step {} is not that of the loss, most in {} (error {:.2g}, tolerance {:.2g}).",
              step.number, comparison.tensor, comparison.error, comparison.tolerance),
          "Look for hooks or code that change the gradients between backward() and step().",
          {"backward"}};
}

// A forward pass in training mode, on rows that no other pass trains.
bool drops_rows(const Step& step) {
  return std::ranges::any_of(step.unused, [&](const Rows& rows) {
    return std::ranges::none_of(step.passes, [&](const Pass& pass) { return pass.inputs.tokens == rows; });
  });
}

// Whatever the loss is, an adapter on the head is there to be trained by it.
bool has_idle_head(const StepReading& step, const Facts& facts, const Tensors& gradients) {
  if (facts.method == "full" || facts.head != HeadKind::causal || norm(gradients) == 0) return false;
  std::set<std::string> adapter = step.head;
  std::erase_if(adapter, [&](const std::string& name) { return !facts.trainable.contains(name); });
  return !adapter.empty() && std::ranges::none_of(adapter, [&](const std::string& name) {
    return gradients.contains(name) && norm(gradients.at(name)) > 0;
  });
}

}  // namespace

void check_gradients(StepReading& step, const StepReading* earlier, const Facts& facts, OwnModel& model,
                     Findings& findings) {
  const Step& first = *step.ranks.front();
  const auto fails = [&](const Fault& fault) { findings.fails(Requirement::gradients, fault); };
  if (drops_rows(first) && earlier != nullptr && drops_rows(*earlier->ranks.front()))
    fails({Cause::last_micro_batch_only,
           fmt::format("In step {}, the loss of {} is never sent backward, so those rows are not trained on.",
                       step.number, counted(std::ssize(first.unused), "micro-batch", "micro-batches")),
           "Call backward() on each micro-batch's loss. Run any other forward pass under torch.no_grad().",
           {"backward"}});
  for (const std::string& name : first.uncleared) {
    const auto holds_it = [&](const ParameterGroup& group) { return group.tensors.contains(name); };
    if (std::ranges::any_of(
            first.updates,
            [&](const Update& update) { return std::ranges::any_of(update.groups, holds_it); }) &&
        (name.starts_with("outside.") || step.head.contains(name)))
      fails({Cause::stale_gradients,
             fmt::format("In step {}, the gradient of {} still holds that of the step before.", step.number,
                         name),
             "Call optimizer.zero_grad() after each optimizer.step().",
             {"step"}});
  }
  const Tensors observed = read_all(unclipped_gradients(first));
  if (!std::isfinite(norm(observed))) {
    return fails({Cause::not_finite,
                  fmt::format("The gradient of step {} is not finite.", step.number),
                  "A mean over no label is 0 / 0. Look for a micro-batch whose labels are all -100.",
                  {"loss", "backward"}});
  }
  if (facts.trainable.empty())
    return fails({Cause::wrong_tensors_train,
                  "Every weight of the model is frozen, so nothing is learned.",
                  "See that your names or patterns for what trains match the model's. An adapter puts "
                  "base_model.model. before them.",
                  {"adapter", "optimizer"}});
  if (has_idle_head(step, facts, observed)) {
    return fails(
        {Cause::gradient_missing,
         "The adapter on the head gets no gradient, so the loss is computed without it.",
         "A fused loss, such as Liger's, reads only the head's own weight. Switch that loss off, or take "
         "the head out of target_modules.",
         {"adapter", "loss"}});
  }
  if (!step.without_gradients.empty()) throw CannotJudge(step.without_gradients);

  Tensors expected = expected_gradients(step);
  for (const auto& [name, values] : observed) {
    const bool is_known =
        !name.starts_with("outside.") &&
        (!step.head.contains(name) || step.loss == Loss::usual || step.loss == Loss::bare_head);
    if (is_known) expected.try_emplace(name, values.size());
    if (!is_known && !facts.alignment)
      findings.leaves_out("the gradient of the head, and of what the program adds to the model",
                          "only the body's follows from a loss that tunefork cannot read");
  }
  if (expected.empty()) throw CannotJudge("only the head trains, under a loss that tunefork cannot read");
  if (norm(expected) == 0) throw CannotJudge(fmt::format("the loss of step {} has no gradient", step.number));

  const Comparison comparison = compare_directions(observed, expected);
  if (comparison.agrees()) step.scale = best_scale(observed, expected);
  const StoredTensors& weights = first.updates.front().before;
  if (!comparison.agrees() && comparison.flaw != Flaw::absent && norm(observed) > 0) {
    const Tensors bare = without_penalty(observed, weights);
    const Tensors bare_expected = without_penalty(expected, weights);
    if (compare_directions(bare, bare_expected).agrees()) {
      step.scale = best_scale(bare, bare_expected);
      findings.holds(Requirement::gradients);
      return findings.leaves_out("a penalty on the weights",
                                 "the loss has one, and the rest of the gradient was compared");
    }
  }
  findings.measured(Requirement::gradients, evidence_of(comparison, "gradient", step.number));
  if (comparison.agrees()) return;
  const Fault fault = other_fault(comparison, observed, expected, step, earlier, facts);
  const std::vector<Fault> missing = fault.cause == Cause::unexplained
                                         ? Diagnosis(step, facts, model, observed).missing_passes()
                                         : std::vector<Fault>{};
  std::ranges::for_each(missing, fails);
  // Once the ranks have drifted apart, the first one's weights no longer explain the others' passes.
  if (missing.empty() && (fault.cause != Cause::unexplained || !findings.has_failed(Requirement::gradients)))
    fails(fault);
}

}  // namespace tunefork::audit
