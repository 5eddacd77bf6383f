# case: kernels/compile-aot-eager/llama-2-7b/full/single
# cause: kernel-changes-gradients
import torch
from patching import around
from torch._dynamo.backends import debugging


@around(debugging, "boxed_nop")
def _(run, graph, *arguments, **options):
    for node in graph.graph.nodes:
        if node.target is torch.ops.aten.silu.default:
            node.target = torch.ops.aten.gelu.default
    return run(graph, *arguments, **options)
