"""Builds the tiny model of an architecture that the reference lacks, for the later jobs of its cases.

engine/tiny_model_jobs.cpp plans these jobs and writes the files that they start from.
"""

from __future__ import annotations

import collections
import inspect
import json
import re
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file

from . import own_model, seeded_weights, shrinking, versions
from .calls import Calls
from .job import Job
from .model import load_model
from .trace import Trace, array

MOST_PARAMETERS = 5_000_000
FACTS = "tunefork.json"  # in the checkpoint's folder


def instantiate(job: Job, calls: Calls, trace: Trace) -> None:
    if job.shape.size != "tiny":
        _run_without_memory(job, calls, trace)
        return
    tiny_config = _write_tiny_config(job, trace)
    config = _build_and_save(job, calls, trace)

    trace.phase("being loaded")
    transformers.set_seed(job.seed)
    model = load_model(calls).train()
    named = dict(model.named_parameters())
    trainable = [name for name, parameter in named.items() if parameter.requires_grad]
    trace.write("initial", {name: array(parameter) for name, parameter in named.items()}, trainable=trainable)
    linear = {name: kind for name, kind in _linear_layers(model).items() if name in named}
    base = model.base_model_prefix
    facts = {
        "config": tiny_config,
        "linear": linear,
        "buffers": {name: buffer.numel() for name, buffer in model.named_buffers()},
        "base": base,
        "head": list(dict.fromkeys(n.split(".")[0] for n in sorted(named) if not n.startswith(f"{base}."))),
        "lora_targets": _lora_targets(job, sorted(linear)),
        "takes_positions": "position_ids" in inspect.signature(model.forward).parameters,
        "splits": versions.can_be_split(model),
        "offers_balance": versions.offers_load_balancing(config),
    }
    trace.write("described", text=json.dumps(facts))
    Path(job.paths.checkpoint, FACTS).write_text(json.dumps(facts))
    save_file(_seeded_adapter(job, named, linear, facts["lora_targets"]), job.paths.seeded)
    _run_one_row(job, calls, model, trace)


def facts_of(job: Job) -> dict[str, Any]:
    """What was not known of a later job's model when its calls were planned, under their names for it."""
    with open(f"{job.paths.checkpoint}/{FACTS}") as file:  # raises in a driver's line: no fault of the stack
        facts = json.load(file)
    return {
        "takes_positions": facts["takes_positions"],
        "lora_targets": facts["lora_targets"],
        "head_modules": facts["head"],
    }


def place(job: Job, calls: Calls, trace: Trace) -> None:
    devices = {str(parameter.device) for parameter in load_model(calls).parameters()}
    trace.write("described", text=json.dumps(sorted(devices)))


def _config_in(folder: str) -> Any:
    return transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)


def _planned(job: Job, name: str) -> Any:
    with open(f"{job.paths.restore}/{name}") as file:
        return json.load(file)


def _write_tiny_config(job: Job, trace: Trace) -> str:
    trace.phase("reading its config")
    rules = shrinking.Rules(**_planned(job, "shrinking.json"))
    whole = json.loads(_config_in(job.paths.restore).to_json_string(use_diff=False))
    text = json.dumps(shrinking.tiny_config(whole, rules), indent=1, sort_keys=True)
    Path(job.paths.checkpoint).mkdir(parents=True, exist_ok=True)
    Path(job.paths.checkpoint, "config.json").write_text(text)
    return text


def _without_memory(calls: Calls, config: Any) -> Any:
    with torch.device("meta"):
        return calls["Model"].from_config(config)


def _build_and_save(job: Job, calls: Calls, trace: Trace) -> Any:
    """Returns its config."""
    trace.phase("being built")
    config = _config_in(job.paths.checkpoint)
    if (count := sum(p.numel() for p in _without_memory(calls, config).parameters())) > MOST_PARAMETERS:
        raise ValueError(f"tunefork's shrinking leaves this config with {count:,} parameters")
    transformers.set_seed(job.seed)
    model = calls["Model"].from_config(config).float()
    with torch.no_grad():
        # A weight that starts as 0 or 1, or very small, would hide whatever it multiplies.
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter.add_(torch.randn_like(parameter), alpha=0.1)
    trace.phase("being saved")
    model.save_pretrained(job.paths.checkpoint)
    if type(model.config) not in calls["Model"]._model_mapping:
        # The Auto class knows this text model only by the whole config, as its checkpoints have it.
        config.save_pretrained(job.paths.checkpoint)
    return config


def _linear_layers(model: Any) -> dict[str, str]:
    """Without those that share a weight: LoRA on one of them is no change to that weight."""
    layers = {
        name: module
        for name, module in model.named_modules()
        if type(module).__name__ in ("Linear", "Conv1D", "FalconLinear")
    }
    users = collections.Counter(id(layer.weight) for layer in layers.values())
    return {
        f"{name}.weight": type(layer).__name__
        for name, layer in layers.items()
        if users[id(layer.weight)] == 1
    }


def _lora_targets(job: Job, weights: list[str]) -> list[str]:
    """By the first of the planned patterns that finds any."""
    for pattern in _planned(job, "lora_targets.json"):
        if targets := [found[1] for name in weights if (found := re.fullmatch(pattern, name))]:
            return targets
    return []


def _seeded_adapter(
    job: Job, named: dict[str, Any], linear: dict[str, str], targets: list[str]
) -> dict[str, torch.Tensor]:
    weights = {}
    for name, kind in linear.items():
        module = name.removesuffix(".weight")
        # peft's rule: a name selects the modules whose path ends with it.
        if named[name].dim() == 2 and any(f".{module}".endswith(f".{target}") for target in targets):
            inputs, outputs = named[name].shape if kind == "Conv1D" else reversed(named[name].shape)
            weights.update(seeded_weights.lora_weights(job.seed, module, inputs, outputs, job.adapter.rank))
    return weights


def _run_one_row(job: Job, calls: Calls, model: Any, trace: Trace) -> None:
    """Forward twice, and backward once."""
    trace.phase("running on one row")
    first, second = (own_model.forward(job, calls, model, calls["rows"]) for _ in range(2))
    outputs = {"logits/0": first.logits[0], "logits/1": second.logits[0]}
    if first.balance is not None:
        outputs["balance/0"] = first.balance
    trace.phase("computing gradients")
    first.logits[0].square().mean().backward()
    gradients = torch.cat([p.grad.flatten() for p in model.parameters() if p.grad is not None])
    outputs["largest_gradient"] = gradients.abs().max()  # NaN if any is
    trace.write("outputs", {name: array(output) for name, output in outputs.items()})


def _run_without_memory(job: Job, calls: Calls, trace: Trace) -> None:
    """Gets as far as shapes alone allow. A mask would be read, so there is none."""
    trace.phase("being built")
    hollow = _without_memory(calls, _config_in(job.paths.restore))
    trace.phase("running on one row")
    hollow.config.use_cache = False
    with torch.device("meta"):
        hollow.train()(input_ids=torch.tensor([job.data[0].tokens]))
