// A tiny config still adds up, and keeps the traits of the real one.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/places.h"
#include "base/process.h"
#include "fixtures/model_types.h"
#include "fixtures/shapes.h"
#include "stacks/stack.h"

namespace tunefork {
namespace {

nlohmann::json shrunk(const nlohmann::json& whole) {
  static const Stack stack = prepare_stack(parse_stack_argument(""), false, [](const std::string&) {});
  const fs::path script = TUNEFORK_TESTS "/engine/shrink.py";
  const Finished run =
      run_program({{stack.python, "-B", script, whole.dump(),
                    shrinking_rules({.shape = other_shape(whole.at("model_type"), whole.dump())})},
                   {{"PYTHONPATH", resource("drivers")}}});
  EXPECT_EQ(run.status, 0) << run.output;
  return nlohmann::json::parse(run.output);
}

// Every fifth layer has full attention.
nlohmann::json gemma4_with(const nlohmann::json& more) {
  nlohmann::json config{{"model_type", "gemma4_text"}, {"num_hidden_layers", 35}, {"head_dim", 256}};
  for (int layer = 1; layer <= 35; ++layer) config["layer_types"].push_back(layer % 5 ? "sliding" : "full");
  config.update(more);
  return config;
}

TEST(Shrinking, KeepsEveryKindOfLayer) {
  EXPECT_THAT(shrunk(gemma4_with({{"head_dim", 64}})).at("layer_types"),
              testing::ElementsAre("sliding", "sliding", "sliding", "full"));
}

TEST(Shrinking, GivesEachLayerThatSharesKeysAnEarlierOneOfItsKind) {
  const nlohmann::json tiny = shrunk(gemma4_with({{"num_kv_shared_layers", 20}}));
  EXPECT_EQ(tiny.at("num_kv_shared_layers"), 2);
  EXPECT_THAT(tiny.at("layer_types"), testing::ElementsAre("sliding", "full", "sliding", "full"));
}

TEST(Shrinking, ReachesTheSizesOfSingleLayers) {
  const nlohmann::json tiny = shrunk(gemma4_with({{"per_layer_config", {{"04", {{"head_dim", 512}}}}}}));
  EXPECT_EQ(tiny.at("head_dim"), 8);
  EXPECT_EQ(tiny.at("per_layer_config"), nlohmann::json::parse(R"({"3": {"head_dim": 16}})"));
}

TEST(Shrinking, DropsTheLayersThatAListNamesAndThatAreGone) {
  EXPECT_THAT(shrunk(gemma4_with({{"mlp_only_layers", {0, 3, 4, 30}}})).at("mlp_only_layers"),
              testing::ElementsAre(0, 3));
}

TEST(Shrinking, LeavesOneRotaryFactorForEachFrequency) {
  const std::vector<double> factors(48, 1.5);
  const nlohmann::json tiny =
      shrunk({{"model_type", "phi3"},
              {"hidden_size", 3072},
              {"num_attention_heads", 32},
              {"rope_scaling", {{"short_factor", factors}, {"long_factor", factors}}}});
  EXPECT_EQ(tiny.at("rope_scaling").at("short_factor").size(), 4);
  EXPECT_EQ(tiny.at("rope_scaling").at("long_factor").size(), 4);
}

TEST(Shrinking, GivesSpecialTokensIdsAboveThoseOfTheRowsAndSwitchesDropoutOff) {
  const nlohmann::json tiny =
      shrunk({{"model_type", "gemma3"},
              {"bos_token_id", 2},
              {"image_token_index", 262144},
              {"text_config", {{"image_token_id", 262144}, {"attention_dropout", 0.1}}},
              {"video_token_id", 3}});
  EXPECT_EQ(tiny, nlohmann::json::parse(R"({"model_type": "gemma3", "pad_token_id": 0, "bos_token_id": 2,
      "eos_token_id": 2, "image_token_index": 101, "video_token_id": 102,
      "text_config": {"image_token_id": 101, "attention_dropout": 0.0}})"));
}

TEST(Shrinking, PatchesTheTypesThatNeedIt) {
  const nlohmann::json tiny = shrunk({{"model_type", "bamba"}, {"layer_types", {"mamba"}}});
  EXPECT_THAT(tiny.at("attn_layer_indices"), testing::ElementsAre(1, 3));
  EXPECT_FALSE(tiny.contains("layer_types"));
}

}  // namespace
}  // namespace tunefork
