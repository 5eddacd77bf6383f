"""Records each optimizer step: its passes, its clipping, its gradients, and the weights before and after.

A step lasts until the first forward pass after an update, so it may have several optimizers.
"""

from __future__ import annotations

import sys
import threading
import zlib
from collections.abc import Iterable
from typing import Any, ClassVar

from tunefork_drivers.trace import Array, array

from . import alignment, batches, description, optimizers, parallelism, record, saving, whole_tensors

MOST_PASSES = 1024  # of one step
MOST_STEPS = 12  # that are recorded under `--steps all`
NOT_WRITTEN = ("model", "wrappers", "output", "epoch", "obstacle", "has_gradient")


class Step:
    def __init__(self, number: int, follows_epoch: bool = False) -> None:
        self.number, self.follows_epoch = number, follows_epoch
        self.forwards: list[dict[str, Any]] = []
        self.passes: list[tuple[dict[str, Any], Array, int]] = []
        self.clips: list[dict[str, Any]] = []
        self.unclipped: dict[str, Array] = {}
        self.awaited: set[str] = set()  # tensors with a gradient that no optimizer has had yet
        self.uncleared: list[str] = []
        self.updates = 0
        self.is_recorded = False

    def ends_epoch(self) -> bool:
        return any(seen["epoch"] and seen["epoch"].has_ended for seen, *_ in self.passes)


class _State:
    step = Step(1)
    recorded = 0
    model: Any = None
    engine: Any = None  # DeepSpeed's
    idle_updates = 0  # that no pass of the model came before
    tensors: whole_tensors.WholeTensors | None = None  # while an update is being recorded
    last_tensors: whole_tensors.WholeTensors | None = None
    others: ClassVar[dict[int, tuple[str, Any]]] = {}  # parameters that may lie outside the model
    checksums: ClassVar[dict[str, int]] = {}
    lock = threading.RLock()  # DataParallel runs its replicas in threads


def note_engine(engine: Any) -> None:
    _State.engine = engine


def has_engine() -> bool:
    return _State.engine is not None


def has_passes() -> bool:
    return bool(_State.step.passes)


def has_trained() -> bool:
    return _State.step.number > 1 or bool(_State.step.passes)


def forward_begins() -> None:
    with _State.lock:
        close_step()
        if _State.step.number > (record.settings["steps"] or _State.step.number):
            record.end("stopped")


def forward_ends(seen: dict[str, Any]) -> None:
    if seen["training"] and len(_State.step.forwards) < MOST_PASSES:
        _State.step.forwards.append(seen)


def backward_begins() -> None:
    """Notes which gradients the last step has left. A shard's would say little."""
    with _State.lock, record.own_work("read the gradients"):
        close_step()
        tensors = _State.last_tensors
        if tensors is not None and not _State.step.passes and not tensors.wrapper():
            _State.step.uncleared = [name for name, own in tensors.gradients() if own.any()]


def backward_reaches(seen: dict[str, Any], gradient: Array, backward_call: int) -> None:
    if seen["obstacle"]:
        record.give_up(seen["obstacle"])
    with _State.lock:
        close_step()
        seen["has_gradient"] = True
        _State.step.passes.append((seen, gradient, backward_call))
        record.write("progress")
        if len(_State.step.passes) > MOST_PASSES:
            record.give_up(f"no optimizer took a step in {MOST_PASSES} backward passes")


def close_step() -> None:
    step = _State.step
    if not step.updates:
        return
    if step.is_recorded:
        record.write(
            "step",
            number=step.number,
            clips=step.clips,
            uncleared=step.uncleared,
            ends_epoch=step.ends_epoch(),
        )
    batches.forget_used()
    _State.step = Step(step.number + 1, step.ends_epoch())


def _sampled(tensors: Iterable[tuple[str, Any]]) -> dict[str, Array]:
    """The other ranks are only compared with the first."""
    return {name: array(own, sampled=record.rank_and_world()[0] > 0) for name, own in tensors}


def write_weights(moment: str, weights: dict[str, Array]) -> None:
    """Those that have changed since they were last written."""
    checksums = {name: zlib.crc32(own.data) for name, own in weights.items()}
    changed = {name: own for name, own in weights.items() if _State.checksums.get(name) != checksums[name]}
    _State.checksums.update(checksums)
    record.write("weights", changed, moment=moment)


def _tensors(optimizer: Any = None) -> whole_tensors.WholeTensors:
    under_deepspeed = _State.engine is not None
    held = [
        p
        for own in getattr(optimizer, "param_groups", ())
        for p in optimizers.parameters_of(optimizer, own, under_deepspeed)
    ]
    first = _State.step.passes[0][0]
    if _State.model is None:
        models = list(dict.fromkeys(seen["model"] for seen, *_ in _State.step.passes))
        ids = set(map(id, held))
        trained = [own for own in models if ids.intersection(map(id, own.parameters()))] or models
        if optimizer is not None and len(trained) > 1:
            record.give_up("it trains several models at once")
        model = trained[0]
        _State.model = model if optimizer is not None else None
    else:
        model = _State.model
    wrappers = [own for own in first["wrappers"][-1:] if not getattr(own, "_is_replica", False)]
    named = [pair for own in wrappers for pair in own.named_parameters() if pair[1].requires_grad]
    for name, parameter in [*named, *((str(index), own) for index, own in enumerate(held))]:
        _State.others.setdefault(id(parameter), (name.removeprefix("module."), parameter))
    others = dict(_State.others.values())
    return whole_tensors.WholeTensors(model, description.adapter_of(model), others, _State.engine)


