"""What each parameter is for, in a model that only the stack knows. records/shape.h names the roles."""

from __future__ import annotations

import collections
import contextlib
import re
from typing import Any

import torch

from . import versions

LINEAR = {"Linear": "linear", "FalconLinear": "linear", "Conv1D": "transposed_linear"}


def roles_of(model: Any) -> dict[str, str]:
    """A linear layer that shares its weight is `other`: LoRA on one of them is no change to that weight."""
    users = collections.Counter(
        id(module.weight) for module in model.modules() if type(module).__name__ in LINEAR
    )
    roles = {}
    for name, parameter in model.named_parameters():
        owner, _, own = name.rpartition(".")
        role = _role(name, model.get_submodule(owner), own, parameter)
        roles[name] = "other" if users[id(parameter)] > 1 else role
    return roles


def _role(name: str, module: Any, own: str, parameter: Any) -> str:
    kind = type(module).__name__
    if own == "bias":
        return "bias"
    if own == "weight" and kind in LINEAR and parameter.dim() == 2:
        return LINEAR[kind]
    if own == "weight" and isinstance(module, torch.nn.Embedding) and "bias" not in name:
        return "embedding"
    if own == "weight" and re.search(r"Norm(Gated)?$", kind):
        return "norm"
    if parameter.dim() == 3 and kind.endswith("Experts") and versions.adapts_parameters():
        return "transposed_experts" if versions.adapts_transposed(module) else "experts"
    return "other"


def tables_of(model: Any, roles: dict[str, str], with_head: bool) -> list[str]:
    """The modules of the token embedding and of the head, unless another module has the same weight."""
    owners = collections.defaultdict(list)
    for name, parameter in model.named_parameters(remove_duplicate=False):
        owners[id(parameter)].append(name)
    tables = [model.get_output_embeddings()] if with_head else []
    with contextlib.suppress(NotImplementedError):  # by a model that embeds in several tables
        tables.insert(0, model.get_input_embeddings())
    names = [owners[id(getattr(table, "weight", None))] for table in tables]
    modules = [
        own[0].removesuffix(".weight")
        for own in names
        if len(own) == 1 and roles[own[0]] in ("embedding", "linear")
    ]
    # peft would take such a name for that of every module which ends so.
    return [own for own in modules if not any(name.endswith(f".{own}") for name, _ in model.named_modules())]
