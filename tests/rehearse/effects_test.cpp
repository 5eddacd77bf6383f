// What becomes of each setting, given how the cases came out.
#include "rehearse/scaled_down/effects.h"

#include <gmock/gmock.h>

#include "tests/rehearse/planned.h"

namespace tunefork {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::UnorderedElementsAre;

class SettingEffects : public Planned {
 protected:
  Standing standing_in(const std::string& text, const std::string& name) {
    judged(text);
    return setting(name).standing;
  }
};

TEST_F(SettingEffects, ReadingASettingDoesNotTestIt) {
  plan("python t.py --lr 1e-4 --weight_decay 0.1 --bf16");
  EXPECT_THAT(settings_that_are(Standing::tested), IsEmpty());
  judged("python t.py --lr 1e-4 --weight_decay 0.1 --bf16");
  EXPECT_THAT(settings_that_are(Standing::tested), UnorderedElementsAre("lr", "weight_decay", "bf16"));
  EXPECT_THAT(settings_that_are(Standing::blocking), IsEmpty());
}

TEST_F(SettingEffects, NoneOfAJobThatNeverTrainedIsTestedOrPassedOffAsIrrelevant) {
  plan("torchrun --nproc_per_node 2 t.py --lr 1e-4 --output_dir out");
  mark_untrained(launch.settings);
  EXPECT_THAT(settings_that_are(Standing::not_tested), IsSupersetOf({"nproc_per_node", "lr"}));
  EXPECT_THAT(settings_that_are(Standing::irrelevant), UnorderedElementsAre("output_dir"));
}

TEST_F(SettingEffects, AssumedSettingsAreListedApartAndNeverAsTested) {
  judged("torchrun --nproc_per_node 2 t.py --lr 1e-4");
  EXPECT_THAT(settings_that_are(Standing::tested), UnorderedElementsAre("lr", "nproc_per_node"));
  EXPECT_THAT(settings_that_are(Standing::assumed),
              IsSupersetOf({"per_device_train_batch_size", "gradient_accumulation_steps", "optim", "bf16"}));
  EXPECT_EQ(setting("per_device_train_batch_size").value, "8");
}

TEST_F(SettingEffects, OnlyTheOptionsThatTheScheduleHasAreTested) {
  const ScaledDownJob planned =
      judged(R"(python t.py --lr 1e-4 --optim paged_adamw_8bit --lr_scheduler_type cosine_with_min_lr )"
             R"(--lr_scheduler_kwargs '{"min_lr": 2e-5, "num_cycles": 2}')");
  EXPECT_NEAR(planned.job.optimizer.floor, 0.2, 1e-12);
  EXPECT_THAT(settings_that_are(Standing::tested),
              IsSupersetOf({"optim", "lr_scheduler_type", "lr_scheduler_kwargs.min_lr"}));
  EXPECT_THAT(settings_that_are(Standing::blocking), UnorderedElementsAre("lr_scheduler_kwargs.num_cycles"));
  judged("python t.py --lr_scheduler_type cosine_with_min_lr");
  EXPECT_THAT(setting("lr_scheduler_type").reason, testing::HasSubstr("Trainer refuses it"));
}

TEST_F(SettingEffects, PackingIsTestedWhereSftTrainerDoesIt) {
  judged("trl sft --packing --packing_strategy bfd_split --use_peft --lora_dropout 0.05");
  EXPECT_THAT(settings_that_are(Standing::tested),
              IsSupersetOf({"packing", "packing_strategy", "lora_dropout"}));
  for (const char* job : {"stage: sft\nfinetuning_type: lora\npacking: true",
                          "base_model: m\nmicro_batch_size: 1\nsample_packing: true",
                          "trl sft --packing --packing_strategy wrapped --padding_free"}) {
    judged(job);
    EXPECT_THAT(settings_that_are(Standing::blocking),
                Contains(testing::ContainsRegex("packing|padding_free")))
        << job;
  }
}

TEST_F(SettingEffects, WhatIsNotRunBlocksAPass) {
  judged(
      "python t.py --optim lion_8bit --lr_scheduler_type reduce_lr_on_plateau --neftune_noise_alpha 5 "
      "--group_by_length --focal_gamma 2 --packing False --tf32 True --use_flash_attn --output_dir $NOWHERE "
      "--weight_decay 0.1");
  EXPECT_THAT(settings_that_are(Standing::blocking),
              UnorderedElementsAre("optim", "lr_scheduler_type", "neftune_noise_alpha", "group_by_length",
                                   "focal_gamma"));
  EXPECT_THAT(settings_that_are(Standing::not_tested), IsSupersetOf({"tf32", "use_flash_attn"}));
  EXPECT_THAT(settings_that_are(Standing::irrelevant), UnorderedElementsAre("packing", "output_dir"));
  EXPECT_THAT(settings_that_are(Standing::tested), UnorderedElementsAre("weight_decay"));

  for (const std::string flag :
       {"completion_only_loss true", "assistant_only_loss true", "lora_bias all", "lora_bias lora_only",
        "use_dora true", "optimizer_name lion", "init_lora_weights pissa", "device_map sequential"}) {
    EXPECT_EQ(standing_in("trl sft --use_peft --" + flag, flag.substr(0, flag.find(' '))), Standing::blocking)
        << flag;
  }
  EXPECT_EQ(standing_in("trl sft --use_peft --lora_bias none", "lora_bias"), Standing::irrelevant);
}

TEST_F(SettingEffects, WhatChoosesTheRowsOrTheCodeIsNotIrrelevant) {
  judged("python t.py --lr 1e-4 --trust_remote_code --max_samples 100 --data_path rows.json");
  EXPECT_THAT(settings_that_are(Standing::not_tested),
              IsSupersetOf({"trust_remote_code", "max_samples", "data_path"}));
  EXPECT_EQ(plan("python t.py --lr 1e-4 --max_samples 100").rows, 100);

  launch = read_launch(file("job", "python t.py --lr 1e-4 --trust_remote_code"), {});
  const std::string config =
      file("config.json", R"({"model_type": "llama", "auto_map": {"AutoModel": "m.M"}})");
  plan_of(launch, read_model(config, launch.settings), {}, {});
  EXPECT_EQ(setting("trust_remote_code").standing, Standing::blocking);
}

TEST_F(SettingEffects, ADeviceMapRunsOrSaysThatItDidNot) {
  EXPECT_EQ(name(judged("python t.py --lr 1e-4 --device_map auto").job.layout), "split2");
  EXPECT_EQ(setting("device_map").standing, Standing::tested);
  EXPECT_EQ(standing_in("CUDA_VISIBLE_DEVICES=0 python t.py --lr 1e-4 --device_map auto", "device_map"),
            Standing::not_tested);
  EXPECT_EQ(standing_in("python t.py --lr 1e-4 --device_map 0", "device_map"), Standing::not_tested);
  EXPECT_EQ(standing_in("torchrun --nproc_per_node 2 t.py --lr 1e-4 --device_map 0", "device_map"),
            Standing::blocking);
  judged("learning_rate: 1e-4\ndevice_map:\n  model: 0\n  lm_head: 1\n");
  EXPECT_THAT(settings_that_are(Standing::blocking),
              UnorderedElementsAre("device_map.model", "device_map.lm_head"));
}

TEST_F(SettingEffects, ASettingThatNothingInTheJobBringsIntoPlayIsNotTested) {
  judged(
      "python t.py --optim sgd --adam_beta1 0.8 --per_device_train_batch_size 8 --dataloader_drop_last "
      "--split_batches --use_reentrant --max_steps 200 --num_train_epochs 2");
  EXPECT_THAT(settings_that_are(Standing::tested),
              UnorderedElementsAre("optim", "per_device_train_batch_size", "max_steps"));
}

TEST_F(SettingEffects, ASizeThatWasMadeSmallerSaysSo) {
  judged("python t.py --lora_r 64 --lora_alpha 16 --lr 0.5 --per_device_train_batch_size 2");
  EXPECT_EQ(setting("lora_r").reason, "scaled down to 8");
  EXPECT_EQ(setting("lora_alpha").reason, "scaled down to 2");
  EXPECT_EQ(setting("lr").reason, "scaled down to 0.01");
  EXPECT_EQ(setting("per_device_train_batch_size").reason, "");
}

TEST_F(SettingEffects, EachNeedsTheClaimThatShowsIt) {
  const std::string job =
      "torchrun --nproc_per_node 2 t.py --bf16 --gradient_checkpointing --attn_implementation eager "
      "--do_eval "
      "--lr_scheduler_type cosine --resume_from_checkpoint true --fsdp 'full_shard auto_wrap' "
      "--fsdp_offload_params true";
  judged(job);
  const std::vector<std::string> tested = settings_that_are(Standing::tested);
  for (const auto& [claim, name] :
       std::map<std::string, std::string>{{"precision", "bf16"},
                                          {"checkpointing", "gradient_checkpointing"},
                                          {"attention", "attn_implementation"},
                                          {"evaluation", "do_eval"},
                                          {"schedule", "lr_scheduler_type"},
                                          {"resume", "resume_from_checkpoint"},
                                          {"strategy", "fsdp"},
                                          {"offload", "fsdp_offload_params"}}) {
    EXPECT_THAT(tested, Contains(name));
    judged(job, [&](CaseResult& result) {
      std::erase_if(result.verdict.claims, [&](const JudgedClaim& one) { return one.id == claim; });
    });
    EXPECT_EQ(setting(name).standing, Standing::blocking) << name;
  }
}

TEST_F(SettingEffects, OneThatTheStackIgnoresIsNotTested) {
  judged("python t.py --bf16 --lr 1e-4", [](CaseResult& result) {
    result.verdict.outcome = Outcome::fail;
    std::ranges::replace(result.verdict.claims, JudgedClaim{"precision", Outcome::pass},
                         JudgedClaim{"precision", Outcome::fail, "", {"setting-ignored"}});
  });
  EXPECT_THAT(settings_that_are(Standing::tested), UnorderedElementsAre("lr"));
}

TEST_F(SettingEffects, NoneIsTestedByACrashAndAWaiverMakesNoPassOfIt) {
  for (const bool waived : {false, true}) {
    judged("python t.py --lr 1e-4 --bf16", [&](CaseResult& result) {
      result.verdict.outcome = Outcome::crash;
      result.waived = waived;
    });
    EXPECT_THAT(settings_that_are(waived ? Standing::blocking : Standing::not_tested),
                IsSupersetOf({"lr", "bf16"}));
  }
}

TEST_F(SettingEffects, FusedAdamwUnderAnFp16ScalerRunsUnfusedAndSaysSo) {
  EXPECT_EQ(judged("python t.py --fp16 --optim adamw_torch_fused").job.optimizer.algorithm, Algorithm::adamw);
  EXPECT_EQ(setting("optim").standing, Standing::not_tested);
  EXPECT_THAT(setting("optim").reason, HasSubstr("runs adamw_torch"));

  // axolotl's default.
  EXPECT_EQ(judged("base_model: gpt2\nfp16: true").job.optimizer.algorithm, Algorithm::adamw);
  EXPECT_EQ(setting("fused AdamW").standing, Standing::not_tested);

  EXPECT_EQ(judged("python t.py --bf16 --optim adamw_torch_fused").job.optimizer.algorithm,
            Algorithm::adamw_fused);
  EXPECT_EQ(setting("optim").standing, Standing::tested);
}

TEST_F(SettingEffects, ThePrecisionOfFourBitLayersIsNotTested) {
  judged("python t.py --bf16 --load_in_4bit --lora_r 8");
  EXPECT_THAT(settings_that_are(Standing::tested), Not(Contains("bf16")));
  EXPECT_THAT(settings_that_are(Standing::blocking), IsEmpty());
}

}  // namespace
}  // namespace tunefork
