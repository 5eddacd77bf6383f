"""A model's whole weights and gradients under their checkpoint names, however they are sharded.

Under a sharded strategy every rank must make the same calls in the same order.
"""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch.distributed.fsdp import FullyShardedDataParallel

from .job import Job
from .stored_names import stored_names
from .trace import Array, array

WRAPPERS = re.compile(
    r"\.(_fsdp_wrapped_module|_checkpoint_wrapped_module|base_layer|modules_to_save|token_adapter|default)\b"
)


class Tensors:
    def __init__(self, job: Job, model: Any) -> None:
        self.model = model
        self.wrapped = model  # what the training loop calls, once it is known
        self._prefix = _peft_prefix(model)
        # Taken now, because FSDP1 may soon merge the parameters.
        self._training = {name for name, parameter in self.named() if parameter.requires_grad}
        self._job = job

    @property
    def trainable(self) -> set[str]:
        return {part for name in self._training for part in stored_names(self._job, name)}

    def named(self) -> Iterator[tuple[str, Any]]:
        for name, parameter in self.model.named_parameters():
            # peft keeps a frozen original beside each module that it copies to train.
            if ".original_module." not in name:
                yield self.plain_name(self._with_adapted_parameter(name)), parameter

    def plain_name(self, name: str) -> str:
        return WRAPPERS.sub("", name).removeprefix(self._prefix)

    def _with_adapted_parameter(self, name: str) -> str:
        """LoRA on a module's parameters wraps the module once for each, under the same name."""
        owner, found, rest = name.partition(".lora_")
        adapted = getattr(self.model.get_submodule(owner), "parameter_name", "") if found else ""
        return f"{owner}.{adapted}{found}{rest}" if adapted else name

    def assign(self, values: Mapping[str, torch.Tensor]) -> None:
        """A name that the model lacks is left for the judge to notice."""
        for name, parameter in self.named():
            if name in values:
                with _gathered_by_zero(parameter, modifier_rank=0), torch.no_grad():
                    if parameter.shape == values[name].shape and not parameter.is_meta:
                        parameter.copy_(_laid_out_like(parameter, values[name]))

    def weights(self, frozen_too: bool = False) -> dict[str, Array]:
        arrays = {}
        with self._summoned():
            for name, parameter in self.named():
                if name in self._training:
                    arrays[name] = self._weight(parameter, sampled=False)
                elif frozen_too and len(parts := stored_names(self._job, name)) > 1:
                    with _gathered_by_zero(parameter):  # each expert is sampled by itself
                        matrices = _whole(parameter).flatten(0, 1).chunk(len(parts))
                        arrays.update({part: array(own, sampled=True) for part, own in zip(parts, matrices)})
                elif frozen_too:
                    state = getattr(parameter, "quant_state", None)
                    arrays[name] = self._weight(parameter, sampled=not state)
                    if state:
                        arrays[f"{name}.absmax"] = array(state.absmax)
        return self._as_stored(arrays)

    def reshard(self) -> None:
        """After evaluating, FSDP2 leaves gathered copies in place of some weights, perhaps in bf16."""
        for module in self.wrapped.modules():
            if hasattr(type(module), "reshard"):
                module.reshard()

    def gradients(self, loss_scale: Any = None) -> dict[str, Array]:
        with self._summoned(with_grads=True):
            found = {name: self._gradient(p) for name, p in self.named() if name in self._training}
            return self._as_stored(
                {
                    name: array(own if loss_scale is None else own / float(loss_scale))
                    for name, own in found.items()
                    if own is not None
                }
            )

    def _as_stored(self, arrays: dict[str, Array]) -> dict[str, Array]:
        stored: dict[str, Array] = {}
        for name, whole in arrays.items():
            names = stored_names(self._job, name)
            stored.update(zip(names, whole.matrices(len(names)) if len(names) > 1 else [whole]))
        return stored

    def _summoned(self, with_grads: bool = False) -> contextlib.AbstractContextManager[Any]:
        if not isinstance(self.wrapped, FullyShardedDataParallel):
            return contextlib.nullcontext()
        summon = FullyShardedDataParallel.summon_full_params
        return summon(self.wrapped, writeback=False, with_grads=with_grads)  # type: ignore[no-any-return]

    def _weight(self, parameter: Any, sampled: bool) -> Array:
        if not sampled and is_deepspeed(self.wrapped):
            from deepspeed.utils import safe_get_full_fp32_param

            if (master := safe_get_full_fp32_param(parameter)) is not None:
                return array(master)
            # Without ZeRO, the optimizer pairs each half-precision tensor with its master.
            groups = (getattr(self.wrapped.optimizer, name, []) for name in ("fp16_groups", "fp32_groups"))
            for half, master in zip(*map(itertools.chain.from_iterable, groups)):
                if half is parameter:
                    return array(master)
        with _gathered_by_zero(parameter):
            return array(_whole(parameter), sampled)

    def _gradient(self, parameter: Any) -> Any:
        if is_deepspeed(self.wrapped):
            from deepspeed.utils import safe_get_full_grad

            # Where gradients accumulate in fp32, safe_get_full_grad can return a leftover in bf16.
            if getattr(parameter, "_hp_grad", None) is not None:
                return parameter._hp_grad.view_as(parameter)
            gradient = safe_get_full_grad(parameter)
            if gradient is None or not self.wrapped.fp16_enabled():
                return gradient
            return gradient.float() / self.wrapped.optimizer.loss_scale  # which its step takes out
        return _whole(parameter.grad)


def _peft_prefix(model: Any) -> str:
    if (config := getattr(model, "active_peft_config", None)) is None:
        return ""
    return "base_model." if config.is_prompt_learning else "base_model.model."


def is_deepspeed(model: Any) -> bool:
    return type(model).__name__ == "DeepSpeedEngine"


def local_part(parameter: Any) -> Any:
    """What this rank holds of the parameter."""
    if hasattr(parameter, "ds_tensor"):
        return parameter.ds_tensor
    return parameter.to_local() if hasattr(parameter, "to_local") else parameter


def part_held(parameter: Any) -> dict[str, Any]:
    names = parameter.device_mesh.mesh_dim_names or ()
    return {
        "share": local_part(parameter).numel() / max(parameter.numel(), 1),
        "axes": [name for name, own in zip(names, parameter.placements) if not own.is_replicate()],
    }


def _laid_out_like(parameter: Any, values: torch.Tensor) -> Any:
    if not hasattr(parameter, "placements"):
        return values
    distribute = torch.distributed.tensor.distribute_tensor
    return distribute(values, parameter.device_mesh, parameter.placements, src_data_rank=None)


def _whole(tensor: Any) -> Any:
    if not hasattr(tensor, "full_tensor"):
        return tensor
    # An offloaded shard lies on the host, where NCCL cannot gather it.
    return tensor.detach().to(tensor.device_mesh.device_type).full_tensor()


def _gathered_by_zero(
    parameter: Any, modifier_rank: int | None = None
) -> contextlib.AbstractContextManager[Any]:
    if not hasattr(parameter, "ds_id"):
        return contextlib.nullcontext()
    import deepspeed

    return deepspeed.zero.GatheredParameters([parameter], modifier_rank=modifier_rank)  # type: ignore[no-any-return]
