# case: lora/patterns/qwen2.5-14b/lora/single
# cause: unexplained
from patching import around
from peft import LoraConfig


@around(LoraConfig, "__post_init__")
def _(finish, config):
    config.alpha_pattern = {}
    finish(config)
