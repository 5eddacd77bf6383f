# case: sharding/accumulation/llama-2-7b/full/fsdp1x2
# cause: strategy-not-engaged
from patching import around
from transformers import TrainingArguments


@around(TrainingArguments, "__post_init__")
def _(finish, arguments):
    arguments.fsdp = arguments.fsdp_config = None
    finish(arguments)
