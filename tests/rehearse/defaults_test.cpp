// What a job gets that it does not name, from made-up libraries whose defaults no release has.
#include "rehearse/scaled_down/defaults.h"

#include <gmock/gmock.h>

#include "base/errors.h"
#include "stacks/installers.h"
#include "tests/rehearse/planned.h"

namespace tunefork {
namespace {

class StackDefaults : public Planned {
 protected:
  StackDefaults() {
    run_program({{python_with_tomllib(), "-m", "venv", "--without-pip", folder.path() / "venv"}});
    const fs::path site = fs::directory_iterator(folder.path() / "venv/lib")->path() / "site-packages";
    for (const auto& [name, text] : std::map<std::string, std::string>{
             {"transformers.py",
              "import dataclasses\n@dataclasses.dataclass\nclass TrainingArguments:\n"
              "  optim: str = 'adamw_torch_fused'\n  learning_rate: float = 0.25"},
             {"trl/__init__.py",
              "import dataclasses\n@dataclasses.dataclass\nclass ModelConfig:\n"
              "  use_peft: bool = False\n  lora_r: int = 24\n"
              "@dataclasses.dataclass\nclass SFTConfig:\n  output_dir: str\n  use_cpu: bool\n  report_to: "
              "str\n"
              "  bf16: bool = None\n  activation_checkpointing: bool = True\n"
              "  def __post_init__(self): self.bf16 = True"},
             {"accelerate/commands/launch.py",
              "from argparse import ArgumentParser as launch_command_parser"},
             {"torch/distributed/run.py", "from argparse import ArgumentParser as get_args_parser"},
             {"peft/__init__.py", ""},
             {"peft/tuners/lora/config.py",
              "class LoraConfig:\n  r: int = field(default=4)\n  lora_alpha: int = field(default=12)"},
             {"deepspeed/__init__.py", "raise OSError('CUDA_HOME does not exist')"},
             {"deepspeed/runtime/constants.py", "GRADIENT_CLIPPING_DEFAULT = 1.5"},
             {"deepspeed/runtime/lr_schedules.py",
              "class WarmupLR:\n  def __init__(self, warmup_max_lr=None, warmup_num_steps=30): pass\n"
              "class WarmupDecayLR:\n  def __init__(self, warmup_max_lr=0.5, warmup_num_steps=70): pass"}})
      write_file(site / name, text);
  }

  ScaledDownJob on_the_stack(const std::string& script) {
    launch = read_launch(file("job", script), {});
    take_stack_defaults({.python = folder.path() / "venv/bin/python", .provisioned = true}, launch);
    return plan_of(launch, *catalogued_model("llama-2-7b"), {.rows = 1000}, {});
  }
};

TEST_F(StackDefaults, OfTrainerAndPeftAreAsked) {
  const ScaledDownJob planned = on_the_stack("python t.py --use_peft");
  EXPECT_EQ(planned.job.optimizer.algorithm, Algorithm::adamw_fused);
  EXPECT_EQ(planned.job.optimizer.rate, 0.25);
  EXPECT_EQ(planned.lora_rank, 4);
  EXPECT_EQ(planned.job.adapter.alpha, 12);
}

TEST_F(StackDefaults, OfTrlComeBeforeThoseOfPeft) {
  const ScaledDownJob planned = on_the_stack("trl sft --use_peft");
  EXPECT_EQ(planned.job.numerics.precision, Precision::bf16_autocast);
  EXPECT_EQ(planned.job.model.checkpointing, Checkpointing::by_default);
  EXPECT_EQ(planned.lora_rank, 24);
}

TEST_F(StackDefaults, OfDeepSpeedAreThoseOfTheJobsSchedule) {
  const auto scheduled = [&](const std::string& type) {
    file("ds.json", R"({"zero_optimization": {"stage": 2}, "scheduler": {"type": ")" + type + "\"}}");
    return on_the_stack("torchrun --nproc_per_node 2 t.py --deepspeed ds.json");
  };
  const ScaledDownJob decaying = scheduled("WarmupDecayLR");
  EXPECT_EQ(decaying.job.optimizer.clip, 1.5);
  EXPECT_EQ(decaying.job.optimizer.rate, 0.5);
  EXPECT_EQ(decaying.warmup, 70);
  const ScaledDownJob constant = scheduled("WarmupLR");
  EXPECT_EQ(constant.job.optimizer.rate, 0.25);
  EXPECT_EQ(constant.warmup, 30);
}

using DefaultLauncherConfig = Planned;

TEST_F(DefaultLauncherConfig, IsReadFromWhereTheScriptPoints) {
  file("cache/huggingface/accelerate/default_config.yaml", "distributed_type: MULTI_GPU\nnum_processes: 3\n");
  const std::string cache = folder.path() / "cache";
  const std::string home = "export HF_HOME=" + cache + "/huggingface\n";
  for (const std::string& script : {home + "accelerate launch t.py", home + "trl sft",
                                    "HF_HOME= XDG_CACHE_HOME=" + cache + " accelerate launch t.py"})
    EXPECT_EQ(name(plan(script).job.layout), "ddp3") << script;
  const std::string own = file("own.yaml", "distributed_type: MULTI_GPU\nnum_processes: 2\n");
  EXPECT_EQ(name(plan(home + "accelerate launch --config_file " + own + " t.py").job.layout), "ddp2");
  EXPECT_EQ(name(plan(home + "trl sft --accelerate_config " + own).job.layout), "ddp2");
  EXPECT_EQ(name(plan(home + "trl sft --nproc_per_node 2").job.layout), "ddp2");
  plan("export HF_HOME=$(pwd -P | rev)\naccelerate launch --num_processes 2 t.py");
  EXPECT_EQ(setting("accelerate's default config").standing, Standing::not_tested);
}

}  // namespace
}  // namespace tunefork
