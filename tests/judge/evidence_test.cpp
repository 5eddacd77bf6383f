// Each claim holds on a real Trace of the default stack, and is an `error` once its evidence is taken away.
#include <gmock/gmock.h>

#include <list>

#include "engine/engine.h"
#include "engine/job_plan.h"
#include "judge/claims.h"
#include "judge/judge.h"
#include "judge/whole_case.h"
#include "tests/judge/default_ranks.h"

namespace tunefork {
namespace {

// All that the judge is given.
struct Recorded {
  Job job;
  Trace trace;
  std::optional<SecondJob> follow_up;
};

struct Loss {
  Claim claim;
  std::string what;
  std::string case_id;  // suite and scenario; Llama is fully fine-tuned
  std::string layout;
  std::function<void(Recorded&)> lose;
  Devices devices = Devices::cpu;
  std::string method = "full";
};

// Each loss is as small as it can be: of the last rank, and of its last step.
auto of_rank(const std::function<void(RankTrace&)>& lose) {
  return [=](Recorded& recorded) { lose(recorded.trace.ranks.back()); };
}

auto of_step(const std::function<void(Step&)>& lose) {
  return of_rank([=](RankTrace& rank) { lose(rank.steps.back()); });
}

auto of_follow_up(const std::function<void(RankTrace&)>& lose) {
  return [=](Recorded& recorded) { lose(recorded.follow_up->trace.ranks.back()); };
}

void drop_follow_up(Recorded& recorded) { recorded.follow_up.reset(); }
void drop_projections(Step& step) { step.effects.projections.clear(); }
void drop_batches(RankTrace& rank) {
  for (Step& step : rank.steps) step.batches.clear();
}

const std::vector<Loss>& losses() {
  using enum Claim;
  constexpr Devices gpus = Devices::virtual_gpus;
  static const std::vector<Loss> all{
      {finishes, "a_rank", "data_parallel/three-steps", "ddp2",
       [](Recorded& r) { r.trace.ranks.pop_back(); }},
      {refusal, "the_job_without_the_id", "vocabulary/token-beyond-table", "single", drop_follow_up},
      {delivery, "the_sums", "fabric/all-reduce", "ddp2",
       of_rank([](RankTrace& r) { r.deliveries.clear(); })},
      {strategy, "the_wrapper", "data_parallel/three-steps", "ddp2",
       of_rank([](RankTrace& r) { r.engagement = {}; })},
      {strategy, "the_shards", "sharding/accumulation", "fsdp2x2",
       of_rank([](RankTrace& r) { r.engagement.held = 0; })},
      {offload, "where_layers_ran", "sharding/offload", "fsdp2x2", of_step(drop_projections), gpus},
      {precision, "the_dtypes", "precision/bf16-autocast", "single", of_step(drop_projections)},
      // Only a real GPU has TF32, so this is an fp32 job's trace, which never held that evidence.
      {tf32, "the_product", "accumulation/equal-rows", "single",
       [](Recorded& r) { r.job.numerics.precision = Precision::tf32; }},
      {attention, "the_calls", "models/eager", "single",
       of_step([](Step& s) { s.effects.forward_calls = {}; })},
      // kernel_evidence_test.cpp has traces that hold the evidence of these two.
      {sdpa_kernel, "the_graph", "models/sdpa", "single",
       [](Recorded& r) { r.job.model.sdpa_kernel = SdpaKernel::any; }},
      {hub_kernels, "the_calls", "models/sdpa", "single",
       [](Recorded& r) { r.job.model.hub_kernels = HubKernels::layers; }},
      {fused_kernels, "the_launches", "models/sdpa", "single",
       [](Recorded& r) { r.job.kernels.liger = Liger::rope; }},
      {compilation, "the_graph", "models/sdpa", "single",
       [](Recorded& r) { r.job.kernels.compiler = Compiler::aot_eager; }},
      {checkpointing, "the_passes", "models/reentrant-checkpointing", "single", of_step(drop_projections)},
      {optimizer_kernel, "the_calls", "optimizer/adamw-fused", "single",
       of_step([](Step& s) { s.effects.optimizer_calls = {}; })},
      {optimizer_state, "its_dtypes", "optimizer/adamw-8bit", "single",
       of_step([](Step& s) { s.effects.state_in_8_bits = {}; })},
      {sampling, "the_completions", "objectives/grpo-generate", "single", of_rank(drop_batches)},
      {loader, "the_classes", "data_parallel/three-steps", "ddp2",
       [](Recorded& r) {
         r.job.loader.dispatch = false;
         r.trace.ranks.back().loader = {};
       }},
      {saving, "the_files", "data_parallel/three-steps", "ddp2", [](Recorded& r) { r.job.save_step = 1; }},
      {start, "the_weights", "data_parallel/three-steps", "ddp2",
       of_rank([](RankTrace& r) { r.initial = {}; })},
      {rows, "the_batches", "data_parallel/three-steps", "ddp2", of_rank(drop_batches)},
      {uninterrupted_run, "the_gradients", "checkpoint/resume-short-window", "single",
       of_step([](Step& s) { s.gradients = {}; })},
      {schedule, "the_optimizer", "data_parallel/three-steps", "ddp2",
       of_step([](Step& s) { s.updates = 0; })},
      {loss_scaling, "the_scaled_gradients", "precision/fp16-overflow", "single",
       of_rank([](RankTrace& r) { r.steps.front().effects.peak_gradient = {}; }), gpus},
      {dropout, "the_generators", "checkpoint/resume-dropout", "single",
       of_step([](Step& s) { s.effects.random_states = {}; })},
      {gradients, "one_step", "data_parallel/three-steps", "ddp2",
       of_step([](Step& s) { s.gradients = {}; })},
      {logits, "the_values", "models/architecture", "single",
       of_step([](Step& s) { s.batches[0].logits = {}; })},
      {logs, "the_loss", "loss/logged", "single", of_step([](Step& s) { s.logged_loss = {}; })},
      {updates, "the_weights", "data_parallel/three-steps", "ddp2", of_step([](Step& s) { s.weights = {}; })},
      {final_weights, "the_values", "sharding/final-weights", "fsdp2x2",
       [](Recorded& r) { r.trace.ranks.front().final = {}; }},
      {ranks_agree, "one_rank", "data_parallel/three-steps", "ddp2",
       of_rank([](RankTrace& r) { r.final = {}; })},
      {evaluation, "the_predictions", "evaluation/predict", "ddp2",
       of_rank([](RankTrace& r) { r.outputs = {}; })},
      {evaluation, "the_loss", "evaluation/loss", "single",
       of_rank([](RankTrace& r) { r.evaluation_loss = {}; })},
      {frozen, "the_final_weights", "lora/attention", "single", of_rank([](RankTrace& r) { r.final = {}; }),
       Devices::cpu, "lora"},
      {resume, "the_second_run", "checkpoint/resume-optimizer", "single", drop_follow_up},
      {resume, "the_loaded_weights", "checkpoint/resume-optimizer", "single",
       of_follow_up([](RankTrace& r) { r.initial = {}; })},
      {reload, "the_logits", "checkpoint/reload", "single",
       of_follow_up([](RankTrace& r) { r.outputs = {}; })},
      {shuffling, "the_second_order", "data_parallel/shuffling", "single", of_follow_up(drop_batches)}};
  return all;
}

class LostEvidence : public testing::TestWithParam<int> {
 protected:
  Recorded record(const Loss& loss) {
    const std::string model = loss.claim == Claim::delivery ? "-/-" : "llama-2-7b/" + loss.method;
    Job recipe = select_cases(Profile::full, {loss.case_id + "/" + model + "/" + loss.layout}).at(0).job;
    recipe.devices = loss.devices;
    std::vector<SecondJob> runs;
    const auto run = [&](const PlannedJob& planned) {
      return runs.emplace_back(planned.job, DefaultRanks::runner().run(planned.job, {})).trace;
    };
    const Verdict verdict = judge_plan(plan_jobs(recipe, {.own = folders_.emplace_back().path()}), run);
    EXPECT_EQ(name(verdict.outcome), "pass") << verdict.summary;
    return {runs.front().job, runs.front().trace,
            runs.size() > 1 ? std::optional(runs.back()) : std::nullopt};
  }

