# case: parallelism/equal-rows/llama/full/sp2
# cause: strategy-not-engaged
import transformers
from patching import around


@around(transformers.TrainingArguments, "__post_init__")
def _(check, arguments):
    arguments.parallelism_config = None
    check(arguments)
