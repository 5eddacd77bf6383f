"""GradScaler hands a fused optimizer the number of devices on which gradients overflowed."""

import tiny
import torch


def weight_after_overflow(devices):
    weight = torch.nn.Parameter(torch.ones(4))
    weight.grad = torch.full((4,), torch.inf)
    optimizer = torch.optim.AdamW([weight], fused=True)
    optimizer.grad_scale, optimizer.found_inf = torch.tensor(1024.0), torch.tensor(float(devices))
    optimizer.step()
    return weight[0].item()


assert weight_after_overflow(1) == 1, "the control skips the step"
weight = weight_after_overflow(2)
tiny.report(weight != 1, f"after an overflow on two devices, a weight of 1 is {weight}")
