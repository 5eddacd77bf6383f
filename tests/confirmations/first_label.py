import peft
import tiny

data = tiny.rows(8, 8)
ratio = tiny.update_over_gradient(tiny.model("gpt2"), data)
tiny.report(
    abs(ratio - 7 / 8) < 1e-3, f"GPT-2's update on rows of 8 labels is {ratio:.4f} times its gradient"
)

prompted = peft.get_peft_model(
    tiny.model(), peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=4)
)
ratio = tiny.update_over_gradient(prompted, data)
tiny.report(
    abs(ratio - 8 / 7) < 1e-3, f"a prompt's update on rows of 8 labels is {ratio:.4f} times its gradient"
)
