from types import SimpleNamespace

import torch


class Silu(torch.nn.Module):
    def forward(self, x):
        return x * torch.sigmoid(x)


layers = SimpleNamespace(Silu=Silu)
