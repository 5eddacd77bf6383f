#include "reference/alignment.h"

#include "reference/objectives/examples.h"

namespace tunefork {
namespace {

std::vector<TensorExample> as_tensors(const ScoredBatch& batch) {
  std::vector<TensorExample> examples;
  for (const ScoredExample& scored : batch) {
    TensorExample& example = examples.emplace_back(TensorExample{.target = scored.target});
    for (const auto& [policy, reference, sampler] : scored.completions) {
      example.completions.push_back(
          {tensor_of(policy.values).requires_grad_(), tensor_of(policy.entropies).requires_grad_(),
           tensor_of(policy.log_squares), tensor_of(reference), tensor_of(sampler)});
    }
  }
  return examples;
}

Values take_gradient(const Tensor& leaf) {
  const Tensor gradient = std::exchange(leaf.mutable_grad(), Tensor());
  return gradient.defined() && leaf.numel() > 0 ? values_of(gradient) : Values(leaf.numel());
}

}  // namespace

std::vector<Term> terms_of(const AlignmentSettings& settings, const ScoredBatch& own,
                           const std::vector<ScoredBatch>& round) {
  const std::vector<TensorExample> examples = as_tensors(own);
  std::vector<Term> terms;
  for (const RowLoss& loss : alignment_of(settings.objective).losses(settings, examples, round)) {
    if (loss.sum.requires_grad()) loss.sum.backward({}, true);
    Term& term = terms.emplace_back(Term{loss.sum.item<double>(), loss.labels});
    for (const TensorExample& example : examples) {
      std::vector<TokenScores>& slopes = term.slopes.emplace_back();
      for (const Completion& completion : example.completions)
        slopes.push_back({take_gradient(completion.policy), take_gradient(completion.entropies)});
    }
  }
  return terms;
}

Row with_every_label(const Row& row) {
  return completed_prompt({row.tokens.front()}, {row.tokens.begin() + 1, row.tokens.end()});
}

Keywords alignment_arguments(const Job& job) {
  Keywords arguments = alignment_of(job.alignment.objective).arguments(job);
  const ReferenceModel& reference = job.alignment.reference;
  arguments.set_if(reference.precomputed, "precompute_ref_log_probs", true);
  if (reference.sync_steps > 0) {
    arguments.update({{"sync_ref_model", true},
                      {"ref_model_sync_steps", reference.sync_steps},
                      {"ref_model_mixup_alpha", reference.sync_share}});
  }
  arguments.set_if(job.sft.max_length > 0, "max_length", job.sft.max_length);
  return arguments;
}

Needs alignment_needs(const Job& job) {
  if (!is_aligning(job)) return {};
  const std::string config = alignment_of(job.alignment.objective).name + "Config";
  // Before it had these weights, GRPOTrainer counted its batches in prompts.
  Needs needs =
      needs_among({{true, Feature::in_trl(config)},
                   // Before that name, they also took their data in other forms.
                   {true, Feature::in_trl("TRL's trainers", "processing_class")},
                   {is_grpo(job), Feature::in_trl(config, "reward_weights")},
                   {job.sft.max_length > 0, Feature::in_trl(config, "one limit for a row's length")},
                   {job.alignment.grpo.kl_by_ratio, Feature::in_trl(config, "use_bias_correction_kl")}});
  const Keywords arguments = alignment_arguments(job);
  for (const auto& [keyword, expression] : arguments.tree().items()) {
    needs.push_back(Feature::in_trl(config, keyword));
    for (const OrderedJson& word : expression.at("value")) {
      if (word.is_string()) needs.push_back(Feature::in_trl(config, word.dump()));
    }
  }
  return needs;
}

}  // namespace tunefork
