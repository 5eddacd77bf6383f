#include <gmock/gmock.h>

#include "fixtures/materials.h"
#include "fixtures/shapes.h"
#include "gate/repro/python.h"
#include "runners/calls/calls_of.h"

namespace tunefork {
namespace {

std::string printed(Job job, std::initializer_list<Stage> stages) {
  job.shape = shape_named("llama-2-7b");
  return python_statements(calls_of(with_rows(job)), stages);
}

TEST(Calls, ReadAsAUserWouldWriteThem) {
  EXPECT_EQ(printed({.adapter = {.method = Method::lora}}, {Stage::model, Stage::adapter, Stage::run}),
            R"(model = Model.from_pretrained(checkpoint, torch_dtype=torch.float32)
config = peft.LoraConfig(
    task_type="CAUSAL_LM", r=3, lora_alpha=6.0, target_modules=["q_proj", "v_proj"],
)
model = peft.get_peft_model(model, config)
trainer.train()
)");
}

TEST(Calls, LoadTheModelBeforeTheArgumentsThatWouldSwitchZeroInitOn) {
  const Layout zero3{Strategy::zero3, 2};
  const auto arguments = testing::HasSubstr("TrainingArguments(");
  EXPECT_THAT(printed({.layout = zero3}, {Stage::setup}), testing::Not(arguments));
  EXPECT_THAT(printed({.sharding = {.zero_init = true}, .layout = zero3}, {Stage::setup}), arguments);
}

TEST(Calls, NeverTakeAUsersDataForACall) {
  const Job job{.sharding = {.deepspeed_config = R"*({"call": "os.system", "name": "\")"})*"},
                .layout = {Strategy::zero2, 2}};
  EXPECT_THAT(printed(job, {Stage::setup}),
              testing::HasSubstr(R"*(deepspeed={"call": "os.system", "name": "\")"})*"));
}

}  // namespace
}  // namespace tunefork
