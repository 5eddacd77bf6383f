from types import SimpleNamespace

import torch


def turned(x, cos, sin):
    first, second = x.chunk(2, dim=-1)
    return x * cos + torch.cat([-second, first], dim=-1) * sin


class Rotary(torch.nn.Module):
    def forward(self, q, k, cos, sin, unsqueeze_dim=1):
        return tuple(turned(x, cos.unsqueeze(unsqueeze_dim), sin.unsqueeze(unsqueeze_dim)) for x in (q, k))


layers = SimpleNamespace(apply_rotary_transformers=Rotary)
