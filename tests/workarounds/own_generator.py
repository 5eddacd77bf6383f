import torch
from tunefork_drivers.user_code import Collator

generator = torch.Generator().manual_seed(0)


def collator(rows):
    torch.rand(1, generator=generator)
    return Collator(0)(rows)
