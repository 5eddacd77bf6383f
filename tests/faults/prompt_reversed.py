# case: prompt_tuning/right-padding/llama-2-7b/prompt/single
# cause: unexplained
from patching import around
from peft import PeftModel


@around(PeftModel, "get_prompt")
def _(get_prompt, *arguments, **options):
    return get_prompt(*arguments, **options).flip(1)
