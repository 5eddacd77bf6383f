"""The second oracle: the stack's own model, run forward and backward without a trainer or an adapter.

reference/oracle.h names the tensors of its answer. The judge checks the weights and the logits' gradients.
"""

from __future__ import annotations

import contextlib
import copy
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy
import torch
import transformers
from safetensors.torch import load_file

from .calls import Calls
from .job import WITH_DECODER, Job
from .model import inputs_of, load_model
from .modules import watch_modules
from .observer import BATCHES
from .trace import Array, Trace, array

IGNORED = -100


class Outputs(NamedTuple):
    logits: list[torch.Tensor]  # of each row, without its padding
    balance: torch.Tensor | None


def forward(job: Job, calls: Calls, model: Any, rows: list[Any]) -> Outputs:
    model.config.use_cache = job.cache
    batch = inputs_of(job, calls, rows)
    result = model(**batch)
    logits = _bare_logits(model, batch) if job.watch == "logits" else result.logits
    balance = result.get("aux_loss")
    return Outputs(
        _by_row(job, logits, batch, rows), balance.reshape(()) if torch.is_tensor(balance) else None
    )


def _bare_logits(model: Any, batch: dict[str, Any]) -> torch.Tensor:
    """Those of a trainer that multiplies the body's output by the head's weight, and does nothing else."""
    head = model.get_output_embeddings()
    return torch.nn.functional.linear(model.base_model(**batch)[0], head.weight, head.bias)


def _by_row(job: Job, logits: torch.Tensor, batch: dict[str, Any], rows: list[Any]) -> list[torch.Tensor]:
    if job.head == "single_label":
        return list(logits)
    lengths = [len(row["labels"]) for row in rows]
    if job.joining != "none":
        return list(logits[0].split(lengths))
    if job.head in WITH_DECODER:
        return [own[:length] for own, length in zip(logits, lengths)]
    masks = batch["attention_mask"].bool()
    return [own[kept][-length:] for own, kept, length in zip(logits, masks, lengths)]  # less an image's


def consult(job: Job, calls: Calls, trace: Trace) -> None:
    transformers.set_seed(job.seed)
    model = load_model(calls).train()
    named = dict(model.named_parameters())
    left_out = _never_called(job, calls, model) if job.adapter.excludes_module else set()
    if job.adapter.adapted_tables == "embedding":
        _add_changes_afterwards(model.get_input_embeddings())
    merged = _merge_adapter(job, {n: role for n, role in calls["roles"].items() if n not in left_out}, named)
    weights = {
        name: p.requires_grad_()
        for name, p in named.items()
        if name in merged or _trains(job, calls, name, p)
    }
    batches = _batches(job, calls["rows"])
    if job.watch == "modules":
        _write_modules(job, calls, model, trace)
        return
    checksums = {name: _checksum(parameter) for name, parameter in named.items() if name not in merged}
    facts = {"batches": [[row["input_ids"] for row in rows] for rows in batches], "checksums": checksums}
    trace.write("described", text=json.dumps({**facts, "differentiated": list(weights)}))
    answer = {f"weights/{name}": array(named[name]) for name in merged}

    def backward(prefix: str, outputs: list[Any], gradients: list[Any]) -> dict[str, Array]:
        # Not autograd.grad, which misses what a reversible layer adds to `.grad` by itself.
        model.zero_grad()
        torch.autograd.backward(outputs, gradients, retain_graph=True)
        return {f"{prefix}/{name}": array(w.grad) for name, w in weights.items() if w.grad is not None}

    for index, (logits, balance) in enumerate([forward(job, calls, model, rows) for rows in batches]):
        gradients = [_loss_gradient(job, own, row) for own, row in zip(logits, batches[index])]
        for row, (own, gradient) in enumerate(zip(logits, gradients)):
            answer[f"logits/{index}/{row}"] = array(own)
            answer[f"logit_gradients/{index}/{row}"] = array(gradient)
        answer.update(backward(f"gradients/{index}", logits, gradients))
        if job.balance > 0 and balance is not None:
            answer[f"balance/{index}"] = array(balance)
            answer.update(backward(f"balance_gradients/{index}", [balance], [torch.ones_like(balance)]))
    trace.write("outputs", answer)


