"""The meta device stands in for a second GPU."""

import contextlib

import tiny
import torch
from accelerate.hooks import attach_align_device_hook_on_blocks

seen = []
torch.nn.CrossEntropyLoss.forward = lambda _, logits, labels: seen.append(labels.device) or logits.sum()
torch.nn.functional.cross_entropy = lambda logits, labels, **_: seen.append(labels.device) or logits.sum()
for kind in ("llama", "falcon", "gpt2", "bert"):
    network = tiny.classifier(kind)
    # As after a split: the body's output and the head lie on another device than the labels.
    head = network.classifier if kind == "bert" else network.score
    head.to("meta").register_forward_pre_hook(lambda _, inputs: inputs[0].to("meta"))
    network(**tiny.collate(tiny.rows(8, 8, label=1)))
    if kind == "llama":
        assert seen[-1].type == "meta", "the control moves its labels"
    else:
        tiny.report(seen[-1].type == "cpu", f"{kind}'s loss gets logits on meta and labels on {seen[-1]}")

hooked = {}
for key in ("model.norm", "model.norm.weight"):
    network = tiny.model()
    with contextlib.suppress(ValueError):
        attach_align_device_hook_on_blocks(network, {"": "cpu", key: "meta"}, offload={"": False, key: False})
    hooked[key] = str(network.model.norm._hf_hook.execution_device) == "meta"
tiny.report(
    list(hooked.values()) == [True, False], f"whether the norm's input is moved, by the map's key: {hooked}"
)
