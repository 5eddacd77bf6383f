"""On two ranks. Trainer's rows share one tensor of positions, which torch reorders once for each row."""

import types

import tiny
import torch
import transformers
from torch.distributed.tensor.experimental import context_parallel

torch.distributed.init_process_group("gloo")
mesh = torch.distributed.init_device_mesh("cpu", (2,))
accelerator = types.SimpleNamespace(
    parallelism_config=types.SimpleNamespace(cp_enabled=True, cp_backend="torch"),
    maybe_context_parallel=lambda **buffers: context_parallel(mesh, **buffers),
)


def positions_and_places(rows):
    """Each token is its own place in the row, so the two must be equal."""
    batch = {"input_ids": torch.arange(8).repeat(rows, 1)}
    trainer = types.SimpleNamespace(accelerator=accelerator)
    dealt_out, batch = transformers.Trainer._prepare_context_parallel_inputs(trainer, None, batch)
    with dealt_out():
        return batch["position_ids"][0].tolist(), batch["input_ids"][0].tolist()


one, two = positions_and_places(1), positions_and_places(2)
tiny.report(
    one[0] == one[1] and two[0] != two[1], f"with two rows, the tokens {two[1]} get the positions {two[0]}"
)
