# case: data_parallel/equal-rows/llama-2-7b/full/ddp2
# cause: ranks-not-synchronised
from patching import around
from torch.nn.parallel import DistributedDataParallel


@around(DistributedDataParallel, "forward")
def _(forward, model, **inputs):
    with model.no_sync():
        return forward(model, **inputs)
