// Each document's forward pass, and each position's target.
#include <fmt/format.h>

#include <algorithm>

#include "audit/checks/checks.h"
#include "base/errors.h"

namespace tunefork::audit {
namespace {

// Which documents give another output than when run alone.
struct Differences {
  int documents = 0;
  int differing = 0;
  int after_another = 0;    // of those, in a row that has one before them
  int beside_unmasked = 0;  // with padding that the model was not told of
  int after_padding = 0;
  double largest = 0;
};

Differences differences_in(const StepReading& step) {
  Differences found;
  for (const PassReading& reading : step.passes) {
    for (std::size_t row = 0; row < reading.rows.size(); ++row) {
      const RowLayout& layout = reading.rows[row];
      const Rows& mask = reading.pass->inputs.mask;
      const bool is_unmasked =
          std::ranges::count(layout.is_padding, true) > (mask.empty() ? 0 : std::ranges::count(mask[row], 0));
      for (std::size_t i = 0; i < layout.documents.size(); ++i) {
        const double distance = reading.distances[row][i];
        ++found.documents;
        found.largest = std::max(found.largest, std::isnan(distance) ? INFINITY : distance);
        if (distance <= forward_tolerance) continue;
        ++found.differing;
        if (i > 0) {
          ++found.after_another;
        } else if (is_unmasked) {
          ++found.beside_unmasked;
        } else if (layout.documents[i].begin > 0) {
          ++found.after_padding;
        }
      }
    }
  }
  return found;
}

Fault forward_fault(const Differences& found, const StepReading& step, const Facts& facts, OwnModel& model) {
  const std::string extent =
      fmt::format("In step {}, {} of {} documents give another output than when run alone, by up to {:.2g}.",
                  step.number, found.differing, found.documents, found.largest);
  if (std::isinf(found.largest))
    return {Cause::not_finite,
            fmt::format("The model's output is not finite in step {}.", step.number),
            "Look for a row that is all padding, or a batch without a label in an earlier step.",
            {"forward"}};
  if (found.after_another == found.differing) {
    if (facts.attention_replaced)
      throw CannotJudge(
          "this release of transformers cannot keep packed documents apart without FlashAttention's own "
          "kernels");
    return {Cause::packed_rows_leak,
            "Packed documents attend to the ones before them in their row. " + extent,
            "Pass position_ids that restart with each document, no attention_mask, and use_cache=False. If "
            "you do, this "
            "architecture or attention cannot keep them apart: do not pack.",
            {"collator", "forward", "trainer"}};
  }
  if (found.beside_unmasked + found.after_another == found.differing)
    return {Cause::padding_attended,
            "Tokens attend to the padding of their row. " + extent,
            "Pass the model an attention_mask that is 0 at the padding.",
            {"forward", "collator"}};
  if (found.after_padding == found.differing)
    return {Cause::padding_shifts_positions,
            "Padding on the left moves each row to other positions. " + extent,
            "Pad on the right, or pass position_ids that start at each row's first token.",
            {"collator", "forward"}};
  if (facts.attention != step.attention && distance_with(facts.attention, step, model) <= forward_tolerance)
    return {Cause::kernels_disagree,
            fmt::format("With {} attention, this model computes something else than it is defined to. {}",
                        facts.attention, extent),
            "Load it with attn_implementation=\"eager\".",
            {"loading"}};
  return {Cause::unexplained,
          "The program's model does not compute what the stack's own does with the same weights. " + extent,
          "Look for a patch or a hook that changes the model's layers, masks or positions.",
          {"forward"}};
}

// A mean over a row sends the same gradient to each position, and reading the last sends it to one.
bool pools_padding(const PassReading& reading) {
  const Values gradient = reading.pass->gradient.read();
  const std::size_t width = reading.pass->gradient.shape.back();
  const auto at = [&](const Trained& one) -> Values {
    return gradient[std::slice((one.row * reading.pass->gradient.shape[1] + one.position) * width, width, 1)];
  };
  const auto is_padding = [&](const Trained& one) {
    const std::int64_t column = next_column(reading, one) - 1;
    return column >= 0 && reading.rows[one.row].is_padding[column];
  };
  for (int row = 0; row < std::ssize(reading.rows); ++row) {
    const auto own = std::ranges::equal_range(reading.trained, row, {}, &Trained::row);
    const auto padding = std::ranges::find_if(own, is_padding);
    if (padding == own.end()) continue;
    if (own.size() == 1 || std::ranges::any_of(own, [&](const Trained& one) {
          return !is_padding(one) && norm(Values(at(one) - at(*padding))) <= 1e-5 * norm(at(one));
        }))
      return true;
  }
  return false;
}

Fault target_fault(Target target, const Trained& example, const PassReading& reading, const Facts& facts) {
  if (target == Target::own)
    return {
        Cause::labels_not_shifted,
        "Each position is trained to predict the token that it was just given, so the model learns to copy.",
        "Shift before the loss: logits[:, :-1] against labels[:, 1:].",
        {"loss", "backward"}};
  if (target == Target::after_next)
    return {Cause::labels_shifted_twice,
            "Each position is trained to predict the token after the next.",
            "The model shifts the labels itself. Give it labels that line up with input_ids.",
            {"collator", "loss", "forward"}};
  const std::vector<double>& labels = reading.rows[example.row].labels;
  const std::string what =
      facts.head == HeadKind::classifier
          ? fmt::format("Row {} of a batch has the class {}, and is trained on class {}.", example.row,
                        labels.at(0), example.label)
          : fmt::format(
                "Positions are trained to predict other tokens than the next, such as id {} at position {}.",
                example.label, example.position);
  return {Cause::wrong_targets,
          what,
          "See that the labels line up with input_ids, row by row and token by token, and are padded on the "
          "same side.",
          {"collator", "loss", "forward"}};
}

}  // namespace

void check_activation(StepReading& step, const Facts& facts, OwnModel& model, Findings& findings) {
  const double distance = differences_in(step).largest;
  if (distance < forward_tolerance / 10 || !model.use_exact_gelu(true)) return;
  if (!(distance_with(step.attention, step, model) < distance / 10)) {
    model.use_exact_gelu(false);
    return;
  }
  findings.fails(
      Requirement::forward,
      {Cause::activation_replaced,
       fmt::format("The model computes the exact GELU, and was pretrained with its approximation by tanh. "
                   "Its outputs differ by up to {:.2g}.",
                   distance),
       "Switch off the kernel that replaces its MLP. In axolotl, set lora_mlp_kernel: false.",
       {"loading"}});
  run_documents(step, facts, model);
}

void check_forward(const StepReading& step, const Facts& facts, OwnModel& model, Findings& findings) {
  const Differences found = differences_in(step);
  if (found.documents == 0)
    throw CannotJudge(fmt::format("the rows of step {} are all padding", step.number));
  findings.measured(Requirement::forward, {found.documents, "output", "a document", step.number, 0,
                                           found.largest, forward_tolerance});
  if (found.differing > 0) {
    const Fault fault = forward_fault(found, step, facts, model);
    if (fault.cause == Cause::unexplained &&
        std::ranges::any_of(step.passes, [](const PassReading& own) { return own.pass->has_own_mask; }))
      throw CannotJudge(
          "the program passes a 4D attention_mask that may do more than keep packed documents apart");
    findings.fails(Requirement::forward, fault);
  }
  if (step.loss == Loss::bare_head) {
    findings.fails(Requirement::forward,
                   {Cause::logits_not_transformed,
                    "The loss is computed from logits that lack the model's own scale or soft cap.",
                    "Take the logits from the model, and not from its hidden states times the head's weight.",
                    {"loss", "trainer"}});
  }
  if (facts.head != HeadKind::classifier && step.loss == Loss::own &&
      std::ranges::any_of(step.passes, pools_padding)) {
    findings.fails(Requirement::forward,
                   {Cause::pools_padding,
                    "The head pools the hidden states of the padding, so a row's result depends on the other "
                    "rows of its batch.",
                    "Pool by attention_mask: average over the real tokens, or take the last of them.",
                    {"forward"}});
  }
  const bool is_in_eval_mode =
      std::ranges::none_of(step.passes, [](const PassReading& own) { return own.pass->training; });
  if (is_in_eval_mode)
    findings.remark(
        "The model trains in eval mode, so any dropout and gradient checkpointing are off. model.train() "
        "switches them on.");
}

void check_targets(const StepReading& step, const Facts& facts, Findings& findings) {
  if (facts.softmax_before_loss) {
    return findings.fails(Requirement::targets, {Cause::softmax_twice,
                                                 "cross_entropy is given probabilities, and takes their "
                                                 "softmax again, so the loss hardly depends on the model.",
                                                 "Give it the logits.",
                                                 {"loss"}});
  }
  if (step.loss == Loss::own && facts.alignment) return;  // check_objective says what it has judged
  if (step.loss == Loss::own)
    return findings.leaves_out("what the loss aims at", "it is not a cross-entropy that tunefork can read");
  if (facts.head == HeadKind::classifier && step.passes.front().rows.front().labels.empty())
    return findings.leaves_out("whether each row is trained on its own class",
                               "no DataLoader gave a dict with its `input_ids` and `labels`");
  findings.holds(Requirement::targets);
  // A token can equal its neighbour, so the commonest reading is the one.
  std::map<Target, std::vector<std::pair<const Trained*, const PassReading*>>> wrong;
  for (const PassReading& reading : step.passes) {
    for (const Trained& one : reading.trained) {
      if (one.target != Target::next && one.target != Target::unknown)
        wrong[one.target].emplace_back(&one, &reading);
    }
  }
  if (wrong.empty()) return;
  const auto& [target, positions] =
      *std::ranges::max_element(wrong, {}, [](const auto& entry) { return entry.second.size(); });
  findings.fails(Requirement::targets,
                 target_fault(target, *positions.front().first, *positions.front().second, facts));
}

}  // namespace tunefork::audit
