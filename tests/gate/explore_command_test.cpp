// `tunefork explore` as a user runs it, and what can be done with its findings.
#include <gmock/gmock.h>

#include <fmt/format.h>
#include "engine/engine.h"
#include "tests/command.h"

namespace tunefork {
namespace {

using testing::Contains;
using testing::HasSubstr;

// Wrong only where weight decay meets left padding.
constexpr const char* fault = R"(
import transformers
compute_loss = transformers.Trainer.compute_loss
def wrong(trainer, model, inputs, **more):
    loss = compute_loss(trainer, model, inputs, **more)
    return loss * 1.01 if trainer.args.weight_decay > 0 and not inputs["attention_mask"][:, 0].all() else loss
transformers.Trainer.compute_loss = wrong
)";

class Exploring : public testing::Test {
 protected:
  Finished command(std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"--devices", "cpu", "--out", folder.path() / "out"});
    return tunefork_command(arguments);
  }
  std::vector<CaseResult> cases() const {
    return parse_results(read_file(folder.path() / "out/results.json")).stacks.at(0).cases;
  }
  fs::path plugin(const std::string& text) const {
    write_file(folder.path() / "plugin.py", text);
    return folder.path() / "plugin.py";
  }

  ScratchFolder folder;
};

TEST_F(Exploring, ShrinksAFailureToAnIdThatRunAccepts) {
  const std::string smallest = "explore/padding=left+weight-decay=0.3/llama-2-7b/full/single";
  const Finished explored = command(
      {"explore", "--jobs", "4", "--plugin", plugin(fault), "--case", "explore/*/*/full/single", "--case",
       "explore/accumulation=2+drop-last+padding=left+weight-decay=0.3/qwen3-4b/lora/single"});
  ASSERT_EQ(explored.status, 1) << explored.output;
  EXPECT_THAT(explored.output, HasSubstr("[4/4]"));
  EXPECT_THAT(cases(), Contains(testing::Field(&CaseResult::id, smallest))) << explored.output;

  EXPECT_EQ(command({"run", "--plugin", plugin(fault), "--case", smallest}).status, 1);
}

TEST_F(Exploring, RefusesWhatItCannotUse) {
  EXPECT_THAT(command({"explore", "--profile", "full"}).output, HasSubstr("takes no --profile"));
  EXPECT_EQ(command({"explore", "--jobs", "0"}).status, 2);
  EXPECT_THAT(command({"run", "--case", "explore/rank=8/gpt2/full/single"}).output,
              HasSubstr("it is a setting of LoRA"));
}

TEST_F(Exploring, NamesTheFirstModuleThatDiffersAndRunsEveryCaseOfPairs) {
  const std::string patch = R"(
from transformers.models.llama.modeling_llama import LlamaDecoderLayer
build = LlamaDecoderLayer.__init__
def wrong(layer, config, index):
    build(layer, config, index)
    if index == 1:
        layer.mlp.down_proj.register_forward_hook(lambda _, __, output: {})
LlamaDecoderLayer.__init__ = wrong
)";
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  const std::vector<Case> pairs = select_cases(Profile::standard, {"pairs/**"});
  Engine engine(parse_stack_argument(""), {}, pairs);
  const auto notes_with = [&](const std::string& output) {
    return engine
        .run_case(select_cases(Profile::full, {"explore/plain/llama-2-7b/full/single"}).at(0),
                  plugin(fmt::format(fmt::runtime(patch), output)))
        .result.verdict.notes;
  };
  EXPECT_THAT(notes_with("1.01 * output"),
              Contains(HasSubstr("The first module whose output differs is model.layers.1.mlp.down_proj")));
  EXPECT_THAT(notes_with("output.detach() + 0.5 * (output - output.detach())"),
              Contains(HasSubstr("gets a wrong gradient is model.layers.1.mlp")));
  for (const Case& entry : pairs) EXPECT_FALSE(engine.lacks(entry.job)) << entry.id;
}

}  // namespace
}  // namespace tunefork
