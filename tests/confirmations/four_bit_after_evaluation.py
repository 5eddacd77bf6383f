"""On a CPU with AVX-512 BF16, evaluating repacks a 4-bit layer for a kernel that has no backward pass."""

import bitsandbytes
import tiny
import torch


def input_gradient(evaluates):
    torch.manual_seed(0)
    layer = bitsandbytes.nn.Linear4bit(64, 64, bias=False, quant_type="nf4").to("cpu")
    if evaluates:
        layer.eval()(torch.ones(2, 64))
    inputs = torch.ones(2, 64, requires_grad=True)
    layer.train()(inputs).sum().backward()
    return inputs.grad


assert input_gradient(False).norm() > 0, "the control, which never evaluates, has a gradient"
if bitsandbytes.functional.has_avx512bf16():
    gradient = input_gradient(True)
    tiny.report(gradient is None, f"after evaluating, a 4-bit layer passes back the gradient {gradient}")
else:
    print("not tried: this CPU repacks no 4-bit layer")
