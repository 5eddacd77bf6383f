from types import SimpleNamespace

import torch


class LigerRMSNorm(torch.nn.Module):
    def forward(self, x):
        return self.weight * x / (x.square().mean(-1, keepdim=True) + self.variance_epsilon).sqrt()


layers = SimpleNamespace(LigerRMSNorm=LigerRMSNorm)
