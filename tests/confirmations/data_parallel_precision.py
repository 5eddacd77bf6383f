"""Without GPUs, DataParallel just calls its module, so Trainer is told that there are two."""

import tiny
import torch


def arithmetic(gpus):
    network, seen = tiny.model(), []
    network.lm_head.register_forward_hook(lambda _, __, out: seen.append(out.dtype))
    trainer = tiny.trainer(network, tiny.rows(8, 8, 8, 8), bf16=True)
    trainer.args._n_gpu = gpus
    trainer.train()
    return seen[0]


assert arithmetic(0) == torch.bfloat16, "the control, without DataParallel, computes in bf16"
dtype = arithmetic(2)
tiny.report(dtype == torch.float32, f"under DataParallel, bf16=True computes in {dtype}")
