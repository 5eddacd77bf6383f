// The default stack with its training broken. Nothing that the fault touches may pass, or stay waived.
#include <gmock/gmock.h>

#include <future>

#include "engine/engine.h"
#include "records/waiver.h"

namespace tunefork {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAreArray;

class BrokenStack : public testing::Test {
 protected:
  using Ids = std::vector<std::string>;

  static void SetUpTestSuite() {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    request = parse_stack_argument("");
    engine = std::make_unique<Engine>(request, EngineSettings{}, select_cases(Profile::smoke, {}));
  }
  static void TearDownTestSuite() { engine.reset(); }

  // `patch` is Python, which may use tests/faults/patching.py.
  static std::vector<CaseResult> run(const std::string& patch, const std::vector<Case>& cases) {
    const ScratchFolder folder;
    fs::copy(TUNEFORK_TESTS "/faults/patching.py", folder.path());
    write_file(folder.path() / "plugin.py",
               "import torch\nfrom patching import around\nfrom transformers import Trainer\n" + patch);
    std::vector<std::future<Verdict>> verdicts;
    for (const Case& entry : cases)
      verdicts.push_back(std::async([&] { return engine->try_job(entry.job, folder.path() / "plugin.py"); }));
    std::vector<CaseResult> results;
    for (std::size_t i = 0; i < cases.size(); ++i)
      apply_waivers(request.waivers,
                    results.emplace_back(cases[i].id, cases[i].requirement, verdicts[i].get()));
    return results;
  }

  static CaseResult run(const std::string& patch, const std::string& id) {
    return run(patch, select_cases(Profile::full, {id})).at(0);
  }

  // The cases of `smoke` that would let a run exit 0.
  static Ids spared_by(const std::string& patch) {
    Ids spared;
    for (const CaseResult& result : run(patch, select_cases(Profile::smoke, {}))) {
      const Outcome outcome = result.verdict.outcome;
      if (result.waived || outcome == Outcome::pass || !has_run(outcome)) spared.push_back(result.id);
    }
    return spared;
  }

  static Ids those_that_do_not_train_and(Ids others) {
    others.insert(others.end(), {"fabric/all-reduce/-/-/ddp2", "fabric/copies/-/-/split2",
                                 "evaluation/predict/llama-2-7b/full/ddp2"});
    return others;
  }

  static std::string gradients_times(const std::string& factor) {
    return "around(torch.Tensor, 'backward')(lambda backward, loss, **more: backward(loss * " + factor +
           ", **more))";
  }

  // It raises in the first forward pass, and so never gets to a gradient or an update.
  static constexpr const char* refused = "vocabulary/token-beyond-table/llama-2-7b/full/single";

  static inline StackRequest request;
  static inline std::unique_ptr<Engine> engine;
};

TEST_F(BrokenStack, WhoseTrainerReturnsAtOncePassesNothing) {
  EXPECT_THAT(spared_by("Trainer.train = lambda *_, **__: None"),
              UnorderedElementsAreArray(those_that_do_not_train_and({})));
}

TEST_F(BrokenStack, WhoseOptimizersDoNothingPassesNothing) {
  EXPECT_THAT(spared_by("torch.optim.SGD.step = torch.optim.AdamW.step = lambda *_, **__: None"),
              UnorderedElementsAreArray(those_that_do_not_train_and({})));
}

TEST_F(BrokenStack, WhoseTrainerRaisesPassesNothing) {
  EXPECT_THAT(spared_by("Trainer.train = lambda *_, **__: [][0]"),
              UnorderedElementsAreArray(those_that_do_not_train_and({})));
}

TEST_F(BrokenStack, WhoseGradientsAreOnePercentTooLargePassesOnlyWhereThatCannotShow) {
  const char* half_precision = "precision/bf16-autocast/llama-2-7b/full/single";
  // It is judged by its final weights, and AdamW divides a common factor out of the gradients.
  const char* adamw = "incidents/5b-window-at-epoch-end/granite-20b/full/fsdp1x2";
  EXPECT_THAT(spared_by(gradients_times("1.01")),
              UnorderedElementsAreArray(those_that_do_not_train_and({refused, half_precision, adamw})));
}

TEST_F(BrokenStack, DoesNotRefuseAnIdThatNeverReachedTheModel) {
  for (const CaseResult& result :
       run("Trainer.train = lambda *_, **__: [][0]",
           select_cases(Profile::full, {"vocabulary/*-beyond-table/llama-2-7b/full/single"}))) {
    EXPECT_EQ(name(result.verdict.outcome), "crash") << result.id;
    EXPECT_THAT(result.verdict.notes, Contains(HasSubstr("had not reached the model"))) << result.id;
  }
}

TEST_F(BrokenStack, DoesNotRefuseAnIdIfItRaisesOnGoodRowsToo) {
  const Verdict verdict = run("torch.nn.Embedding.forward = lambda *_: [][0]", refused).verdict;
  EXPECT_EQ(name(verdict.outcome), "crash");
  EXPECT_THAT(verdict.notes, Contains(HasSubstr("does not train without that either")));
}

TEST_F(BrokenStack, DoesNotRefuseInt32LabelsByAnInternalError) {
  const CaseResult result = run(R"(
@around(torch.nn.functional, "cross_entropy")
def _(loss, logits, labels, **options):
    if labels.dtype == torch.int32:
        raise RuntimeError("Internal error")
    return loss(logits, labels, **options)
)",
                                "loss/int32-labels/llama-2-7b/full/single");
  EXPECT_EQ(name(result.verdict.outcome), "crash") << result.verdict.summary;
}

