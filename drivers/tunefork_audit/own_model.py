"""`python -m tunefork_audit.own_model`: the stack's own model, in a process that the program has not touched.

It answers the requests that audit/own_model.h describes. Each line of its input names one.
"""

from __future__ import annotations

import contextlib
import dataclasses
import importlib
import json
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy
from tunefork_drivers.trace import Trace, array

from . import anatomy, flash_attention  # noqa: F401  (it patches transformers as that is imported)

torch = importlib.import_module("torch")
transformers = importlib.import_module("transformers")

POSITIONS_AT_ONCE = 128  # of the head, whose logits have a number for each token of the vocabulary
UNIFORM = -1  # as a label


def _read(stored: dict[str, Any]) -> Any:
    count = int(numpy.prod(stored["shape"]))
    values = numpy.fromfile(stored["file"], numpy.float32, count, offset=stored["offset"])
    return torch.from_numpy(values).view(stored["shape"])


def _class_at(path: str) -> Any:
    module, name = path.split(":")
    return getattr(importlib.import_module(module), name)


class _BodyHasRunError(Exception):
    """Spares the head."""


class OwnModel:
    def __init__(self, facts: dict[str, Any], attention: str) -> None:
        transformers.dynamic_module_utils.init_hf_modules()
        config = _class_at(facts["config_class"]).from_dict(json.loads(facts["config"]))
        config._attn_implementation = attention
        self.facts, self.model = facts, _class_at(facts["class"])(config).float()
        self.outer = self.model
        for name, settings in {**facts["adapters"], **facts["idle_adapters"]}.items():
            self._add_adapter(name, settings)
        if len(getattr(self.outer, "peft_config", ())) > 1:
            self.outer.base_model.set_adapter(list(facts["adapters"]))
        self.outer.eval()
        self.adapted = self.outer if facts["adapters"] else None
        self.modules = dict(anatomy.named_modules(self.model, self.adapted))
        for path, row in facts["padding_rows"].items():
            if path in self.modules:
                self.modules[path].padding_idx = row
        self.body = anatomy.body_of(self.model)
        self.loaded: dict[str, Any] = {}
        self.output_class: Any = None

    def _add_adapter(self, name: str, settings: dict[str, Any]) -> None:
        peft = importlib.import_module("peft")
        # What the weights started from no longer matters, and may need data or a tokenizer.
        plain = {"init_lora_weights": True, "prompt_tuning_init": "RANDOM", "inference_mode": False}
        kind = peft.PEFT_TYPE_TO_CONFIG_MAPPING[settings["peft_type"]]
        known = {field.name for field in dataclasses.fields(kind) if field.init}  # a front end may add others
        config = kind(**{key: plain.get(key, own) for key, own in settings.items() if key in known})
        if self.outer is self.model:
            self.outer = peft.get_peft_model(self.model, config, name)
        else:
            self.outer.add_adapter(name, config)

    @contextlib.contextmanager
    def with_adapter(self, name: str | None) -> Iterator[None]:
        """With that one alone, or with none for an empty name. None changes nothing."""
        if name is None or self.adapted is None:
            yield
            return
        if name:
            self.outer.base_model.set_adapter([name])
        with contextlib.nullcontext() if name else self.outer.disable_adapter():
            yield
        self.outer.base_model.set_adapter(list(self.facts["adapters"]))
        for path, parameter in anatomy.named_parameters(self.model, self.adapted).items():
            parameter.requires_grad_(path in self.facts["trainable"])

    def load(self, weights: dict[str, Any]) -> None:
        named = anatomy.named_parameters(self.model, self.adapted)
        for name, stored in weights.items():
            path, dot, leaf = name.rpartition(".")
            if name.startswith("outside.") or self.loaded.get(name) == stored:
                continue
            if not hasattr(self.modules.get(path + dot), leaf):
                raise LookupError(
                    f"the program has changed the model's layers: {type(self.model).__name__} has no {name}"
                )
            if name not in named:  # the program has untied it
                setattr(self.modules[path + dot], leaf, torch.nn.Parameter())
            parameter = getattr(self.modules[path + dot], leaf)
            parameter.data = _read(stored)
            parameter.requires_grad_(name in self.facts["trainable"])
        if missing := named.keys() - weights.keys():
            raise LookupError(f"the program has changed the model's layers: its model has no {min(missing)}")
        self.loaded = weights
        self.outer.zero_grad()

    def gradients(self) -> dict[str, Any]:
        named = anatomy.named_parameters(self.model, self.adapted)
        return {f"gradients/{name}": own.grad for name, own in named.items() if own.grad is not None}

    def head_tensors(self) -> list[str]:
        """Those that something but the body may read."""
        inside = set(self.body.modules())
        ids = {
            id(p) for own in self.model.modules() if own not in inside for p in own.parameters(recurse=False)
        }
        if self.facts["head"] == "other":
            ids.update(map(id, anatomy.embedding_of(self.model).parameters()))
        return [
            name for name, own in anatomy.named_parameters(self.model, self.adapted).items() if id(own) in ids
        ]

    def output(self, inputs: dict[str, Any]) -> Any:
        """Of one row: a classifier's logits, or else the body's last hidden states."""
        tensors = {
            name: torch.tensor([own]) if isinstance(own, list) else own for name, own in inputs.items()
        }
        if self.facts["head"] == "classifier":
            return self.outer(**tensors).logits[0]

        def stop(_: Any, __: Any, output: Any) -> None:
            self.output_class = type(output)
            raise _BodyHasRunError(output[0][0])

        with self.body.register_forward_hook(stop):
            try:
                self.outer(**tensors)
            except _BodyHasRunError as stopped:
                return stopped.args[0]
        raise LookupError("the model did not call its body")

    @contextlib.contextmanager
    def body_giving(self, hidden: Any) -> Iterator[None]:
        self.body.forward = lambda *_, **__: self.output_class(last_hidden_state=hidden[None])
        yield
        del self.body.forward

    def logits(self, hidden: Any, is_bare: bool) -> Any:
        if is_bare:
            return self.model.get_output_embeddings()(hidden)
        with self.body_giving(hidden):
            return self.model(
                input_ids=torch.zeros(1, len(hidden), dtype=torch.long), use_cache=False
            ).logits[0]


