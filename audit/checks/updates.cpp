// What the optimizers do with the gradients that they are given.
#include <fmt/format.h>

#include <algorithm>

#include "audit/checks/checks.h"
#include "base/text.h"
#include "reference/descent.h"

namespace tunefork::audit {
namespace {

// The update is a difference of two weights in fp32, whose rounding is allowed for apart.
constexpr Tolerances update_tolerances{1e-3, 2e-5, 1e-3};

using States = std::map<std::string, OptimizerState>;

bool is_muon(const ParameterGroup& group) { return group.algorithm.starts_with("muon"); }

// Liu et al., "Muon is Scalable for LLM Training", equation 4, over the usual factor for tall matrices.
double muon_factor(const ParameterGroup& group, const OptimizerState& state) {
  return group.algorithm == "muon_as_large_as_adamw" ? 0.2 * std::sqrt(state.shape.at(1)) : 1;
}

bool is_known(const ParameterGroup& group, const Facts& facts) {
  const bool needs_whole_matrices =
      (group.algorithm == "adafactor" || is_muon(group)) && !facts.sharding.empty();
  return !group.algorithm.empty() && group.is_usual && !needs_whole_matrices;
}

Values change_of(const ParameterGroup& group, const Values& weight, Values gradient, OptimizerState& state) {
  ++state.updates;
  OptimizerSettings settings = group.settings;
  settings.algorithm = group.algorithm == "sgd"         ? Algorithm::sgd
                       : group.algorithm == "adafactor" ? Algorithm::adafactor
                       : is_muon(group)                 ? Algorithm::muon
                                                        : Algorithm::adamw;
  const bool decays_gradient = group.algorithm == "sgd" || group.algorithm == "adam";
  if (decays_gradient) gradient += settings.weight_decay * weight;
  if (group.algorithm == "sgd" && group.momentum > 0) {
    Values& velocity = state.moments.try_emplace("velocity", gradient.size()).first->second;
    velocity = group.momentum * velocity + gradient;
    gradient = group.nesterov ? Values(gradient + group.momentum * velocity) : velocity;
  }
  Values direction = optimizer_of(settings).direction(settings, gradient, state);
  state.divisor = {};
  direction *= muon_factor(group, state);
  if (!decays_gradient) direction += settings.weight_decay * weight;
  return -group.rate * direction;
}

const ParameterGroup* group_of(const Update& update, const std::string& name) {
  const auto found = std::ranges::find_if(
      update.groups, [&](const ParameterGroup& group) { return group.tensors.contains(name); });
  return found == update.groups.end() ? nullptr : &*found;
}

bool differ(const Stored& a, const Stored& b) {
  return a != b && (a.shape != b.shape || norm(Values(a.read() - b.read())) != 0);
}

class UpdateCheck {
 public:
  UpdateCheck(const Facts& facts, Findings& findings) : facts_(facts), findings_(findings) {}

  void take(const Step& step) {
    const bool follows = step.number == last_step_ + 1;
    has_states_ = has_states_ && follows;
    if (follows && weights_ != nullptr)
      check_nothing_moved(*weights_, step.updates.front().before, step.number);
    std::map<std::string, int> updated;
    for (const Update& update : step.updates) {
      for (const auto& [name, gradient] : update.gradients)
        updated[name] += group_of(update, name) == nullptr ? 0 : 1;
      check_others_stay(update);
      check_changes(update, step.number);
    }
    for (const auto& [name, count] : updated) {
      if (count > 1)
        fails(Cause::steps_and_updates_differ,
              fmt::format("{} is updated {} times with one gradient.", name, count),
              "Call step() once, and give each tensor to one optimizer.", "step");
    }
    std::erase_if(updated, [&](const auto& entry) {
      const StoredTensors& gradients = step.updates.front().gradients;
      return entry.second > 0 || !gradients.contains(entry.first) ||
             norm(gradients.at(entry.first).read()) == 0;
    });
    if (!updated.empty()) {
      fails(Cause::not_in_optimizer,
            fmt::format("No optimizer holds {} that get a gradient, such as {}, so they never change.",
                        counted(std::ssize(updated), "tensor"), updated.begin()->first),
            "Build the optimizer after the last change to the model, such as an adapter, a new head, "
            "resizing or sharding. Freeze what should not train.",
            "optimizer");
    }
    last_step_ = step.number;
    weights_ = &step.updates.back().after;
  }

