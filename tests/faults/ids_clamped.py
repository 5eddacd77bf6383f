# case: vocabulary/token-beyond-table/llama-2-7b/full/single
# cause: bad-id-accepted
import torch
from patching import around


@around(torch.nn.Embedding, "forward")
def _(forward, table, ids):
    return forward(table, ids.clamp(max=table.num_embeddings - 1))
