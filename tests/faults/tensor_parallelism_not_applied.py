# case: parallelism/clipped-steps/llama/full/tp2
# cause: strategy-not-engaged
import transformers.distributed.mixin

transformers.distributed.mixin.apply_tensor_parallelism = lambda model, *_: model
