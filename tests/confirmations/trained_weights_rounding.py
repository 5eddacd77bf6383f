"""No defect: shows the rounding floor beneath the limits for published weights. Downloads SmolLM2."""

import tiny
import torch
import transformers
from transformers.models.llama.modeling_llama import LlamaRMSNorm

# The library's norm would drop to fp32.
LlamaRMSNorm.forward = lambda norm, x: (
    norm.weight * x * (x.square().mean(-1, True) + norm.variance_epsilon).rsqrt()
)
ROWS = torch.tensor(
    [
        [33366, 31297, 13092, 40518, 6142, 43421, 5087, 90, 46744, 5466, 5891, 17652],
        [37412, 20708, 44996, 6002, 7216, 602, 8200, 14045, 31347, 17014, 31726, 27447],
    ]
)


def gradients(dtype):
    network = transformers.AutoModelForCausalLM.from_pretrained(
        "HuggingFaceTB/SmolLM2-135M-Instruct", dtype=dtype
    )
    loss = torch.nn.functional.cross_entropy(
        network(ROWS).logits[:, :-1].flatten(0, 1), ROWS[:, 1:].flatten()
    )
    return torch.autograd.grad(loss, [layer.self_attn.q_proj.weight for layer in network.model.layers])


pairs = zip(gradients(torch.float32), gradients(torch.float64))
worst = max(((a - b).norm() / b.norm()).item() for a, b in pairs)
tiny.report(worst > 1e-4, f"the same model's gradients in fp32 are up to {worst:.1e} from those in float64")
