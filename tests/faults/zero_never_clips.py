# case: sharding/clipping/llama-2-7b/full/zero2x2
# cause: not-clipped
from deepspeed import DeepSpeedEngine
from patching import around


@around(DeepSpeedEngine, "gradient_clipping")
def _(*_):
    return 0.0
