// rehearse as a user runs it. `Rehearsals.*` take longer, and run at night.
#include "tests/command.h"

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "fixtures/config.h"
#include "stacks/stack.h"
#include "tests/rehearse/planned.h"

namespace tunefork {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// The job of incident 5, in its settings that matter.
const std::string fifth = R"(
accelerate launch --num_processes=8 --machine_rank="${RANK_OF_NODE}" --use_fsdp --fsdp_auto_wrap_policy=TRANSFORMER_BASED_WRAP \
  -m trainer --model_name_or_path=granite-20b --torch_dtype=bfloat16 --per_device_train_batch_size=8 --gradient_accumulation_steps=4 \
  --max_steps=2250 --split_batches=true --dataloader_drop_last=true --gradient_checkpointing=true --use_reentrant=true)";

class Rehearse : public Planned {
 protected:
  // A Llama with a table of 101, whose tokenizer has the words t0 to t100 and then a pad token.
  std::string model(bool with_pad = true) const {
    file("model/config.json", R"({"model_type": "llama", "vocab_size": 101})");
    write_tokenizer({}, folder.path() / "model");
    nlohmann::json config{{"tokenizer_class", "PreTrainedTokenizerFast"},
                          {"eos_token", "t2"},
                          {"chat_template", "{% for m in messages %}t3 {{ m.content }} {% endfor %}"}};
    if (with_pad) config["pad_token"] = "<pad>";
    file("model/tokenizer_config.json", config.dump());
    return folder.path() / "model";
  }

  Finished rehearse(std::vector<std::string> options, const std::string& command = "") const {
    options.insert(options.begin(), {"rehearse", "--out", folder.path() / "out"});
    if (!command.empty()) options.emplace_back("--");
    for (const std::string& word : words(command)) options.push_back(word);
    return tunefork_command(options);
  }

  StackResult reported() const { return read_results(folder.path() / "out").stacks.at(0); }

  Standing reported_standing(const std::string& name) const {
    const std::vector<SettingResult> settings = reported().rehearsal->settings;
    return settings.at(std::ranges::find(settings, name, &SettingResult::name) - settings.begin()).standing;
  }
};
using Rehearsals = Rehearse;

TEST_F(Rehearse, FindsTheCrashOfIncident5AndARowCountThatAvoidsIt) {
  const std::string stack =
      "python==3.11 torch==2.5.1 transformers==4.46.3 accelerate==1.2.1 peft==0.15.2 deepspeed==0.15.4";
  const Finished found =
      rehearse({"--stack", stack, "--config", file("job.sh", fifth), "--rows", "1000", "--dataset", "map"});
  EXPECT_EQ(found.status, 1);
  EXPECT_THAT(found.output, AllOf(HasSubstr("(unsharded-gradient)"), HasSubstr("such as 992 or 1024"),
                                  HasSubstr("on 2 ranks instead of 8")));
  EXPECT_EQ(reported().cases.at(0).verdict.outcome, Outcome::crash);
}

TEST_F(Rehearse, NamesTheRowAndTheTokenOfIncident4) {
  std::string rows;
  for (int i = 1; i <= 600; ++i) {
    const std::string question = i == 555 ? "t5 <pad>" : i == 7 ? "t5 t5 t5 t5 t5 t5 t5" : "t5";
    rows += fmt::format(
        R"({{"conversations": [{{"from": "human", "value": "{}"}}, {{"from": "gpt", "value": "t6"}}]}})"
        "\n",
        question);
  }
  const Finished found =
      rehearse({"--model", model(), "--data", file("chats.jsonl", rows)},
               "python train.py --model_max_length 8 --lr 1e-5 --max_grad_norm 0 --eval_strategy epoch");
  EXPECT_EQ(found.status, 1);
  for (const std::string& report : {found.output, read_file(folder.path() / "out/junit.xml"),
                                    read_file(folder.path() / "out/summary.md")}) {
    EXPECT_THAT(report, AllOf(HasSubstr("Row 555 (line 555) has the token"),
                              HasSubstr("Row 555 (line 555) has the text of the special token"),
                              HasSubstr("Row 7 (line 7) has no label left: its prompt takes 8 tokens"),
                              HasSubstr("is 101, and the embedding table has 101 rows")));
  }
  EXPECT_THAT(found.output, HasSubstr("PASS  rehearsal/as-launched/llama/full/single"));
}