 private:
  void fails(Cause cause, const std::string& summary, const char* fix, const char* role) {
    findings_.fails(Requirement::updates, {cause, summary, fix, {role}});
  }

  void check_nothing_moved(const StoredTensors& earlier, const StoredTensors& later, int number) {
    for (const auto& [name, weight] : later) {
      if (earlier.contains(name) && differ(earlier.at(name), weight))
        return fails(Cause::weights_changed_between_steps,
                     fmt::format("{} changes between steps {} and {}, outside any optimizer.", name,
                                 number - 1, number),
                     "Look for code that loads, copies or averages weights in the loop.", "step");
    }
  }

  void check_others_stay(const Update& update) {
    for (const auto& [name, weight] : update.after) {
      // A sharded tensor without a gradient may be given zeros, and then decays.
      const bool may_move =
          group_of(update, name) != nullptr &&
          (update.gradients.contains(name) || (facts_.trainable.contains(name) && !facts_.sharding.empty()));
      if (!may_move && update.before.contains(name) && differ(update.before.at(name), weight))
        return fails(Cause::frozen_weights_moved,
                     fmt::format("The optimizer's step changes {}, which it has no gradient for.", name),
                     "Leave it out of the optimizer.", "optimizer");
    }
  }

  void check_changes(const Update& update, int number) {
    if (facts_.clips_in_step > 0)
      findings_.leaves_out("DeepSpeed's own clipping",
                           "it shows only through the update, which under Adam hardly depends on it");
    const Tensors gradients = clipped(read_all(update.gradients), facts_.clips_in_step);
    if (!std::isfinite(norm(gradients))) return;  // which check_gradients has said
    Tensors observed;
    Tensors expected;
    std::map<Rounding, Tensors>
        rounded;  // what is expected of the tensors whose updates are rounded by design
    Tensors slack;
    bool is_new_optimizer = false;
    for (const auto& [name, gradient] : gradients) {
      const ParameterGroup* group = group_of(update, name);
      if (group == nullptr) continue;
      const Values weight = update.before.at(name).read();
      const Values& change = observed[name] = update.after.at(name).read() - weight;
      if (norm(change) == 0 && norm(gradient) > 1e-3 * norm(weight))
        fails(
            Cause::weights_do_not_move,
            fmt::format("{} has a gradient, and the step of {} leaves it as it is.", name, update.optimizer),
            "See that the optimizer holds the model's present parameters.", "optimizer");
      if (number == 1 && dot(change, gradient) > 0.1 * norm(change) * norm(gradient) &&
          (!is_known(*group, facts_) || update.has_own_step) && group->settings.weight_decay == 0)
        fails(Cause::unexplained,
              fmt::format("The first step of {} moves {} so that the loss rises.", update.optimizer, name),
              "Look at the sign of its update.", "optimizer");
      if (!is_known(*group, facts_) || !has_states_) {
        findings_.leaves_out(
            has_states_ ? "the arithmetic of " + update.optimizer : "the arithmetic of the later updates",
            has_states_ ? "the reference lacks it, so it was only seen to move the right tensors"
                        : "the steps before them were not recorded");
        continue;
      }
      is_new_optimizer =
          is_new_optimizer || optimizers_.try_emplace(name, update.number).first->second != update.number;
      Tensors& due = is_muon(*group)                   ? rounded[Rounding::matrices_in_bf16]
                     : group->in_8_bits.contains(name) ? rounded[Rounding::state_in_8_bits]
                                                       : expected;
      due[name] =
          change_of(*group, weight, gradient,
                    states_.try_emplace(name, OptimizerState{update.before.at(name).shape}).first->second);
      if (&due != &expected) allow_for_rounding(*group, name, change, due[name]);
      slack[name] = storage_roundoff("float32") * std::abs(weight);
    }
    for (const auto& [rounding, due] : rounded) {
      if (norm(due) > 0)
        weigh(compare(observed, due, tolerances_for(rounding), slack), update, number, is_new_optimizer);
    }
    if (norm(expected) > 0)
      weigh(compare(observed, expected, update_tolerances, slack), update, number, is_new_optimizer);
  }

