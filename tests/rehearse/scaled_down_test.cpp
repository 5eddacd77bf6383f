#include <gmock/gmock.h>

#include "base/random.h"
#include "rehearse/scaled_down/cases.h"
#include "tests/rehearse/planned.h"

namespace tunefork {
namespace {

using ScaledDown = Planned;

TEST(Remainders, KeepTheirClassesInASmallEpoch) {
  Random random(0, "epochs");
  for (int i = 0; i < 400; ++i) {
    const auto up_to = [&](int most) { return static_cast<int>(random.between(1, most + 1)); };
    const Epoch real{up_to(i % 2 == 0 ? 300 : 1'000'000), 1 << (up_to(7) - 1), up_to(12),
                     up_to(i % 3 == 0 ? 4 : 64), i % 5 == 0};
    if (real.batches() == 0) continue;
    const Epoch small = shrunk(real, std::min(real.ranks, 2), 2);
    SCOPED_TRACE(words_of(real) + "; " + words_of(small));
    EXPECT_EQ(small.rows_over() == 0, real.rows_over() == 0);
    EXPECT_EQ(small.batches_over() == 0, real.batches_over() == 0);
    EXPECT_EQ(small.whole_groups(), std::min<std::int64_t>(real.whole_groups(), 2));
    EXPECT_EQ(small.batch == 1, real.batch == 1);
    EXPECT_EQ(small.accumulation == 1, real.accumulation == 1);
    EXPECT_LE(small.rows, 300);
  }
}

TEST(Remainders, AreExactlyKeptWhereTheRanksAre) {
  for (int rows = 1000; rows < 1024; ++rows) {
    const Epoch real{rows, 2, 3, 4};
    const Epoch small = shrunk(real, 2, 1);
    EXPECT_EQ(std::tuple(small.batch, small.accumulation, small.rows_over(), small.batches_over()),
              std::tuple(3, 4, real.rows_over(), real.batches_over()));
  }
}

TEST_F(ScaledDown, CrossAnEpochsEndAndSaveWhereTheJobDoes) {
  // 10 rows in batches of 1 and windows of 3 take 4 steps, of which the last is short.
  const auto small = [&](const std::string& flags, int rows = 10) {
    const Job job =
        scaled_down_case(
            plan("python t.py --per_device_train_batch_size 1 --gradient_accumulation_steps 3 " + flags,
                 rows),
            {}, 0)
            .job;
    return std::tuple(batches_per_epoch(job), total_steps(job), job.save_step);
  };
  EXPECT_EQ(small("--num_train_epochs 1 --save_strategy no"), std::tuple(4, 2, 0));
  EXPECT_EQ(small("--num_train_epochs 5 --save_strategy epoch"), std::tuple(4, 4, 2));
  EXPECT_EQ(small("--max_steps 2 --save_strategy no", 1000), std::tuple(10, 2, 0));
  EXPECT_EQ(small("--resume_from_checkpoint out/checkpoint-1"), std::tuple(7, 6, 1));
  EXPECT_EQ(small("--resume_from_checkpoint out/checkpoint-7"), std::tuple(7, 6, 5));
}

TEST_F(ScaledDown, TryBothKindsOfDataSetUnlessTheJobTells) {
  const auto kinds = [&](const std::string& flags) {
    std::set<bool> iterable;
    for (const Take& take : takes_of(plan("torchrun t.py " + flags))) iterable.insert(take.iterable);
    return iterable;
  };
  EXPECT_EQ(kinds("--max_steps 9"), (std::set{false, true}));
  EXPECT_EQ(kinds("--max_steps 9 --streaming"), std::set{true});
  EXPECT_EQ(kinds("--num_train_epochs 1"), std::set{false});
}

TEST_F(ScaledDown, TakeALanguageModelForOneWhateverItsDataAndFolderSuggest) {
  const auto head = [&](const std::string& command, Kind kind) {
    launch = read_launch(file("job", command + " --learning_rate 1e-4"), {});
    return plan_of(launch, *catalogued_model("llama-2-7b"), {.kind = kind, .rows = 100}, {})
        .job.objective.head;
  };
  EXPECT_EQ(head("python t.py", Kind::labelled), Head::single_label);
  EXPECT_EQ(head("python run_glue.py", Kind::text), Head::single_label);
  EXPECT_EQ(head("trl sft", Kind::labelled), Head::causal);
  EXPECT_EQ(head("python t.py --use_peft --lora_task_type CAUSAL_LM", Kind::labelled), Head::causal);
  EXPECT_EQ(head("python classifier/sft.py", Kind::text), Head::causal);
}

TEST_F(ScaledDown, DoNotCallAValueOfFsdpTestedThatTheyReplace) {
  judged(
      "torchrun --nproc-per-node 2 t.py --fsdp full_shard --fsdp_state_dict_type LOCAL_STATE_DICT "
      "--fsdp_auto_wrap_policy TRANSFORMER_WRAP");
  EXPECT_EQ(setting("fsdp_state_dict_type").standing, Standing::blocking);
  EXPECT_EQ(setting("fsdp_auto_wrap_policy").standing, Standing::blocking);
}

TEST_F(ScaledDown, KeepTheModelsTraitsAndNameThoseThatTheyLack) {
  const UserModel model = read_model(
      file(
          "config.json",
          R"({"model_type": "llama", "num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 128256,
      "tie_word_embeddings": true, "rope_theta": 5e5, "rope_scaling": {"rope_type": "llama3", "factor": 32.0}, "attention_bias": true})"),
      launch.settings);
  EXPECT_EQ(model.table, 128256);
  EXPECT_EQ(std::tuple(model.tiny_shape->kv_heads, model.tiny_shape->tied, model.tiny_shape->rotary_base,
                       model.tiny_shape->rotary_scaling->factor),
            std::tuple(2, true, 5e5, 32));
  EXPECT_THAT(settings_that_are(Standing::blocking), testing::ElementsAre("the model's attention_bias=true"));
  EXPECT_FALSE(read_model(file("config.json", R"({"model_type": "phi3"})"), launch.settings).tiny_shape);
}

TEST_F(ScaledDown, NameWhatRecentModelsHaveOnlyIfTheReferenceLacksIt) {
  const auto read = [&](const char* config) { read_model(file("config.json", config), launch.settings); };
  read(R"({"model_type": "gemma3_text", "rope_scaling": {"rope_type": "linear", "factor": 8.0}})");
  read(R"({"model_type": "qwen3_moe", "norm_topk_prob": true, "mlp_only_layers": []})");
  read(R"({"model_type": "qwen3_5_text", "rope_parameters": {"partial_rotary_factor": 0.25}})");
  read(R"({"model_type": "gpt_oss", "attention_bias": true, "swiglu_limit": 7.0,
           "rope_scaling": {"rope_type": "yarn", "factor": 32.0, "truncate": false}})");
  EXPECT_THAT(settings_that_are(Standing::blocking), testing::IsEmpty());
  read(R"({"model_type": "gemma3_text", "final_logit_softcapping": 30.0,
           "rope_parameters": {"full_attention": {"rope_type": "llama3"}}})");
  read(R"({"model_type": "qwen3_moe", "mlp_only_layers": [0]})");
  read(
      R"({"model_type": "qwen3_5_text", "partial_rotary_factor": 0.5, "layer_types": ["sliding_attention"]})");
  read(R"({"model_type": "gpt_oss", "rope_scaling": {"rope_type": "yarn"},
           "quantization_config": {"quant_method": "mxfp4"}})");
  EXPECT_THAT(settings_that_are(Standing::blocking),
              testing::UnorderedElementsAre(
                  "the model's final_logit_softcapping=30.0", "the model's llama3 rotary scaling",
                  "the model's mlp_only_layers=[0]", "the model's norm_topk_prob=false",
                  "the model's partial_rotary_factor=0.5", "the model's layers of sliding_attention",
                  "the model's yarn rotary scaling with truncate=true", "the model's MXFP4 quantisation"));
}

}  // namespace
}  // namespace tunefork