TEST_F(Rehearse, SaysWhenTheFaultIsThePlugins) {
  const std::string plugin = file("plugin.py", R"(
import transformers

class Ours(transformers.Trainer):
    def compute_loss(self, model, *arguments, **options):
        return model.scale * super().compute_loss(model, *arguments, **options)

def make_collator(tokenizer):
    return transformers.DataCollatorForSeq2Seq(tokenizer)

def patch_model(model):
    model.scale = 2
)");
  const Finished found = rehearse({"--model", "llama-2-7b", "--plugin", plugin},
                                  "python train.py --max_grad_norm 0 --optim lion_8bit");
  EXPECT_EQ(found.status, 1);
  EXPECT_THAT(found.output,
              AllOf(HasSubstr("2.000 times too large"), HasSubstr("so the fault is the plugin's"),
                    HasSubstr("has not tested optim"), HasSubstr("tunefork audit -- ")));
}

TEST_F(Rehearse, InventsNoJobForAProgramThatItCannotReadOrThatHasAnotherLoss) {
  for (const auto& [command, reason] :
       {std::pair{"python custom_loss.py", "no training setting was read"},
        {"python train.py --learning_rate 5e-7 --loss_type sigmoid", "this job trains with DPO"}}) {
    const Finished ran = rehearse({"--model", "llama-2-7b"}, command);
    EXPECT_EQ(ran.status, 125);
    EXPECT_THAT(ran.output, AllOf(HasSubstr(reason), Not(HasSubstr("No defect found"))));
    EXPECT_THAT(reported().cases, testing::IsEmpty());
  }
}

TEST_F(Rehearse, JudgesAPromptFromTextUnderZero2WithItsOwnSchedule) {
  const std::string config = file("zero.json", R"({"zero_optimization": {"stage": 2},
      "train_micro_batch_size_per_gpu": "auto", "gradient_clipping": 0,
      "scheduler": {"type": "WarmupCosineLR", "params": {"total_num_steps": "auto", "warmup_num_steps": "auto",
                                                         "warmup_min_ratio": 0.1, "cos_min_ratio": 0.2}}})");
  const Finished ran = rehearse({"--model", "falcon-7b", "--rows", "96"},
                                "deepspeed --num_gpus 2 t.py --peft_method pt --prompt_tuning_init TEXT "
                                "--per_device_train_batch_size 2 --max_grad_norm 0 --deepspeed " +
                                    config);
  EXPECT_EQ(ran.status, 0) << ran.output;
  EXPECT_THAT(ran.output, HasSubstr("PASS  rehearsal/as-launched/falcon/prompt/zero2x2"));
  EXPECT_EQ(reported_standing("prompt_tuning_init"), Standing::tested);
  EXPECT_EQ(reported_standing("deepspeed.scheduler.params.cos_min_ratio"), Standing::tested);
  EXPECT_EQ(reported_standing("num_train_epochs"), Standing::assumed);
}

TEST_F(Rehearse, DoesNotPassAJobThatTheStackRefuses) {
  const std::string plugin = file("plugin.py", R"(
import transformers

class Ours(transformers.Trainer):
    def train(self, **options):
        if self.args.gradient_checkpointing:
            raise ValueError("Prefix tuning does not work with gradient checkpointing.")
        return super().train(**options)
)");
  const Finished ran = rehearse({"--model", "llama-2-7b", "--plugin", plugin},
                                "python t.py --peft_method prefix_tuning --gradient_checkpointing");
  EXPECT_EQ(ran.status, 125);
  EXPECT_THAT(ran.output, AllOf(HasSubstr("the stack refuses prefix tuning with checkpointing"),
                                HasSubstr("does not work with gradient"), Not(HasSubstr("PASS"))));
  EXPECT_EQ(reported_standing("peft_method"), Standing::not_tested);
}

