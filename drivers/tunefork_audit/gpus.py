"""Gives the program real GPUs, virtual ones, or the CPU in their place."""

from __future__ import annotations

import importlib
import itertools
import json
import os
import sys
import time
from types import ModuleType
from typing import Any

from . import record
from .patching import after_import, around, import_with


def _virtual_library() -> str:
    """It must be compiled for this Python's torch, of which tunefork learns only now. Empty if it is not."""
    record.publish("asks", {"python": sys.executable})
    while not record.own_file("answer").exists():
        time.sleep(0.02)
    return str(json.loads(record.own_file("answer").read_text()))


def _import_torch() -> ModuleType:
    if record.settings["real_gpus"]:
        record.facts["devices"] = "cuda"
        return importlib.import_module("torch")
    library = _virtual_library()
    visible = os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    count = record.settings["gpus"] or int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if visible is not None:
        count = min(count, sum(own.strip() not in ("", "-1") for own in visible.split(",")))
    record.facts["devices"] = "virtual" if library and count else "cpu"
    if record.facts["devices"] == "cpu":
        os.environ.update(CUDA_VISIBLE_DEVICES="", DS_ACCELERATOR="cpu")
        torch = importlib.import_module("torch")
        if not library:
            _pretend(torch)
        return torch

    import virtual_gpus

    path = os.environ.get("PATH", "")
    virtual_gpus.install(library)
    virtual_gpus.set_device_count(count)
    os.environ["PATH"] = path
    del os.environ["CUDA_VISIBLE_DEVICES"]
    if visible is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = visible
    return sys.modules["torch"]


import_with("torch", _import_torch)


def has_none() -> bool:
    return bool(record.facts.get("devices") == "cpu")


def _pretend(torch: Any) -> None:
    """What asks for a GPU gets the CPU."""
    os.environ["ACCELERATE_USE_CPU"] = "true"

    def on_cpu(place: Any) -> Any:
        is_gpu = isinstance(place, (str, torch.device)) and str(place).startswith("cuda")
        return "cpu" if is_gpu or type(place) is int else place

    def move(to: Any, moved: Any, *arguments: Any, **options: Any) -> Any:
        return to(moved, *map(on_cpu, arguments), **{name: on_cpu(own) for name, own in options.items()})

    for owner in (torch.Tensor, torch.nn.Module):
        around(owner, "to")(move)
        around(owner, "cuda")(lambda _, moved, *__, **___: moved)
    around(torch.cuda, "set_device", "synchronize")(lambda *_, **__: None)

    @around(torch.distributed, "init_process_group")
    def over_gloo(start: Any, backend: Any = None, *arguments: Any, **options: Any) -> Any:
        options.pop("device_id", None)
        return start("gloo", *arguments, **options)

    @around(torch.nn.parallel.DistributedDataParallel, "__init__")
    def without_devices(wrap: Any, wrapper: Any, module: Any, *_: Any, **options: Any) -> None:
        wrap(wrapper, module, **{**options, "device_ids": None, "output_device": None})


@after_import("torch")
def _break_copies(_: Any) -> None:
    if (fault := record.settings["fault"]) and record.facts["devices"] == "virtual":
        sys.modules["virtual_gpus"].corrupt(*fault)


def try_copies(devices: list[int]) -> list[dict[str, Any]]:
    """What arrives of a few numbers, between each two of the GPUs that hold the model."""
    torch = sys.modules["torch"]
    sent = list(range(1, 65))
    return [
        {
            "source": source,
            "target": target,
            "sent": sent,
            "arrived": torch.tensor(sent, device=f"cuda:{source}").to(f"cuda:{target}").tolist(),
        }
        for source, target in itertools.permutations(devices, 2)
    ]