TEST_F(BrokenStack, HangsIfARankOutlivesARefusal) {
  const CaseResult result = run(R"(
import time
torch.Tensor.backward = lambda *_, **__: time.sleep(600)
@around(Trainer, "train")
def _(train, *arguments, **options):
    try:
        train(*arguments, **options)
    except RuntimeError:  # its neighbour went even before that
        time.sleep(600)
)",
                                "vocabulary/token-beyond-table/llama-2-7b/full/ddp2");
  EXPECT_EQ(name(result.verdict.outcome), "hang");
  EXPECT_THAT(result.verdict.summary, HasSubstr("never ended"));
}

TEST_F(BrokenStack, RaisesAsUnderPythonIfItWritesToAReaderThatHasGone) {
  const CaseResult result = run(R"(
import os
reader, writer = os.pipe()
os.close(reader)
os.write(writer, b"gradients")
)",
                                refused);
  EXPECT_THAT(result.verdict.summary, HasSubstr("BrokenPipeError"));
}

TEST_F(BrokenStack, IsNotWaivedForWrongGradientsBesideAKnownDefect) {
  const std::string id = "precision/bf16-autocast/llama-2-7b/full/dp2";
  ASSERT_TRUE(run("", id).waived);
  const CaseResult result = run(gradients_times("-50"), id);
  EXPECT_THAT(result.verdict.causes, ElementsAre("setting-ignored", unexplained));
  EXPECT_FALSE(result.waived);
}

TEST_F(BrokenStack, IsNotWaivedForSpoiledWeightsBeforeAKnownCrash) {
  const CaseResult result = run(R"(
@around(Trainer, "train")
def _(train, trainer, **options):
    train(trainer, **options)
    for weight in trainer.model.parameters():
        weight.data.zero_()
)",
                                "sharding/reload/llama-2-7b/prompt/fsdp1x2");
  EXPECT_THAT(result.verdict.causes, Contains(unexplained)) << result.verdict.summary;
  EXPECT_FALSE(result.waived);
}

TEST_F(BrokenStack, IsNotWaivedForHalvedGradientsUnderOtherDropoutMasks) {
  const CaseResult result = run(R"(
@around(Trainer, "_load_rng_state")
def _(load, *arguments):
    load(*arguments)
    around(torch.Tensor, "backward")(lambda backward, loss, **more: backward(loss / 2, **more))
)",
                                "checkpoint/resume-random-collator/llama-2-7b/full/single");
  EXPECT_THAT(result.verdict.causes, ElementsAre("resume-loses-random-state", unexplained));
}

// As a quantised model does.
TEST_F(BrokenStack, IsNotBlamedForAModelThatReloadsOntoAGpu) {
  const CaseResult result = run(R"(
def patch_model(model):
    return model if getattr(model, "hf_device_map", None) else model.cuda()
)",
                                "placement/tied-weights/gpt2/full/split2");
  EXPECT_EQ(result.verdict.outcome, Outcome::pass) << result.verdict.summary;
}

TEST_F(BrokenStack, GetsNoKnownCauseForResumingWithOtherWeights) {
  const CaseResult result = run(R"(
@around(Trainer, "_load_from_checkpoint")
def _(load, trainer, *arguments):
    load(trainer, *arguments)
    trainer.model.lm_head.weight.data.mul_(2)
)",
                                "checkpoint/resume-optimizer/llama-2-7b/full/single");
  EXPECT_THAT(result.verdict.causes, ElementsAre(unexplained)) << result.verdict.summary;
}

}  // namespace
}  // namespace tunefork
