// A job's DeepSpeed config runs as written, apart from sizes.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "judge/checks/deepspeed_rate.h"
#include "rehearse/scaled_down/cases.h"
#include "tests/rehearse/planned.h"

namespace tunefork {
namespace {

using nlohmann::json;

class DeepSpeedConfigs : public Planned {
 protected:
  // `sections` are added to the least that ZeRO 2 needs.
  Job launched(const std::string& sections, const std::string& flags = "") {
    json config =
        json::parse(R"({"zero_optimization": {"stage": 2}, "train_micro_batch_size_per_gpu": "auto"})");
    config.merge_patch(json::parse(sections));
    file("ds.json", config.dump());
    return scaled_down_case(plan("deepspeed --num_gpus 8 t.py --deepspeed ds.json --lr 1e-3 " + flags), {}, 0)
        .job;
  }

  json config_of(const std::string& sections, const std::string& flags = "") {
    return json::parse(launched(sections, flags).sharding.deepspeed_config);
  }
};

TEST_F(DeepSpeedConfigs, KeepTheirSchedule) {
  for (
      const char* schedule :
      {R"({"type": "WarmupLR", "params": {"warmup_num_steps": "auto"}})",
       R"({"type": "WarmupLR", "params": {"warmup_min_lr": 1e-4, "warmup_max_lr": 1e-3, "warmup_num_steps": "auto", "warmup_type": "linear"}})",
       R"({"type": "WarmupDecayLR", "params": {"warmup_max_lr": "auto", "warmup_num_steps": "auto"}})",
       R"({"type": "WarmupCosineLR", "params": {"cos_min_ratio": 0.1, "warmup_num_steps": "auto", "total_num_steps": "auto"}})"}) {
    EXPECT_EQ(config_of(fmt::format(R"({{"scheduler": {}}})", schedule))["scheduler"], json::parse(schedule));
  }
}

TEST_F(DeepSpeedConfigs, GetNoWarmUpThatTheJobLacks) {
  const std::string schedule =
      R"({"scheduler": {"type": "WarmupLR", "params": {"warmup_num_steps": "auto"}}})";
  EXPECT_EQ(launched(schedule).optimizer.warmup, 0);
  EXPECT_EQ(launched(schedule, "--warmup_steps 100").optimizer.warmup, 2);
}

TEST_F(DeepSpeedConfigs, ChangeOnlyInTheirSizes) {
  const json config = config_of(
      R"({"train_micro_batch_size_per_gpu": 2, "gradient_accumulation_steps": 2, "train_batch_size": 32,
          "gradient_clipping": 0.5, "prescale_gradients": true, "fp16": {"enabled": false},
          "zero_optimization": {"overlap_comm": true, "reduce_scatter": false, "reduce_bucket_size": 5e8}})",
      "--per_device_train_batch_size 2 --gradient_accumulation_steps 2 --max_grad_norm 0.5");
  EXPECT_EQ(
      config,
      json::parse(
          R"({"train_micro_batch_size_per_gpu": 2, "gradient_accumulation_steps": 2, "train_batch_size": 8,
          "gradient_clipping": 0.5, "prescale_gradients": true, "fp16": {"enabled": false},
          "zero_optimization": {"stage": 2, "overlap_comm": true, "reduce_scatter": false,
                                "reduce_bucket_size": 500, "allgather_bucket_size": 500}})"));
  EXPECT_THAT(settings_that_are(Standing::assumed), testing::Not(testing::Contains("fp16")));
}

TEST_F(DeepSpeedConfigs, AreNotMendedWhereTheyLackWhatDeepSpeedNeeds) {
  EXPECT_FALSE(
      config_of(R"({"train_micro_batch_size_per_gpu": null})").contains("train_micro_batch_size_per_gpu"));
}

TEST_F(DeepSpeedConfigs, BlockAPassWithWhatCannotRunOrWouldBeRefused) {
  for (const auto& [sections, name] : std::map<std::string, std::string>{
           {R"({"scheduler": {"type": "OneCycle"}})", "scheduler.type"},
           {R"({"optimizer": {"type": "Lamb"}})", "optimizer.type"},
           {R"({"zero_optimization": {"offload_optimizer": {"device": "nvme"}}})",
            "zero_optimization.offload_optimizer.device"},
           {R"({"gradient_accumulation_steps": 4})", "gradient_accumulation_steps"},
           {R"({"train_batch_size": 7})", "train_batch_size"},
           {R"({"scheduler": {"type": "WarmupDecayLR", "params": {"total_num_steps": 9999}}})",
            "scheduler.params.total_num_steps"}}) {
    launched(sections);
    EXPECT_EQ(setting("deepspeed." + name).standing, Standing::blocking) << sections;
    EXPECT_THAT(setting("deepspeed." + name).reason, testing::Not(testing::HasSubstr("does not know")));
  }
}

TEST_F(DeepSpeedConfigs, LoseWhatWouldWriteToTheUsersFoldersAndServers) {
  const json config = config_of(R"({"wandb": {"enabled": true}, "tensorboard": {"enabled": true}})");
  EXPECT_FALSE(config.contains("wandb") || config.contains("tensorboard"));
}

TEST_F(DeepSpeedConfigs, SayWhichOfTrainersSettingsNeverReachThem) {
  const Job job =
      launched(R"({"optimizer": {"type": "AdamW", "params": {"lr": "auto"}}})", "--weight_decay 0.1");
  EXPECT_EQ(job.optimizer.weight_decay, 0);
  EXPECT_EQ(setting("weight_decay").standing, Standing::not_tested);
}

TEST(DeepSpeedRate, FollowsTheParametersOfTheConfig) {
  const auto expect_rates = [](Schedule schedule, const std::string& parameters,
                               const std::vector<double>& due) {
    const Job job{.max_steps = 6,
                  .optimizer = {.rate = 1, .schedule = schedule, .warmup = 2},
                  .sharding = {.deepspeed_config = R"({"scheduler": {"params": )" + parameters + "}}"}};
    std::vector<double> rates;
    for (int updates = 0; updates < 6; ++updates) rates.push_back(deepspeed_rate(job, updates));
    EXPECT_THAT(rates, testing::Pointwise(testing::DoubleNear(1e-4), due)) << parameters;
  };
  expect_rates(Schedule::constant, R"({"warmup_min_lr": "auto"})", {0, 0, 0.5, 1, 1, 1});
  expect_rates(Schedule::linear, R"({"warmup_min_lr": 0.2})", {0.2, 0.2, 0.6, 1, 0.8, 0.6});
  expect_rates(Schedule::cosine, R"({"warmup_min_ratio": 0.1, "cos_min_ratio": 0.2})",
               {0, 0.1, 0.55, 0.8828, 0.6, 0.3172});
}

}  // namespace
}  // namespace tunefork
