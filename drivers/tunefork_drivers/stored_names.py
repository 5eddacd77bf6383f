"""Where a release holds a model's weights under other names than its checkpoint does."""

from __future__ import annotations

from .job import Job


def stored_names(job: Job, name: str) -> list[str]:
    """The checkpoint's tensors that a parameter holds, in order. Newer releases fuse Mixtral's experts."""
    if job.shape.architecture != "mixtral" or ".mlp." not in name:
        return [name]
    module, _, last = name.replace(".mlp.", ".block_sparse_moe.").rpartition(".")
    fused = {"gate_up_proj": ("w1", "w3"), "down_proj": ("w2",)}.get(last)
    if not fused:
        return [f"{module}.{last}"]
    return [f"{module}.{expert}.{part}.weight" for expert in range(job.shape.experts) for part in fused]
