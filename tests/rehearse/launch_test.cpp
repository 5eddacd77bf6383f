#include <gmock/gmock.h>

#include "base/errors.h"
#include "rehearse/scaled_down/defaults.h"
#include "reports/safe_text.h"
#include "tests/rehearse/planned.h"

namespace tunefork {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

using Launches = Planned;

TEST_F(Launches, ThatSayTheSameGiveTheSameJob) {
  file("ds.json",
       "{\n\t\"zero_optimization\": {\"stage\": 2, \"reduce_bucket_size\": 5e8},\n\t\"gradient_clipping\": "
       "\"auto\", \"train_micro_batch_size_per_gpu\": \"auto\",}");
  file("accelerate.yaml",
       "distributed_type: DEEPSPEED\nnum_processes: 8\nmixed_precision: bf16\ndeepspeed_config:\n  "
       "zero_stage: 2\n  offload_optimizer_device: none\n  gradient_accumulation_steps: 4\n");
  file("trl.yaml",
       "per_device_train_batch_size: 1\nlearning_rate: 3.0e-5\nuse_peft: true\nlora_r: "
       "4\nlora_target_modules:\n- q_proj\n- o_proj\n");
  file("axolotl.yml",
       "micro_batch_size: 2\ngradient_accumulation_steps: 4\nlearning_rate: 0.00003\nbf16: auto\nadapter: "
       "lora\nlora_r: 4\nlora_model_dir:\nlora_target_modules: [q_proj, o_proj]\ndeepspeed: ds.json\n"
       "optimizer: adamw_torch\nlr_scheduler: linear\n");
  const std::string expected =
      to_json_text(plan("torchrun --nproc_per_node=8 train.py --deepspeed ds.json --bf16 True "
                        "--learning_rate 3e-5 --per_device_train_batch_size 2 --gradient_accumulation_steps "
                        "4 --lora_r 4 --lora_target_modules q_proj o_proj")
                       .job);
  EXPECT_EQ(name(parse_job(expected).layout), "zero2x8");
  for (const std::string script :
       {"\xEF\xBB\xBFG=4\r\n\r\npython -m torch.distributed.run --nnodes 2 --nproc-per-node \"${G}\" \\\r\n  "
        "-m my.train --deepspeed=ds.json --bf16=\"true\" \\ \r\n --learning-rate=0.00003 "
        "--per-gpu-train-batch-size=2 --gradient-accumulation-steps $((32 / G / 2)) --lora-rank 4 "
        "--lora-target q_proj,o_proj | tee log\r\n",
        "#SBATCH -N 2\n#SBATCH --gres=gpu:a100:4\npython prepare.py\nARGS=(--bf16 --lr 3e-5 --lora_r "
        "4)\nsrun deepspeed --num_nodes $SLURM_NNODES train.py \"${ARGS[@]}\" --deepspeed_config ds.json "
        "--micro_batch_size 2 --gradient_accumulation_steps 4 --target_modules '[\"q_proj\", \"o_proj\"]'",
        "accelerate launch --config_file accelerate.yaml sft.py --config trl.yaml "
        "--per_device_train_batch_size 2",
        "CUDA_VISIBLE_DEVICES=0,1,2,3,4,5,6,7 axolotl train axolotl.yml"}) {
    EXPECT_EQ(to_json_text(judged(script).job), expected) << script;
    EXPECT_THAT(settings_that_are(Standing::blocking), IsEmpty()) << script;
  }
}

TEST_F(Launches, NameFsdpsModeByNumberOrByName) {
  for (const std::string script :
       {"accelerate launch --num_processes 4 --use_fsdp --fsdp_sharding_strategy 2 t.py",
        "accelerate launch --num-processes=4 --use-fsdp --fsdp-sharding-strategy=SHARD_GRAD_OP t.py",
        "torchrun --nproc_per_node 4 t.py --fsdp 'shard_grad_op auto_wrap' --fsdp_config '{\"version\": "
        "1}'"}) {
    const Job job = plan(script).job;
    EXPECT_EQ(name(job.layout), "fsdp1x4") << script;
    EXPECT_EQ(job.sharding.shard, Shard::gradients_only) << script;
  }
}

TEST_F(Launches, BlockAPassWithWhatTheyCannotRead) {
  for (const auto& [job, subject] :
       std::map<std::string, std::string>{{"python t.py --lr 1 $(cat flags)", "arguments"},
                                          {"torchrun a.py\ntorchrun b.py", "the command on line 2"}}) {
    launch = read_launch(file("job", job), {});
    EXPECT_THAT(settings_that_are(Standing::blocking), testing::Contains(HasSubstr(subject))) << job;
  }
}

TEST_F(Launches, ThatCannotBeReadAreRefusedWithTheCause) {
  std::string bomb = "a0: &a0 [{x: 1}, {x: 1}]\n";
  for (int i = 1; i < 28; ++i)
    bomb += "a" + std::to_string(i) + ": &a" + std::to_string(i) + " [*a" + std::to_string(i - 1) + ", *a" +
            std::to_string(i - 1) + "]\n";
  const std::map<std::string, std::string> refusals{
      {"torchrun --nproc_per_node ${GPUS_OF_MINE} t.py",
       "nproc_per_node is needed, and $GPUS_OF_MINE is not set"},
      {"torchrun --nproc_per_node= t.py", "is a variable unset?"},
      {"python t.py --learning_rate l1e-4", "learning_rate is 'l1e-4', which is not a number"},
      {"python t.py --lr 1 --bf16 maybe", "not true or false"},
      {"python t.py --per_device_train_batch_size 0", "at least 1"},
      {"deepspeed t.py --deepspeed gone.json", "gone.json, which does not exist"},
      {"deepspeed t.py --deepspeed '{\"gradient_accumulation_steps\": 2}' --gradient_accumulation_steps 4",
       "Trainer refuses"},
      {"echo python t.py", "has no torchrun"},
      {"a: 1\nb: [", "job:2: this is not YAML"},
      {"a: " + std::string(200, '[') + std::string(200, ']'), "more than 32 deep"},
      {bomb, "more than 10000 values"},
      {"a: " + std::string(2 << 20, 'x'), "larger than"}};
  for (const auto& [text, message] : refusals)
    EXPECT_THAT([&] { plan(text); }, ThrowsMessage<BadInput>(HasSubstr(message)));
}

TEST_F(Launches, KeepTheirSecrets) {
  plan(
      "export MY_API_KEY=0a1b2c3d4e5f\npython t.py --lr 1 --login k=$MY_API_KEY --hf-auth=Zq81x --input_key "
      "question_text --eot_token '<|the_end|>'");
  EXPECT_EQ(without_secrets("k=0a1b2c3d4e5f Zq81x question_text <|the_end|>"),
            "k=[secret] [secret] question_text <|the_end|>");
}

TEST_F(Launches, DoNotTrustAConfigThatTheScriptMayWrite) {
  file("conf/ds.json", R"({"zero_optimization": {"stage": 2}})");
  const std::string train = "\ndeepspeed --num_gpus 2 t.py --lr 1 --deepspeed conf/ds.json";
  for (const char* before :
       {"cat > conf/ds.json <<EOF\n{}\nEOF", "{ echo a; } >>./conf/ds.json", "sed -i s/2/3/ conf/*.json",
        "cp other/ds.json conf", "python make.py --out=conf/ds.json", "jq . a | tee $(pwd)/conf/ds.json",
        "python - <<EOF\nopen('conf/ds.json', 'w')\nEOF"})
    EXPECT_THAT([&] { plan(before + train); },
                ThrowsMessage<CannotJudge>(HasSubstr("line 1 of the script may write conf/ds.json")))
        << before;
  EXPECT_THROW(plan("echo 'lr: 1' > new.yaml\npython t.py new.yaml"), CannotJudge);
  for (const char* before :
       {"cat conf/ds.json > log", "cp conf/ds.json $OUT/", "cp conf/ds.json out/ds.json", "rm -rf out/*",
        "[ -f conf/ds.json ] || exit", "axolotl preprocess conf/ds.json", "echo {} > ds.json"})
    EXPECT_EQ(name(plan(before + train + "\nrm conf/ds.json").job.layout), "zero2x2") << before;
}

TEST_F(Launches, DoNotKnowWhatASourcedFileMaySet) {
  file("exp.env", "export OPTIM=lion_8bit");
  file("outer.sh", "set -e; . exp.env");
  file("paths.sh", "source ~/venv/bin/activate\nexport HF_HOME=/data");
  const std::string train = "\npython t.py --optim ${OPTIM:-sgd}";
  for (const char* before :
       {"OPTIM=sgd; source exp.env", ". ./exp.env", "source outer.sh", "source absent.sh",
        "export $(grep -v '^#' exp.env | xargs)", "echo a > paths.sh; source paths.sh"})
    EXPECT_THAT([&] { plan(before + train); }, ThrowsMessage<BadInput>(HasSubstr("$OPTIM may be set by")))
        << before;
  for (const char* before :
       {"source .venv/bin/activate", "source ~/.bashrc", ". $(conda info --base)/etc/profile.d/conda.sh",
        "source activate mine", "source exp.env; OPTIM=sgd", "source \"$(dirname $0)/paths.sh\""})
    EXPECT_EQ(plan(before + train).job.optimizer.algorithm, Algorithm::sgd) << before;
  EXPECT_EQ(setting("source ?/paths.sh").standing, Standing::not_tested);
}

TEST_F(Launches, BlockAPassWithFlagsThatTheShellCutsOff) {
  for (const char* gap : {"\\\n# --bf16 \\\n", "\\\n\n", "\\\n--seed 1\n"}) {
    judged(std::string("python t.py --lr 1 ") + gap + "--optim lion_8bit > log");
    EXPECT_THAT(settings_that_are(Standing::blocking), testing::ElementsAre("the flags on line 3")) << gap;
  }
}

TEST_F(Launches, AreHeldToTheNamesThatTheStackHas) {
  const auto compare = [&](const std::string& program) {
    judged(program + " --learning-rate 1e-4 --warmup_ratio 0.1 --max_seq_length 8 --max_length 9");
    compare_names({"learning_rate", "warmup_steps", "max_length"}, launch);
  };
  compare("trl sft");
  EXPECT_THAT(settings_that_are(Standing::blocking),
              testing::UnorderedElementsAre("warmup_ratio", "max_seq_length"));
  EXPECT_THAT(setting("max_seq_length").reason, HasSubstr("use max_length"));
  compare("python t.py");
  EXPECT_THAT(settings_that_are(Standing::blocking), IsEmpty());
  EXPECT_THAT(setting("warmup_ratio").reason, HasSubstr("the stack has warmup_steps in its place"));
}

TEST_F(Launches, BlockAPassWithALoraTargetThatNamesNoLayer) {
  judged("python t.py --lora_target_modules q_proj v_prj mlp.up_proj embed_tokens lm_head");
  EXPECT_EQ(setting("lora_target_modules").standing, Standing::blocking);
  EXPECT_EQ(setting("lora_target_modules").reason, "the model has no layer called v_prj");
}

}  // namespace
}  // namespace tunefork
