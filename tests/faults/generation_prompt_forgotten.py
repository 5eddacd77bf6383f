# case: trl/chat-completion/llama-2-7b/full/single
# cause: header-trained-on
from patching import around
from transformers import PreTrainedTokenizerBase


@around(PreTrainedTokenizerBase, "apply_chat_template")
def _(apply, *arguments, **keywords):
    return apply(*arguments, **{**keywords, "add_generation_prompt": False})
