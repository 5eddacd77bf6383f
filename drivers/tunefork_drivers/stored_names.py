"""Where a release holds a model's weights under other names than its checkpoint does."""

from __future__ import annotations

from .job import Job

# As each mixture's checkpoint names them: the module of its experts, and an expert's three matrices.
MIXTURES = {
    "mixtral": ("block_sparse_moe", "w1", "w3", "w2"),
    "qwen3_moe": ("mlp", "gate_proj", "up_proj", "down_proj"),
}


def stored_names(job: Job, name: str) -> list[str]:
    """The checkpoint's tensors that a parameter holds, in order. Newer releases fuse a mixture's experts."""
    if job.shape.architecture not in MIXTURES or ".mlp." not in name:
        return [name]
    mixture, gate, up, down = MIXTURES[job.shape.architecture]
    module, _, last = name.replace(".mlp.", f".{mixture}.").rpartition(".")
    fused = {"gate_up_proj": (gate, up), "down_proj": (down,)}.get(last)
    if not fused:
        return [f"{module}.{last}"]
    return [f"{module}.{expert}.{part}.weight" for expert in range(job.shape.experts) for part in fused]
