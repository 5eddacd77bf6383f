# case: parallelism/clipped-steps/llama/full/cp2
# cause: splitting-changes-gradients
import torch
from patching import around
from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding


@around(LlamaRotaryEmbedding, "forward")
def _(forward, self, hidden, position_ids):
    return forward(self, hidden, torch.arange(position_ids.shape[1]).expand_as(position_ids))
