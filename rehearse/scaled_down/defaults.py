"""Prints the stack's defaults and its settings' names.

The arguments are Trainer or TRL and, for a job with DeepSpeed, the type of its scheduler, which may be empty.
"""

from __future__ import annotations

import ast
import dataclasses
import enum
import importlib.util
import json
import sys
import tempfile
from pathlib import Path
from typing import Any


def declared(arguments: Any) -> dict[str, Any]:
    return {field.name: field.default for field in dataclasses.fields(arguments)}


def trainer() -> dict[str, Any]:
    from transformers import TrainingArguments

    return declared(TrainingArguments)


def trl() -> dict[str, Any]:
    from trl import ModelConfig, SFTConfig

    # Some of its defaults are chosen only as it is made.
    with tempfile.TemporaryDirectory() as folder:
        made = SFTConfig(output_dir=folder, use_cpu=True, report_to="none")
    return {**declared(ModelConfig), **{name: getattr(made, name) for name in declared(SFTConfig)}}


def statements(package: str, file: str) -> list[ast.stmt]:
    """Of a package's source, since importing it takes seconds and may want a CUDA compiler."""
    spec = importlib.util.find_spec(package)
    sources = Path(spec.origin).parent.glob(file) if spec and spec.origin else []
    return [node for source in sources for node in ast.parse(source.read_bytes()).body]


def peft() -> dict[str, Any]:
    found = {}
    for node in statements("peft", "tuners/lora/config.py"):
        for field in node.body if isinstance(node, ast.ClassDef) and node.name == "LoraConfig" else []:
            if isinstance(field, ast.AnnAssign) and isinstance(field.value, ast.Call):
                name = {"r": "lora_r", "lora_alpha": "lora_alpha"}.get(getattr(field.target, "id", ""))
                for keyword in field.value.keywords:
                    if name and keyword.arg == "default":
                        found[name] = ast.literal_eval(keyword.value)
    return found


def deepspeed(schedule: str) -> dict[str, Any]:
    found = {}
    for node in statements("deepspeed", "runtime/constants.py"):
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == "GRADIENT_CLIPPING_DEFAULT":
            found["deepspeed.gradient_clipping"] = ast.literal_eval(node.value)
    for node in statements("deepspeed", "runtime/lr_schedules.py"):
        if isinstance(node, ast.ClassDef) and node.name.lower() == schedule.lower():
            start = next(f for f in node.body if isinstance(f, ast.FunctionDef) and f.name == "__init__")
            for parameter, default in zip(reversed(start.args.args), reversed(start.args.defaults)):
                if parameter.arg in ("warmup_max_lr", "warmup_num_steps"):
                    found[f"deepspeed.scheduler.params.{parameter.arg}"] = ast.literal_eval(default)
    return found


def trainer_names() -> list[str]:
    """SFTConfig's come from its source, since importing TRL takes seconds."""
    names = list(trainer())
    for statement in statements("trl", "trainer/sft_config.py"):
        nodes = ast.walk(statement)
        names += [getattr(node.target, "id", "") for node in nodes if isinstance(node, ast.AnnAssign)]
    return names


def trl_names() -> list[str]:
    """`trl sft` hands what it does not know to a launcher."""
    import trl as library
    from accelerate.commands.launch import launch_command_parser
    from torch.distributed.run import get_args_parser

    classes = ["ScriptArguments", "SFTConfig", "ModelConfig", "DatasetMixtureConfig"]
    names = [name for one in classes if hasattr(library, one) for name in declared(getattr(library, one))]
    for parser in (launch_command_parser(), get_args_parser()):
        names += [flag.lstrip("-").replace("-", "_") for flag in parser._option_string_actions]
    return [*names, "config", "env"]


def plain(defaults: dict[str, Any]) -> dict[str, Any]:
    values = {
        name: value.value if isinstance(value, enum.Enum) else value for name, value in defaults.items()
    }
    return {name: value for name, value in values.items() if isinstance(value, (bool, int, float, str))}


program, *schedules = sys.argv[1:]
libraries = {"peft": peft(), program: trl() if program == "TRL" else trainer()}
if schedules:
    libraries["DeepSpeed"] = deepspeed(schedules[0])
print("\ndefaults:" + json.dumps({library: plain(values) for library, values in libraries.items()}))
print("names:" + json.dumps(trl_names() if program == "TRL" else trainer_names()))
