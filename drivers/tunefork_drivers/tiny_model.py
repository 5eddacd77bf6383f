"""Builds the tiny model of an architecture that the reference lacks, for the later jobs of its cases.

engine/tiny_model_jobs.cpp plans these jobs and writes the files that they start from.
"""

from __future__ import annotations

import inspect
import json
import math
import re
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file

from . import image_inputs, layer_roles, own_model, seeded_weights, shrinking, versions
from .calls import Calls
from .job import WITH_DECODER, WITH_IMAGES, Job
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
    if job.head in WITH_IMAGES:
        trace.phase("being given an image")
        image_inputs.fit(
            model, calls["image_inputs"], lambda: own_model.forward(job, calls, model, calls["rows"])
        )
    roles = layer_roles.roles_of(model)
    base = model.base_model_prefix
    has_lm_head = job.head not in ("single_label", "token")
    tables = layer_roles.tables_of(model, roles, has_lm_head) if job.adapter.every_layer else []
    facts = {
        "config": tiny_config,
        "roles": roles,
        "buffers": {name: buffer.numel() for name, buffer in model.named_buffers()},
        "base": base,
        "head": list(dict.fromkeys(n.split(".")[0] for n in sorted(named) if not n.startswith(f"{base}."))),
        "tables": tables,
        "lora_targets": tables + _lora_targets(job, roles),
        "takes_positions": "position_ids" in inspect.signature(model.forward).parameters,
        "image_inputs": calls["image_inputs"],
        "splits": versions.can_be_split(model),
        "plans": [kind for kind in ("tp", "ep") if getattr(model, f"_{kind}_plan", None)],
        "recomputes": bool(model.supports_gradient_checkpointing),
        "offers_balance": versions.offers_load_balancing(config),
    }
    trace.write("described", text=json.dumps(facts))
    Path(job.paths.checkpoint, FACTS).write_text(json.dumps(facts))
    save_file(_seeded_adapter(job, named, roles, facts["lora_targets"]), job.paths.seeded)
    _run_one_row(job, calls, model, trace)


def facts_of(job: Job) -> dict[str, Any]:
    """What was not known of a job's model when its calls were planned, under their names for it."""
    if job.task == "instantiate":
        return {"image_inputs": {}}
    with open(f"{job.paths.checkpoint}/{FACTS}") as file:  # raises in a driver's line: no fault of the stack
        facts = json.load(file)
    roles, targets = facts["roles"], facts["lora_targets"]
    return {
        "roles": roles,
        "takes_positions": facts["takes_positions"],
        "image_inputs": facts["image_inputs"],
        "lora_targets": [name for name in targets if name not in roles],
        "expert_weights": [name for name in targets if name in roles],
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
        raise ValueError(f"tunefork cannot make this model tiny: it still has {count:,} parameters")
    transformers.set_seed(job.seed)
    model = calls["Model"].from_config(config).float()
    calls["make_like_trained"](model)
    trace.phase("being saved")
    model.save_pretrained(job.paths.checkpoint)
    if type(model.config) not in calls["Model"]._model_mapping:
        # The Auto class knows this text model only by the whole config, as its checkpoints have it.
        config.save_pretrained(job.paths.checkpoint)
    return config


def _lora_targets(job: Job, roles: dict[str, str]) -> list[str]:
    """By the planned patterns. Of the usual ones, the first counts that finds any."""
    patterns = _planned(job, "lora_targets.json")
    if job.adapter.every_layer:
        return [
            name if role.endswith("experts") else name.removesuffix(".weight")
            for name, role in sorted(roles.items())
            if role.endswith(("linear", "experts"))
            and re.fullmatch(patterns["every"], name)
            and not re.fullmatch(patterns["refused"], name)
        ]
    weights = sorted(name for name, role in roles.items() if role.endswith("linear"))
    if job.adapter.last_layer_only:
        chosen = [
            n
            for n in weights
            if re.fullmatch(patterns["one"], n) and not re.fullmatch(patterns["refused"], n)
        ]
        return [name.removesuffix(".weight") for name in chosen]
    for pattern in patterns["usual"]:
        if targets := [found[1] for name in weights if (found := re.fullmatch(pattern, name))]:
            return targets
    return []


def _seeded_adapter(
    job: Job, named: dict[str, Any], roles: dict[str, str], targets: list[str]
) -> dict[str, torch.Tensor]:
    weights = {}
    for name, role in roles.items():
        module = name if role.endswith("experts") else name.removesuffix(".weight")
        # peft's rule: a name selects the modules whose path ends with it.
        if role in ("norm", "bias", "other") or not any(f".{module}".endswith(f".{own}") for own in targets):
            continue
        *experts, first, second = named[name].shape
        inputs, outputs = (second, first) if role in ("linear", "experts") else (first, second)
        seed = seeded_weights.table_weights if role == "embedding" else seeded_weights.lora_weights
        weights.update(seed(job.seed, module, inputs, outputs, job.adapter.rank * math.prod(experts)))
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
        tokens = torch.tensor([job.data[0].tokens])
        hollow.train()(
            input_ids=tokens, **({"decoder_input_ids": tokens} if job.head in WITH_DECODER else {})
        )