TEST_F(Rehearsals, OfFusedAdamwInFp16PassAndLeaveTheKernelUntested) {
  const Finished ran = rehearse({"--model", "gpt2"}, "python t.py --fp16 --optim adamw_torch_fused");
  EXPECT_EQ(ran.status, 0) << ran.output;
  EXPECT_EQ(reported_standing("fp16"), Standing::tested);
  EXPECT_EQ(reported_standing("optim"), Standing::not_tested);
}

TEST_F(Rehearsals, DoNotCallCheckpointingTestedThatTheStackIgnores) {
  const Finished ran =
      rehearse({"--model", "llama-2-7b", "--plugin", TUNEFORK_TESTS "/faults/checkpointing_ignored.py"},
               "python t.py --gradient_checkpointing");
  EXPECT_EQ(ran.status, 0) << ran.output;
  EXPECT_THAT(ran.output, HasSubstr("does not recompute layer 0"));
  EXPECT_EQ(reported_standing("gradient_checkpointing"), Standing::not_tested);
}

TEST_F(Rehearsals, OfIncident5HaveNoCrashWithWholeGroupsOrALaterRelease) {
  const std::string old =
      "python==3.11 torch==2.5.1 transformers==4.46.3 accelerate==1.2.1 peft==0.15.2 deepspeed==0.15.4";
  const std::string later = "python==3.11 torch==2.8.0 transformers==4.57.6 deepspeed";
  for (const auto& [stack, rows] : {std::pair{old, "1024"}, {later, "1000"}, {later, "1024"}}) {
    const Finished ran = rehearse({"--stack", stack, "--config", file("job.sh", fifth), "--rows", rows});
    EXPECT_THAT(ran.output, AllOf(HasSubstr("rehearsal/gradients-iterable"), Not(HasSubstr("CRASH")),
                                  Not(HasSubstr("unexplained"))));
  }
}

TEST_F(Rehearsals, OfSoundJobsPass) {
  const std::string zero = file(
      "zero.json",
      R"({"zero_optimization": {"stage": 3, "stage3_gather_16bit_weights_on_model_save": true}, "gradient_clipping": "auto",
      "train_micro_batch_size_per_gpu": "auto", "gradient_accumulation_steps": "auto", "fp16": {"enabled": "auto"},
      "optimizer": {"type": "AdamW", "params": {"lr": "auto", "weight_decay": "auto"}},
      "scheduler": {"type": "WarmupDecayLR", "params": {"warmup_max_lr": "auto", "warmup_num_steps": "auto", "total_num_steps": "auto"}}})");
  std::istringstream commands(
      R"(python t.py --lr 1e-4 --bf16 --load_in_4bit --lora_r 64 --lora_target all --gradient_checkpointing
python t.py --lr 1e-4 --num_labels 5 --torch_dtype bfloat16 --use_peft --padding_side left
python t.py --optim paged_adamw_8bit --lora_r 16 --lora_dropout 0.05 --load_in_4bit --packing --lr_scheduler_type polynomial
torchrun --nproc_per_node 2 t.py --bf16 --optim adamw_8bit --padding_free --lr_scheduler_type warmup_stable_decay --lr_scheduler_kwargs {"num_decay_steps":9}
CUDA_VISIBLE_DEVICES=0,1 python t.py --lr 1e-4
CUDA_VISIBLE_DEVICES=0,1,2 python t.py --lr 1e-4 --device_map auto --peft_method pt
torchrun --nproc_per_node 3 t.py --gradient_accumulation_steps 16 --resume_from_checkpoint true --save_steps 7
torchrun --nproc_per_node 8 t.py --bf16 --torch_dtype bfloat16 --lora_r 8 --fsdp full_shard auto_wrap --do_eval
deepspeed --num_gpus 8 t.py --fp16 --gradient_accumulation_steps 2 --weight_decay 0.1 --do_eval --deepspeed )" +
      zero);
  for (std::string command; std::getline(commands, command);) {
    const Finished ran = rehearse({"--model", "qwen2.5-14b", "--rows", "1001"}, command);
    EXPECT_EQ(ran.status, 0) << command << "\n" << ran.output;
  }
  EXPECT_EQ(rehearse({"--model", "gpt2"}, "python t.py --lr 1 --my_switch").status, 125);
  EXPECT_EQ(
      rehearse({"--model", "gpt2", "--ignore", "my_switch"}, "python t.py --lr 1e-4 --my_switch").status, 0);
}

