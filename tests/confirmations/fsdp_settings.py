"""On two ranks."""

import peft
import tiny

by_size = {"version": 2, "auto_wrap_policy": "SIZE_BASED_WRAP", "min_num_params": 1000}
error = tiny.error_of(tiny.fsdp_trainer(tiny.model(), tiny.rows(*[8] * 4), by_size).train)
tiny.report("containers" in error, f"FSDP2 wrapping by size: {error}")

trainer = tiny.fsdp_trainer(
    tiny.model(), tiny.rows(*[8] * 4), {"version": 1, "reshard_after_forward": "shard_grad_op"}
)
trainer.train()
tiny.report(
    trainer.model.sharding_strategy.name == "FULL_SHARD",
    f"asked for shard_grad_op: {trainer.model.sharding_strategy}",
)

prompted = peft.get_peft_model(
    tiny.model(), peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=4)
)
trainer = tiny.fsdp_trainer(prompted, tiny.rows(*[8] * 4), {"version": 2})
trainer.train()
error = tiny.error_of(trainer.save_model)
if trainer.is_world_process_zero():
    tiny.report("DTensor" in error, f"saving a sharded prompt: {error}")