  void allow_for_rounding(const ParameterGroup& group, const std::string& name, const Values& change,
                          Values& due) {
    const OptimizerState& state = states_.at(name);
    const auto left_to_rounding =
        optimizer_of({is_muon(group) ? Algorithm::muon : Algorithm::adamw_8bit}).left_to_rounding;
    const double size = group.rate * muon_factor(group, state);
    due += size * left_to_rounding(state, (change - due) / size);
    if (is_muon(group)) return;
    // 1 at the elements whose state is too small for its 8 bits.
    const Values jumps = left_to_rounding(state, Values(1, due.size())) * (change - due);
    if (norm(jumps) <= tolerances_for(Rounding::state_in_8_bits).relative * norm(due)) return;
    fails(
        Cause::second_moment_rounds_to_zero,
        fmt::format("Some weights of {} jump by up to {:.3g} times the learning rate, because 8 bits round "
                    "their second moment to zero.",
                    name, std::abs(jumps).max() / size),
        "Keep that tensor's state in 32 bits, as Trainer does for embeddings with optim=\"adamw_bnb_8bit\".",
        "optimizer");
    due += jumps;
  }

  void weigh(const Comparison& comparison, const Update& update, int number, bool is_new_optimizer) {
    if (!comparison.agrees() && update.has_own_step)
      return findings_.leaves_out(
          "the arithmetic of " + update.optimizer,
          "its step is the program's own, so it was only seen to move the right tensors");
    findings_.measured(Requirement::updates, evidence_of(comparison, "update", number));
    if (comparison.agrees()) return;
    if (is_new_optimizer)
      return fails(
          Cause::optimizer_rebuilt,
          fmt::format("Step {} has a new optimizer, which has forgotten the moments of the steps before.",
                      number),
          "Build the optimizer once, before the loop.", "optimizer");
    if (!findings_.has_failed(Requirement::updates))
      fails(
          Cause::unexplained,
          fmt::format("The update of step {} is not that of {} with its settings, most in {} (error {:.2g}, "
                      "tolerance {:.2g}).",
                      number, update.optimizer, comparison.tensor, comparison.error, comparison.tolerance),
          "Look for a tensor that is in the optimizer twice, or for code that changes the optimizer's state.",
          "optimizer");
  }

  const Facts& facts_;
  Findings& findings_;
  States states_;
  std::map<std::string, int> optimizers_;  // that first updated each tensor
  bool has_states_ = true;
  int last_step_ = 0;
  const StoredTensors* weights_ = nullptr;  // after the last step
};

}  // namespace

void check_updates(const Reading& reading, Findings& findings) {
  findings.holds(Requirement::updates);
  UpdateCheck check(reading.facts(), findings);
  for (const StepReading& step : reading.steps) check.take(*step.ranks.front());
}

void check_what_trains(const Reading& reading, Findings& findings) {
  const Facts& facts = reading.facts();
  if (facts.head == HeadKind::other && !facts.frozen_head.empty()) {
    findings.fails(
        Requirement::updates,
        {Cause::new_head_frozen,
         fmt::format("The layer '{}' that the program adds to the model does not train.", facts.frozen_head),
         "Set requires_grad on it, after whatever freezes the rest.",
         {"optimizer"}});
  }
  const bool is_new = facts.head == HeadKind::classifier && !facts.checkpoint_class.empty() &&
                      !facts.checkpoint_class.ends_with("ForSequenceClassification");
  const std::set<std::string>& head = reading.steps.front().outside_body;
  if (!is_new || head.empty() ||
      std::ranges::any_of(head, [&](const std::string& name) { return facts.trainable.contains(name); }))
    return;
  findings.fails(
      Requirement::updates,
      {Cause::new_head_frozen,
       fmt::format("The classifier's head ({}) is new and random, and does not train. It is not "
                   "saved with an adapter either.",
                   *head.begin()),
       facts.method == "full"
           ? "Set requires_grad on it, after whatever freezes the rest."
           : "Give the adapter's config task_type=\"SEQ_CLS\", or name the head in modules_to_save.",
       {"adapter", "loading"}});
}

}  // namespace tunefork::audit