def _trains(job: Job, calls: Calls, name: str, parameter: Any) -> bool:
    if job.adapter.method == "full":
        return bool(parameter.requires_grad)
    whole = calls["head_modules"] if job.head in ("single_label", "token") else job.adapter.also_train
    return any(f".{module}." in f".{name}" for module in whole)


def _write_modules(job: Job, calls: Calls, model: Any, trace: Trace) -> None:
    watch_modules(model, lambda name: name, trace.write)
    for row in calls["rows"]:
        trace.write("batch", rows=[row["input_ids"]], width=0, replica=0, label_dtype="", largest_label=0)
        [logits] = forward(job, calls, model, [row]).logits
        logits.backward(_loss_gradient(job, logits, row))


def _never_called(job: Job, calls: Calls, model: Any) -> set[str]:
    """The weights of the modules that a forward pass does not call, although it may read them."""
    idle = {f"{name}.weight" for name, _ in model.named_modules()}
    with contextlib.ExitStack() as hooks, torch.no_grad():
        for name, module in model.named_modules():
            hooks.enter_context(
                module.register_forward_hook(lambda *_, own=name: idle.discard(f"{own}.weight"))
            )
        forward(job, calls, model, calls["rows"])
    return idle


def _add_changes_afterwards(table: Any) -> None:
    """What is later added to the table's weight is looked up apart, and added to the module's output."""
    unchanged = copy.deepcopy(table)
    table.forward = lambda ids: unchanged(ids) + (table.weight - unchanged.weight)[ids]


def _merge_adapter(job: Job, roles: dict[str, str], named: dict[str, Any]) -> list[str]:
    """Adds LoRA's seeded product to each of its weights, and names those."""
    if job.adapter.method == "full":
        return []
    seeded, adapter = load_file(job.paths.seeded), job.adapter
    scale = adapter.alpha / adapter.rank ** (0.5 if adapter.rank_stabilised else 1)
    merged = []
    for name, role in roles.items():
        module = name if role.endswith("experts") else name.removesuffix(".weight")
        parts = f"{module}.lora_embedding_{{}}" if role == "embedding" else f"{module}.lora_{{}}.weight"
        if parts.format("A") not in seeded:
            continue
        a, b = (seeded[parts.format(part)].double() for part in "AB")
        if role.endswith("experts"):
            experts = len(named[name])
            a, b = a.unflatten(0, (experts, -1)), b.unflatten(1, (-1, experts)).permute(2, 0, 1)
        branch = b @ a if role in ("linear", "experts") else (b @ a).mT
        with torch.no_grad():
            named[name].copy_(named[name].double() + scale * branch)
        merged.append(name)
    return merged


def _batches(job: Job, data: list[Any]) -> list[list[Any]]:
    """Each row alone, or the batches that the case's own job trained on: a row's place can matter."""
    if job.batch == 1:
        return [[row] for row in data]
    rows = {tuple(row["input_ids"]): row for row in data}
    lines = dict.fromkeys(Path(job.paths.restore, BATCHES).read_text().splitlines())
    return [[rows[tuple(tokens)] for tokens in json.loads(line)] for line in lines]


def _loss_gradient(job: Job, logits: torch.Tensor, row: Any) -> torch.Tensor:
    """Of the summed cross-entropy. The planned labels are those that each position predicts."""
    wide = logits.detach().double().requires_grad_()
    labels = torch.tensor(row.get("scored", row["labels"])).long().flatten()
    counted = (labels != IGNORED).nonzero().flatten()
    predicting = wide.reshape(-1, wide.shape[-1])[counted]
    torch.nn.functional.cross_entropy(
        predicting, labels[counted], reduction="sum", label_smoothing=job.label_smoothing
    ).backward()
    return wide.grad.float()


def _checksum(parameter: Any) -> int:
    """The sum of each float32's bits times its own odd number, modulo 2 to the 64."""
    bits = numpy.frombuffer(array(parameter).data, numpy.uint32).astype(numpy.uint64)
    return int((bits * numpy.arange(1, 2 * len(bits), 2, dtype=numpy.uint64)).sum())