def _is_wanted(step: Step, tensors: whole_tensors.WholeTensors) -> bool:
    if record.settings["steps"] or step.number <= record.settings["first_steps"]:
        return True
    wanted = _State.recorded < MOST_STEPS and (step.ends_epoch() or step.follows_epoch)
    torch = sys.modules["torch"]
    if not tensors.wrapper() or not torch.distributed.is_initialized():
        return wanted
    votes = [False] * torch.distributed.get_world_size()
    torch.distributed.all_gather_object(votes, wanted)
    return any(votes)


def clip_begins(kind: str, limit: float, parameters: list[Any] | None, norm: Any = None) -> None:
    """Call it before the gradients are clipped. None stands for all parameters.

    Calls that are given one `norm` are one clipping, as for tensors that lie on different meshes.
    """
    step = _State.step
    clip: dict[str, Any] = {
        "kind": kind,
        "limit": limit,
        "passes": len(step.passes),
        "after_update": step.updates > 0,
    }
    if limit == float("inf"):
        return
    record.note_caller("clipping")
    if step.passes and not step.updates:
        with record.own_work("read the gradients before clipping"):
            tensors = _tensors()
            clip["tensors"] = None if parameters is None else tensors.names_of(parameters)
            is_first = not step.clips or step.clips[-1]["passes"] != len(step.passes)
            if is_first and _is_wanted(step, tensors):
                step.unclipped = _sampled(tensors.gradients())
    clip["norm"] = None if norm is None or step.updates else repr(float(norm))
    if clip["norm"] and step.clips and {**step.clips[-1], "tensors": None} == {**clip, "tensors": None}:
        earlier = step.clips[-1]
        earlier["tensors"] = [*(earlier.get("tensors") or []), *(clip.get("tensors") or [])]
    else:
        step.clips.append(clip)


def update_begins(optimizer: Any) -> None:
    step = _State.step
    if not step.passes:  # to save an optimizer that has no state, torch steps it at a rate of 0
        _State.idle_updates += record.has_begun() and not has_trained()
        if _State.idle_updates == 3:
            record.give_up("no gradient reaches its model, so only weights outside it can train")
        return
    record.note_caller("step")
    with record.own_work("read the weights and gradients"):
        tensors = _tensors(optimizer)
        if not step.updates:
            step.is_recorded = _is_wanted(step, tensors)
            if step.is_recorded:
                _write_passes(step, tensors)
        _State.tensors = tensors
        if not step.is_recorded:
            return
        write_weights("before", _sampled(tensors.weights()))
        # GradScaler leaves it to a fused optimizer to take the loss scale out.
        scale = getattr(optimizer, "grad_scale", None)
        gradients = _sampled(
            (name, own if scale is None else own / float(scale)) for name, own in tensors.gradients()
        )
        facts = optimizers.describe(optimizer, tensors, _State.engine)
        record.write("update", gradients, **facts)
        step.awaited = (step.awaited if step.updates else set(gradients)).difference(
            *(group["tensors"] for group in facts["groups"])
        )


def _write_passes(step: Step, tensors: whole_tensors.WholeTensors) -> None:
    own = [entry for entry in step.passes if entry[0]["model"] is _State.model]
    if not own:
        record.give_up("it goes on to train another model")
    _State.recorded += 1
    batches.write_unwritten()
    alignment.write_unwritten(own[0][0]["epoch"])
    for part, its_gradient, backward_call in own:
        seen, gradient = parallelism.with_whole_rows(part, its_gradient)
        if seen["epoch"]:
            seen["epoch"].write()
        fields = {key: value for key, value in seen.items() if key not in NOT_WRITTEN}
        epoch = seen["epoch"].number if seen["epoch"] else -1
        record.write(
            "pass",
            {"output": seen["output"], "gradient": gradient},
            **fields,
            epoch=epoch,
            backward_call=backward_call,
        )
    for seen in step.forwards:
        if seen["model"] is _State.model and "has_gradient" not in seen and "input_ids" in seen:
            record.write("unused", input_ids=seen["input_ids"])
    if step.unclipped:
        record.write("unclipped", step.unclipped)
    if step.number == 1:
        tokens = {token for seen, *_ in own for row in seen["input_ids"] for token in row}
        description.describe(_State.model, tensors, tokens)
        record.facts["frozen_head"] = description.frozen_head_around(own[0][0]["wrappers"])
        record.write_facts()


def update_ends() -> None:
    step, tensors, _State.tensors = _State.step, _State.tensors, None
    if tensors is None:
        return
    step.updates += 1
    _State.last_tensors = tensors
    with record.own_work("read the updated weights"):
        weights = _sampled(tensors.weights(frozen_too=step.is_recorded))
        saving.trained_weights = weights
        if step.is_recorded:
            write_weights("after", weights)
    if step.number == record.settings["steps"] and not step.awaited:
        close_step()
        record.end("stopped")
