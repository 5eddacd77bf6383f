#include "base/enums.h"
#include "suites/table.h"

namespace tunefork::suites {
namespace {

constexpr RowPlan answers(int steps, int more = 0) {
  return {.count = more, .steps = steps, .ragged = true, .labels = Labels::completion};
}
constexpr RowPlan equal_answers(int steps) { return {.steps = steps, .labels = Labels::completion}; }

// The scenarios under that objective, whose name they get in front. Most have its requirement. Unless they
// say otherwise they take two steps, since in the first a copied reference model is the policy.
Scenarios under(Alignment objective, Scenarios scenarios) {
  for (Scenario& scenario : scenarios) {
    scenario.name = dashed(objective) + "-" + scenario.name;
    if (scenario.requirement == nullptr) scenario.requirement = magic_enum::enum_name(objective).data();
    if (scenario.job.rows == Job{}.rows) scenario.job.rows = answers(2);
    scenario.job.alignment.objective = objective;
    scenario.job = with_objective(scenario.job);
  }
  return scenarios;
}

Scenario of(const std::string& name, const AlignmentSettings& settings) {
  return {name, nullptr, {.alignment = settings}};
}

// How any objective is crossed with batches, ranks, adapters and checkpoints.
std::vector<Cases> crossed(Alignment objective) {
  const auto with = [&](const char* name, const char* requirement, void (*change)(Job&)) {
    Job job{.rows = answers(2)};
    change(job);
    return under(objective, {{name, requirement, job}});
  };
  const Scenarios loss = with("loss", nullptr, [](Job&) {});
  const Scenarios accumulation =
      with("accumulation", "objective-split", [](Job& job) { job.accumulation = 2; });
  const Scenarios resumed = with("resumed", "resume-state", [](Job& job) {
    job.optimizer = sensitive_adamw;
    job.follow_up = FollowUp::resume;
    job.save_step = 1;
  });
  std::vector<Cases> tables{
      cases(loss, llama, {full, lora}, {single}),
      cases(loss, {"qwen2.5-14b", "gpt2", "gemma-3-27b"}, {full}, {single}),
      cases(accumulation, llama, {full}, {single, ddp(2), fsdp1(2), fsdp2(2), zero2(2), zero3(2)}),
      cases(accumulation, llama, {lora}, {ddp(2), fsdp2(2), zero3(2)}),
      cases(resumed, llama, {full, lora}, {single}),
      cases(with("pad-is-eos", "end-token", [](Job& job) { job.loader.pad_token = PadToken::eos; }), llama,
            {full}, {single}),
      cases(with("chat", nullptr, [](Job& job) { job.sft.format = DatasetFormat::chat_completion; }), llama,
            {full}, {single})};
  if (objective == Alignment::grpo) return tables;  // which drops the prompts that fill no batch
  const auto short_last_batch = [](Job& job) {
    job.accumulation = 2;
    job.rows.steps = 1;
    job.rows.count = 3;
  };
  tables.push_back(
      cases(with("short-last-batch", "objective-split", short_last_batch), llama, {full}, {single}));
  tables.push_back(
      cases(with("last-batch", "every-row", [](Job& job) { job.rows.count = 1; }), llama, {full}, {ddp(2)}));
  return tables;
}

Scenarios of_reference_models() {
  return {
      of("given-reference", {.reference = {.given = true}}),
      of("precomputed-reference", {.reference = {.precomputed = true}}),
      {"synchronised-reference",
       nullptr,
       {.rows = answers(3), .alignment = {.reference = {.sync_steps = 1}}}},
      {"precomputed-resumed",
       "resume-state",
       {.alignment = {.reference = {.precomputed = true}}, .follow_up = FollowUp::resume, .save_step = 1}},
      {"synchronised-resumed",
       "resume-state",
       {.alignment = {.reference = {.sync_steps = 1}}, .follow_up = FollowUp::resume, .save_step = 1}}};
}

const Scenario cut{"long-rows", nullptr, {.sft = {.max_length = 8}}};

std::vector<Cases> dpo_tables() {
  const auto given = [](const std::string& name, const DpoSettings& dpo) {
    return of(name, {.beta = 0.3, .reference = {.given = true}, .dpo = dpo});
  };
  Scenarios options{given("sft", {.sft_weight = 0.5}),
                    given("rpo", {.sft_weight = 0.5, .sft_as_rpo = true}),
                    given("ld-alpha", {.tail_weight = 0.5}),
                    given("weighted", {.weighted = true}),
                    cut,
                    {"sft-accumulation",
                     "objective-split",
                     {.accumulation = 2, .alignment = {.dpo = {.sft_weight = 0.5}}}}};
  Scenarios formulas;
  for (const DpoLoss loss : every<DpoLoss>()) formulas.push_back(given(dashed(loss), {.loss = loss}));
  for (const Divergence divergence : every<Divergence>()) {
    if (divergence != Divergence::reverse_kl)
      formulas.push_back(given(dashed(divergence), {.divergence = divergence}));
  }
  // With prompts of one token, a fault in padding them hides no formula.
  for (Scenario& scenario : formulas) options.emplace_back(scenario).job.rows = ragged_steps(2);
  const Scenarios references = under(Alignment::dpo, of_reference_models());
  return {cases(under(Alignment::dpo, options), llama, {full}, {single}),
          cases(references, llama, {full}, {single}), cases({references[1]}, llama, {lora}, {single, ddp(2)}),
          cases({references[0], references[2]}, llama, {full}, {fsdp1(2), fsdp2(2), zero3(2)})};
}

std::vector<Cases> kto_tables() {
  const ReferenceModel given{.given = true};
  const Scenarios options{
      of("weights", {.reference = given, .kto = {.desirable_weight = 1.5, .undesirable_weight = 0.5}}),
      of("apo-zero", {.reference = given, .kto = {.loss = KtoLoss::apo_zero_unpaired}}), cut};
  const Scenarios references = under(Alignment::kto, of_reference_models());
  const Scenario short_last{
      "given-last-batch", nullptr, {.rows = answers(1, 1), .alignment = {.reference = given}}};
  return {cases(under(Alignment::kto, options), llama, {full}, {single}),
          cases(references, llama, {full}, {single}),
          cases({references[0], under(Alignment::kto, {short_last})[0]}, llama, {full}, {ddp(2)}),
          cases({references[1]}, llama, {lora}, {single})};
}

std::vector<Cases> grpo_tables() {
  const auto in_groups = [](const std::string& name, const GrpoSettings& grpo) {
    return Scenario{name, nullptr, {.batch = 4, .accumulation = 2, .alignment = {.grpo = grpo}}};
  };
  // A second pass over the same completions has ratios away from 1, some of them beyond these limits.
  const auto twice = [&](const std::string& name, GrpoSettings grpo) {
    grpo.iterations = 2;
    grpo.epsilon = 0.02;
    Scenario scenario = in_groups(name, grpo);
    scenario.job.rows = answers(1);
    return scenario;
  };
  const auto ahead = [](const char* name, const RowPlan& rows, int steps) {
    return Scenario{name,
                    "objective-split",
                    {.rows = rows, .accumulation = 2, .alignment = {.grpo = {.generation_steps = steps}}}};
  };
  using enum GrpoLoss;
  const Scenarios options{
      in_groups("by-completion", {.loss = grpo}),
      in_groups("bnpo", {.loss = bnpo}),
      in_groups("dr-grpo", {.loss = dr_grpo, .longest_completion = 9}),
      in_groups("mask-truncated", {.masks_truncated = true}),
      in_groups("by-completion-mask-truncated", {.loss = grpo, .masks_truncated = true}),
      in_groups("temperature", {.temperature = 0.7}),
      in_groups("two-rewards", {.two_rewards = true}),
      in_groups("normalise-each-reward", {.two_rewards = true, .normalises_each_reward = true}),
      in_groups("scale-by-batch", {.scaling = RewardScaling::batch}),
      in_groups("unscaled", {.scaling = RewardScaling::none}),
      in_groups("kl", {.kl = 0.5}),
      in_groups("kl-by-ratio", {.kl = 0.5, .kl_by_ratio = true}),
      in_groups("entropy-share", {.entropy_share = 0.4}),
      in_groups("entropy-bonus", {.entropy_bonus = 0.5}),
      twice("clipping", {}),
      twice("clip-higher", {.epsilon_high = 0.1}),
      twice("delta", {.delta = 1.03}),
      twice("sequence-level", {.loss = grpo, .sequence_level = true}),
      twice("cispo", {.loss = cispo, .epsilon_high = 1.05}),
      twice("sapo", {.loss = sapo, .sapo_negative = 3}),
      twice("luspo", {.loss = luspo, .sequence_level = true}),
      twice("off-policy-mask", {.off_policy_threshold = 0.02}),
      ahead("generate-ahead", equal_answers(2), 4),
      ahead("generate-each-batch", equal_answers(2), 1),
      ahead("generate-ahead-ragged", answers(2), 4),
      {"equal-completions", nullptr, {.rows = equal_answers(2), .batch = 4}},
      {"synchronised-reference",
       nullptr,
       {.rows = answers(3), .alignment = {.reference = {.sync_steps = 1}, .grpo = {.kl = 0.5}}}}};
  const Scenarios over_ranks{
      {"group-over-ranks", "objective-split", {.alignment = {.grpo = {.generations = 4}}}},
      in_groups("kl", {.kl = 0.5}),
      in_groups("bnpo", {.loss = bnpo}),
      in_groups("entropy-share", {.entropy_share = 0.4})};
  const Scenarios generating = under(
      Alignment::grpo, {{"generate", "sampling", {.batch = 4, .alignment = {.grpo = {.generates = true}}}}});
  const Scenarios spread = under(Alignment::grpo, over_ranks);
  return {cases(under(Alignment::grpo, options), llama, {full}, {single}),
          cases(spread, llama, {full}, {ddp(2)}),
          cases({spread[1]}, llama, {lora}, {single}),
          cases({spread[1]}, llama, {full}, {fsdp2(2), zero3(2)}),
          cases(generating, llama, {full, lora}, {single}),
          cases(generating, llama, {full}, {ddp(2), fsdp2(2), zero3(2)})};
}

}  // namespace

// TRL's trainers for preferences and rewards descend the losses of their papers.
Suite objectives() {
  using enum Alignment;
  const Scenarios of_orpo{
      of("beta", {.beta = 0.5}),
      {"equal-rows-accumulation", "objective-split", {.rows = equal_answers(2), .accumulation = 2}},
      {"long-rows", nullptr, {.rows = ragged_steps(2), .sft = {.max_length = 5}}}};
  const Scenarios of_reward{of("margins", {.reward = {.margins = true}}),
                            of("centering", {.reward = {.centering = 0.1}}),
                            {"long-rows", nullptr, {.sft = {.max_length = 16}}}};
  Suite suite{"objectives",
              {cases(under(orpo, of_orpo), llama, {full}, {single}),
               cases(under(reward, of_reward), llama, {full}, {single})},
              {{"dpo", "DPO descends the loss of its paper"},
               {"orpo", "ORPO descends the loss of its paper"},
               {"kto", "KTO descends the loss of its paper"},
               {"reward", "A reward model learns to score the chosen answer higher"},
               {"grpo", "GRPO descends the loss of its paper"},
               {"objective-split", "A preference or reward loss does not depend on how its rows are split"},
               {"sampling", "GRPO's completions are those of the model that trains"}}};
  for (const std::vector<Cases>& tables : {crossed(dpo), dpo_tables(), crossed(orpo), crossed(kto),
                                           kto_tables(), crossed(reward), crossed(grpo), grpo_tables()})
    suite.tables.insert(suite.tables.end(), tables.begin(), tables.end());
  return suite;
}

}  // namespace tunefork::suites
