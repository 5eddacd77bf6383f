# case: sharding/reload/llama-2-7b/lora/zero3x2
# cause: saved-weights-wrong
from patching import around
from peft import peft_model


@around(peft_model, "safe_save_file")
def _(save, _, *arguments, **options):
    save({}, *arguments, **options)
