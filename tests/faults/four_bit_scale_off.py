# case: lora/four-bit/llama-2-7b/qlora/single
# cause: unexplained
from bitsandbytes.nn import Linear4bit
from patching import around


@around(Linear4bit, "forward")
def _(forward, layer, x):
    return forward(layer, x) * 1.01