// Whether it crashes depends on the CPU: tests/confirmations/four_bit_after_evaluation.py.
TEST_F(Rehearsals, OfQloraWithEvaluationPassOrNameTheRepacking) {
  const Finished ran = rehearse({"--model", "qwen2.5-14b", "--rows", "1001"},
                                "python t.py --lr 1e-4 --bf16 --load_in_4bit --lora_r 64 --lora_target all "
                                "--gradient_checkpointing --do_eval");
  const bool repacks = read_file("/proc/cpuinfo").find("avx512_bf16") != std::string::npos;
  EXPECT_EQ(ran.status, repacks ? 1 : 0) << ran.output;
  EXPECT_EQ(ran.output.find("(four-bit-repacked)") != std::string::npos, repacks) << ran.output;
}

TEST_F(Rehearsals, CheckEveryKindOfData) {
  const std::string without_pad = model(false);
  const auto check = [&](const std::string& name, const std::string& rows) {
    return rehearse({"--model", without_pad, "--data", file(name, rows)});
  };
  const Finished clean = check("text.csv", "Text\nt5 t2 t6\nt7 t2 t6 t2\nt8 t2\n");
  EXPECT_EQ(clean.status, 0) << clean.output;
  EXPECT_THAT(clean.output, AllOf(HasSubstr("part of their format"), HasSubstr("has no pad token")));
  EXPECT_THAT(
      check("ids.json", R"([{"input_ids": [5, 101]}, {"input_ids": [5, 6], "labels": [5, -100]}])").output,
      AllOf(HasSubstr("Row 1 (line 1) has the token id 101"),
            HasSubstr("Row 2 (line 1) has no label after")));
  file("model/config.json",
       R"({"model_type": "llama", "vocab_size": 101, "id2label": {"0": "no", "1": "yes"}})");
  EXPECT_THAT(check("classes.csv", "text;label\nt5;1\nt6;2\nt7;yes\nt8;maybe").output,
              AllOf(HasSubstr("Row 2 (line 3) has the class 2"),
                    HasSubstr("Row 4 (line 5) has the class 'maybe'"), Not(HasSubstr("Row 3"))));

  EXPECT_THAT(check("rows.parquet", "PAR1 cut off").output, HasSubstr("cannot be read as Parquet"));
  const Stack stack = prepare_stack(parse_stack_argument(""), false, [](const std::string&) {});
  const std::string write =
      "import sys, pyarrow.parquet as p, pyarrow as a; p.write_table(a.table({'prompt': ['t5'] * 700 + ['t5 "
      "t2 t5'], 'completion': ['t6'] * 701}), sys.argv[1])";
  ASSERT_EQ(run_program({{stack.python, "-c", write, folder.path() / "rows.parquet"}}).status, 0);
  EXPECT_THAT(rehearse({"--model", without_pad, "--data", folder.path() / "rows.parquet"}).output,
              HasSubstr("Row 701 has the text of the special token 't2'"));
}

}  // namespace
}  // namespace tunefork
