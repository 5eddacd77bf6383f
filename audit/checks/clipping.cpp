// When the gradient is clipped, and to what.
#include <fmt/format.h>

#include <algorithm>

#include "audit/checks/checks.h"
#include "reference/descent.h"

namespace tunefork::audit {
namespace {

Tensors as_clipped(Tensors gradients, const Clip& clip) {
  Tensors chosen;
  for (const auto& [name, values] : gradients) {
    if (!clip.tensors || clip.tensors->contains(name)) chosen[name] = values;
  }
  if (clip.kind == "norm") chosen = clipped(chosen, clip.limit);
  for (auto& [name, values] : chosen) {
    for (double& value : values)
      value = clip.kind == "value" ? std::clamp(value, -clip.limit, clip.limit) : value;
    gradients[name] = values;
  }
  return gradients;
}

}  // namespace

bool is_clipped_early(const Step& step) {
  return std::ranges::any_of(step.clips, [&](const Clip& clip) {
    return clip.passes > 0 && clip.passes < step.passes.size() && !clip.after_update;
  });
}

void check_clipping(StepReading& step, const Facts& facts, Findings& findings) {
  const Step& first = *step.ranks.front();
  if (first.clips.empty()) return;
  findings.holds(Requirement::clipping);
  const auto fails = [&](Cause cause, const std::string& summary, const char* fix) {
    findings.fails(Requirement::clipping, {cause, summary, fix, {"clipping"}});
  };
  if (is_clipped_early(first))
    fails(Cause::clipped_too_early, "The gradient is clipped while it is still being accumulated.",
          "Clip once for each step, just before optimizer.step().");
  std::vector<Clip> clips;
  std::ranges::copy_if(first.clips, std::back_inserter(clips), [&](const Clip& clip) {
    return clip.passes >= first.passes.size() && !clip.after_update;
  });
  if (clips.empty() && !is_clipped_early(first))
    fails(Cause::not_clipped,
          "The gradient is clipped before backward() or after step(), which does nothing.",
          "Clip between backward() and step().");
  if (std::ranges::any_of(clips, [](const Clip& clip) { return clip.tensors && clip.tensors->empty(); }))
    fails(Cause::not_clipped,
          fmt::format("In step {}, clipping is given none of the model's parameters, and does nothing.",
                      step.number),
          "model.parameters() can be gone through only once. Call it anew for each step, or make a list of "
          "it.");
  if (const auto calls = std::ranges::count(clips, "norm", &Clip::kind); calls > 1)
    findings.remark(
        fmt::format("A step clips by norm {} times, and not the whole gradient once. Unless you mean that, "
                    "pass all parameters to one clip_grad_norm_().",
                    calls));
  if (clips.empty() || first.unclipped.empty()) return;
  if (std::ranges::count(clips, "other", &Clip::kind) > 0)
    return findings.leaves_out("clipping", "it is by another norm than the Euclidean");

  const Tensors unclipped = read_all(first.unclipped);
  const Tensors observed = read_all(first.updates.front().gradients);
  if (!std::isnormal(norm(unclipped)) || !std::isnormal(norm(observed)))
    return;  // which check_gradients has said
  const auto after_clips = [&](Tensors gradients) {
    for (const Clip& clip : clips) gradients = as_clipped(std::move(gradients), clip);
    return gradients;
  };
  const Tensors expected = after_clips(unclipped);
  const Comparison comparison = compare(observed, expected, fp32_tolerances);
  findings.measured(Requirement::clipping, evidence_of(comparison, "clipped gradient", step.number));
  if (comparison.agrees()) return;
  const double later_factor = best_scale(observed, expected);
  const bool is_sharded = !facts.sharding.empty() && later_factor > 1;
  if (compare_directions(observed, expected).agrees() && !is_sharded) {
    if (step.scale) *step.scale *= later_factor;
    fails(
        Cause::clipped_to_wrong_norm,
        fmt::format(
            "The gradient is clipped, and only then multiplied by {:.3g}, so the limit is in effect {:.3g}.",
            later_factor, later_factor * clips.front().limit),
        "Call scaler.unscale_(optimizer), and do any other dividing, before you clip.");
  } else if (is_sharded) {
    fails(Cause::clipped_by_shard, "Each rank clips by the norm of its own part of the gradient.",
          "Under FSDP, call model.clip_grad_norm_(), or accelerator.clip_grad_norm_().");
  } else {
    fails(Cause::unexplained,
          fmt::format("After clipping, the gradient of step {} is not the clipped one, most in {}.",
                      step.number, comparison.tensor),
          "Look for code that changes it between clipping and step().");
  }
}

}  // namespace tunefork::audit
