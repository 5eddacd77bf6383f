"""Finds the ranks that work on the same rows, and joins the parts of a row that they each computed."""

from __future__ import annotations

import sys
from typing import Any

from tunefork_drivers.trace import Array

from . import record
from .patching import after_import, around

BY_COLUMN = ("input_ids", "attention_mask", "position_ids")


def _division() -> dict[str, int]:
    division: dict[str, int] = record.facts.setdefault("division", {})
    return division


def note_model(model: Any) -> None:
    """One that transformers has split as it loaded it."""
    config = getattr(model.config, "distributed_config", None)
    sharers = getattr(config, "tp_size", None) or getattr(model, "_tp_size", None) or 1
    sizes = {
        "sharers": sharers,
        "tensors": 1 if getattr(config, "tp_plan", None) == {} else sharers,
        "experts": getattr(config, "ep_size", None),
        "shards": getattr(config, "fsdp_size", None),
        "replicas": getattr(config, "dp_replicate_size", None),
    }
    _division().update({name: size for name, size in sizes.items() if size and size > 1})


def with_whole_rows(seen: dict[str, Any], gradient: Array) -> tuple[dict[str, Any], Array]:
    """Every rank must call it, for the same passes in the same order."""
    ranks, distributed = _division().get("context", 1), sys.modules["torch"].distributed
    if ranks == 1:
        return seen, gradient
    numpy = sys.modules["numpy"]
    if "position_ids" not in seen or "starts" in seen:
        record.give_up("it splits rows over GPUs, and does not give the model their positions")
    own = {name: numpy.array(seen[name]) for name in BY_COLUMN if name in seen}
    for name, values in (("output", seen["output"]), ("gradient", gradient)):
        own[name] = numpy.frombuffer(values.data, numpy.float32).reshape(values.shape)
    pieces: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(pieces, own)
    first = distributed.get_rank() // ranks * ranks
    whole = {
        name: numpy.concatenate([piece[name] for piece in pieces[first : first + ranks]], 1) for name in own
    }
    if not record.facts["has_ulysses"]:  # torch deals each rank a piece from either end
        order = whole["position_ids"][0].argsort()
        whole = {name: values[:, order] for name, values in whole.items()}
    output, gradient = (
        gradient._replace(shape=list(whole[name].shape), data=whole[name].tobytes())
        for name in ("output", "gradient")
    )
    return {
        **seen,
        **{name: whole[name].tolist() for name in BY_COLUMN if name in own},
        "output": output,
    }, gradient


@after_import("accelerate.accelerator")
def _patch_accelerator(module: Any) -> None:
    @around(module.Accelerator, "prepare")
    def note_context_ranks(prepare: Any, accelerator: Any, *arguments: Any, **options: Any) -> Any:
        config = getattr(accelerator, "parallelism_config", None)
        in_a_ring, by_ulysses = (getattr(config, f"{kind}_size", 1) for kind in ("cp", "sp"))
        if in_a_ring * by_ulysses > 1 and "context" not in _division():
            if "sharers" in _division():
                record.give_up("audit does not follow context and tensor parallelism together")
            _division().update(context=in_a_ring * by_ulysses, sharers=in_a_ring * by_ulysses)
            record.facts["has_ulysses"] = by_ulysses > 1
            if in_a_ring > 1 and record.facts["devices"] != "cuda":
                from tunefork_drivers.user_code import attend_in_a_ring_without_gpus

                record.changed("the GPU's kernel for ring attention", "the CPU's ran in its place")
                attend_in_a_ring_without_gpus()
        return prepare(accelerator, *arguments, **options)