def _run_rows(model: OwnModel, request: dict[str, Any]) -> dict[str, Any]:
    answer = {}
    for index, row in enumerate(request["rows"]):
        with torch.set_grad_enabled("gradient" in row):
            output = answer[f"outputs/{index}"] = model.output(row["inputs"])
        if output.requires_grad:
            gradient = _read(row["gradient"])[row["row"]]
            output.backward(gradient[row["columns"]] if output.dim() == 2 else gradient)
    return {**answer, **model.gradients()}


def _run_head(model: OwnModel, request: dict[str, Any]) -> dict[str, Any]:
    answer = {}
    for index, part in enumerate(request["parts"]):
        hidden = _read(part["hidden"]).flatten(0, 1)[part["positions"]]
        pieces = (
            own.split(POSITIONS_AT_ONCE)
            for own in (hidden, torch.tensor(part["labels"]), torch.tensor(part["weights"]))
        )
        gradients = []
        for states, labels, weights in zip(*pieces):
            logits = model.logits(states := states.clone().requires_grad_(), request["bare"])
            smoothing = float(labels[0] == UNIFORM)
            losses = torch.nn.functional.cross_entropy(
                logits, labels.clamp(min=0), reduction="none", label_smoothing=smoothing
            )
            losses.backward(weights.float())
            gradients.append(states.grad)
        answer[f"outputs/{index}"] = torch.cat(gradients)
    return {**answer, **model.gradients()}


