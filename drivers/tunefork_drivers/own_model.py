"""The second oracle: the stack's own model, run forward and backward without a trainer or an adapter.

reference/oracle.h names the tensors of its answer. The judge checks the weights and the logits' gradients.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy
import torch
import transformers
from safetensors.torch import load_file

from .calls import Calls
from .job import Job
from .model import load_model
from .observer import BATCHES
from .trace import Array, Trace, array

IGNORED = -100


class Outputs(NamedTuple):
    logits: list[torch.Tensor]  # of each row, without its padding
    balance: torch.Tensor | None


def forward(job: Job, calls: Calls, model: Any, rows: list[Any]) -> Outputs:
    """One batch, whose labels the model does not get."""
    model.config.use_cache = False
    batch = calls["collator"](rows)
    del batch["labels"]
    result = model(**batch)
    masks = batch["attention_mask"].bool()
    logits = [own[kept] if job.head == "causal" else own for own, kept in zip(result.logits, masks)]
    balance = result.get("aux_loss")
    return Outputs(logits, balance.reshape(()) if torch.is_tensor(balance) else None)


def consult(job: Job, calls: Calls, trace: Trace) -> None:
    transformers.set_seed(job.seed)
    model = load_model(calls).train()
    named = dict(model.named_parameters())
    merged = _merge_adapter(job, model)
    weights = {
        name: p.requires_grad_()
        for name, p in named.items()
        if name in merged or _trains(job, calls, name, p)
    }
    batches = _batches(job, calls["rows"])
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
    whole = job.adapter.also_train if job.head == "causal" else calls["head_modules"]
    return any(f".{module}." in f".{name}" for module in whole)


def _merge_adapter(job: Job, model: Any) -> list[str]:
    """Adds LoRA's seeded product to each of its weights, and names those."""
    if job.adapter.method == "full":
        return []
    seeded, adapter = load_file(job.paths.seeded), job.adapter
    scale = adapter.alpha / adapter.rank ** (0.5 if adapter.rank_stabilised else 1)
    modules = [name.removesuffix(".lora_A.weight") for name in seeded if name.endswith(".lora_A.weight")]
    for module in modules:
        layer = model.get_submodule(module)
        branch = seeded[f"{module}.lora_B.weight"].double() @ seeded[f"{module}.lora_A.weight"].double()
        with torch.no_grad():
            added = branch.t() if type(layer).__name__ == "Conv1D" else branch
            layer.weight.copy_(layer.weight.double() + scale * added)
    return [f"{module}.weight" for module in modules]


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
    labels = torch.tensor(row["labels"]).long().flatten()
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
