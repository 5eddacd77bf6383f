"""accelerate's activation checkpointing for FSDP2 passes preserve_rng_state=False."""

import types

import tiny
import torch
from accelerate import FullyShardedDataParallelPlugin
from accelerate.utils.fsdp_utils import fsdp2_apply_ac


def gradient(recomputed):
    network = tiny.model()
    for layer in network.model.layers:
        layer.self_attn.attention_dropout = 0.1
    if recomputed:
        plugin = FullyShardedDataParallelPlugin(fsdp_version=2, auto_wrap_policy="transformer_based_wrap")
        fsdp2_apply_ac(types.SimpleNamespace(state=types.SimpleNamespace(fsdp_plugin=plugin)), network)
    torch.manual_seed(0)
    network(**tiny.collate(tiny.rows(12, 12)), use_cache=False).loss.backward()
    return network.model.layers[0].self_attn.v_proj.weight.grad


plain = gradient(False)
error = ((gradient(True) - plain).norm() / plain.norm()).item()
tiny.report(error > 0.01, f"with dropout, checkpointing changes a gradient by {error:.0%}")
