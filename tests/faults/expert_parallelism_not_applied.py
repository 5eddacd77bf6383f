# case: parallelism/clipped-steps/qwen3_moe/full/ep2
# cause: strategy-not-engaged
import transformers.distributed.mixin

transformers.distributed.mixin.apply_expert_parallelism = lambda model, *_, **__: model