 private:
  std::list<ScratchFolder> folders_;
};

TEST_P(LostEvidence, IsAnError) {
  const Loss& loss = losses()[GetParam()];
  Recorded recorded = record(loss);
  loss.lose(recorded);
  const Verdict verdict = judge(recorded.job, recorded.trace, {}, recorded.follow_up);
  EXPECT_EQ(name(verdict.outcome), "error") << verdict.summary;
  if (loss.claim == Claim::finishes) return;  // without every rank, no other claim is looked at
  const auto judged = std::ranges::find(verdict.claims, name(loss.claim), &JudgedClaim::id);
  ASSERT_NE(judged, verdict.claims.end());
  EXPECT_EQ(name(judged->outcome), "error") << judged->summary;
}

INSTANTIATE_TEST_SUITE_P(Evidence, LostEvidence, testing::Range(0, static_cast<int>(losses().size())),
                         [](const auto& info) {
                           const Loss& loss = losses()[info.param];
                           std::string title = name(loss.claim) + "_without_" + loss.what;
                           std::ranges::replace(title, '-', '_');
                           return title;
                         });

TEST(Evidence, IsTakenFromEveryClaimThatACaseMakes) {
  std::set<std::string> untested;
  for (const Case& entry : all_cases()) {
    // What an `other` architecture freezes is known only once the stack has built it.
    if (has_own_oracle(entry.job)) continue;
    for (const Claim claim : claims_of(entry.job)) untested.insert(name(claim));
  }
  for (const Loss& loss : losses()) untested.erase(name(loss.claim));
  EXPECT_THAT(untested, testing::IsEmpty());
}

}  // namespace
}  // namespace tunefork
