// A venv over the default stack, in which spoiled_models.py breaks some things and leaves the rest sound.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/process.h"
#include "engine/engine.h"

namespace tunefork {
namespace {

class SpoiledStack : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    venv = std::make_unique<ScratchFolder>();
    const Stack base = prepare_stack(parse_stack_argument(""), false, [](const std::string&) {});
    run_program({{base.python, "-m", "venv", "--system-site-packages", "--without-pip", venv->path()}});
    fs::copy(TUNEFORK_TESTS "/engine/spoiled_models.py",
             fs::directory_iterator(venv->path() / "lib")->path() / "site-packages/sitecustomize.py");
    engine =
        std::make_unique<Engine>(parse_stack_argument(venv->path()), EngineSettings{}, std::vector<Case>{});
  }
  static void TearDownTestSuite() {
    engine.reset();
    venv.reset();
  }

  static Case with_id(const std::string& id) { return select_cases(Profile::full, {id}).at(0); }

  static void expect(const Case& entry, Outcome outcome, const std::string& words) {
    const Verdict verdict = engine->run_case(entry).result.verdict;
    EXPECT_EQ(verdict.outcome, outcome) << entry.id << ": " << verdict.summary;
    EXPECT_THAT(verdict.summary, testing::HasSubstr(words));
  }

  static inline std::unique_ptr<ScratchFolder> venv;
  static inline std::unique_ptr<Engine> engine;
};

TEST_F(SpoiledStack, AModelThatReturnsNanFails) {
  expect(with_id("architectures/causal-loss/gemma2/full/single"), Outcome::fail, "logits are NaN");
}

TEST_F(SpoiledStack, AModelThatRaisesCrashes) {
  expect(with_id("architectures/causal-loss/phi3/full/single"), Outcome::crash, "RuntimeError: planted");
}

TEST_F(SpoiledStack, AProbeThatRaisesIsAnError) {
  expect(with_id("models/architecture/falcon2-11b/full/single"), Outcome::error, "OSError: planted");
}

TEST_F(SpoiledStack, Gemma4WithSharedKeysAndWideHeadsPassesUnlessItsCheckpointingIsReentrant) {
  nlohmann::json config{{"model_type", "gemma4_text"},
                        {"num_hidden_layers", 35},
                        {"num_kv_shared_layers", 20},
                        {"num_key_value_heads", 1},
                        {"global_head_dim", 512}};
  for (int layer = 1; layer <= 35; ++layer)
    config["layer_types"].push_back(layer % 5 ? "sliding_attention" : "full_attention");
  for (const Case& entry : cases_of_config(config.dump())) {
    if (entry.job.model.checkpointing == Checkpointing::reentrant) {
      expect(entry, Outcome::fail, "Gradients differ");
    } else if (entry.job.layout.devices == 1 && entry.job.follow_up == FollowUp::none) {
      expect(entry, Outcome::pass, "Consistent with itself");
    }
  }
}

TEST_F(SpoiledStack, AModelWhoseLayersShareWeightsPassesWithLora) {
  expect(with_id("architectures/causal-adapter/zamba2/lora/single"), Outcome::pass, "Consistent with itself");
}

TEST_F(SpoiledStack, SftTrainerInBf16PassesOnVirtualGpus) {
  Case entry = with_id("trl/completion-only/llama-2-7b/full/single");
  entry.job.numerics.precision = Precision::bf16_autocast;
  entry.job.devices = Devices::virtual_gpus;
  expect(entry, Outcome::pass, "match the reference");
}

}  // namespace
}  // namespace tunefork