def _token_scores(model: OwnModel, row: dict[str, Any], request: dict[str, Any]) -> Any:
    """[3, scored tokens], as reference/alignment.h has them. With slopes, it also runs the backward pass."""
    tokens, slopes = row["tokens"], torch.tensor(row["slopes"])
    output = model.output({"input_ids": tokens, "attention_mask": [1] * len(tokens), "use_cache": False})
    if model.facts["head"] == "classifier":
        if output.requires_grad:
            output.backward(slopes[0])
        return output.detach().expand(3, -1)
    columns = torch.tensor(row["columns"], dtype=torch.long)
    hidden = output[columns - 1 - len(tokens)]
    states, scores = hidden.detach().requires_grad_(), []
    for part in torch.arange(len(columns)).split(POSITIONS_AT_ONCE):
        every = (model.logits(states[part], False) / request["temperature"]).log_softmax(-1)
        own = every.gather(1, torch.tensor(tokens)[columns[part], None]).T.expand(3, -1)
        if request["whole"]:
            own = torch.stack([own[0], -(every.exp() * every).sum(-1), (2 * every).logsumexp(-1)])
        if own.requires_grad:
            own[:2].backward(slopes[:, part])
        scores.append(own.detach())
    if hidden.requires_grad:
        hidden.backward(states.grad)
    return torch.cat(scores, dim=1)


def _run_scores(model: OwnModel, request: dict[str, Any]) -> dict[str, Any]:
    answer = {}
    with model.with_adapter(request["adapter"]):
        for index, row in enumerate(request["rows"]):
            with torch.set_grad_enabled(bool(row["slopes"][0])):
                answer[f"outputs/{index}"] = _token_scores(model, row, request)
    return {**answer, **model.gradients()}


def _run_saved(model: OwnModel, request: dict[str, Any]) -> dict[str, Any]:
    """Loads a folder as its user would, and runs one row through it."""
    folder, kind = request["folder"], type(model.model)
    if Path(folder, "adapter_config.json").exists():
        base = OwnModel({**model.facts, "adapters": {}, "idle_adapters": {}}, "eager")
        base.load(request["base"])
        loaded = importlib.import_module("peft").PeftModel.from_pretrained(base.model, folder)
    else:
        loaded = kind.from_pretrained(folder, attn_implementation="eager")
    tokens = torch.tensor([request["tokens"]])
    with torch.no_grad():
        outputs = (
            own.float().eval()(input_ids=tokens, attention_mask=torch.ones_like(tokens))[0]
            for own in (model.outer, loaded)
        )
        return {f"outputs/{index}": own for index, own in enumerate(outputs)}


def _read_file(_: OwnModel, request: dict[str, Any]) -> dict[str, Any]:
    """Every tensor in a file, wherever it is nested."""

    def tensors_in(value: Any) -> Iterator[Any]:
        if torch.is_tensor(value):
            yield getattr(value, "_local_tensor", value)
        elif isinstance(value, (dict, list, tuple)):
            for own in value.values() if isinstance(value, dict) else value:
                yield from tensors_in(own)

    file = request["file"]
    if file.endswith(".safetensors"):
        content = importlib.import_module("safetensors.torch").load_file(file)
    else:
        content = torch.load(file, map_location="cpu", weights_only=True)
    return {f"outputs/{index}": own for index, own in enumerate(tensors_in(content))}


def main() -> None:
    importlib.import_module("transformers.modeling_utils")  # while the program still runs
    tasks = {
        "rows": _run_rows,
        "head": _run_head,
        "scores": _run_scores,
        "saved": _run_saved,
        "file": _read_file,
    }
    models: dict[str, OwnModel] = {}
    for line in sys.stdin:
        path = Path(line.strip())
        request = json.loads(path.read_text())
        trace = Trace(f"{path}.partial")
        try:
            if (key := request["attention"] + request["model"]["config"]) not in models:
                models[key] = OwnModel(request["model"], request["attention"])
            models[key].load(request["weights"])
            answer = tasks[request["task"]](models[key], request)
            trace.write(
                "answer",
                {name: array(own) for name, own in answer.items()},
                head=models[key].head_tensors(),
            )
        except Exception as error:
            trace.write(
                "failure", exception=f"{type(error).__name__}: {error}", traceback=traceback.format_exc()
            )
        Path(f"{path}.partial").rename(f"{path}.answer")


if __name__ == "__main__":
    main()
