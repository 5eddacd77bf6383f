"""The trained model's whole weights and gradients, however they are sharded.

Under a sharded strategy every rank must make the same calls in the same order.
"""

from __future__ import annotations

import collections
import sys
from collections.abc import Iterator
from typing import Any

from . import anatomy

fsdp_units: list[Any] = []  # FSDP1's wrappers


class WholeTensors:
    def __init__(self, model: Any, adapted: Any, others: dict[str, Any], engine: Any) -> None:
        """`others` are parameters that train beside the model's. `engine` is DeepSpeed's, or None."""
        self._engine = engine
        self._plain = anatomy.named_parameters(model, adapted)
        self._prefixes = {id(module): prefix for prefix, module in anatomy.named_modules(model, adapted)}
        self._handles = [
            unit._handle
            for unit in fsdp_units
            if unit._handle
            and any(id(own.module) in self._prefixes for own in unit._handle.flat_param._param_infos)
        ]
        self._names: dict[int, list[str]] = collections.defaultdict(list)
        self.trainable: set[str] = set()
        for handle in self._handles:
            flat = handle.flat_param
            for index, name in enumerate(self._flattened(handle)):
                original = flat._params[index] if flat._params else flat
                self._names[id(original)].append(name)
                self.trainable.update([name] if original.requires_grad else [])
                self._plain.pop(name, None)
        known = {id(own) for own in self._plain.values()} | self._names.keys()
        for name, own in others.items():
            if id(own) not in known and not hasattr(own, "_param_infos"):
                self._plain[f"outside.{name}"] = own
        for name, parameter in self._plain.items():
            self._names[id(parameter)].append(name)
            self.trainable.update([name] if parameter.requires_grad else [])

    def names_of(self, parameters: Any) -> list[str]:
        return [name for own in parameters for name in self._names.get(id(own), [])]

    def devices(self) -> list[int]:
        return sorted({own.device.index for own in self._plain.values() if own.device.type == "cuda"})

    def wrapper(self) -> str:
        """Of those that shard; empty if there is none."""
        if self._engine is not None:
            return f"zero{int(self._engine.zero_optimization_stage())}"
        if self._handles:
            return "fsdp1"
        return "fsdp2" if any(hasattr(own, "full_tensor") for own in self._plain.values()) else ""

    def weights(self, frozen_too: bool = True) -> Iterator[tuple[str, Any]]:
        for handle in self._handles:
            whole = self._unflattened(handle, handle.flat_param._local_shard)
            yield from ((name, own) for name, own in whole if frozen_too or name in self.trainable)
        for name, parameter in self._plain.items():
            if not frozen_too and name not in self.trainable:
                continue
            if hasattr(parameter, "ds_id"):
                with sys.modules["deepspeed"].zero.GatheredParameters([parameter]):
                    yield name, parameter.detach().clone()
            else:
                yield name, _gathered(parameter)

    def gradients(self) -> Iterator[tuple[str, Any]]:
        """Of those that have one."""
        for handle in self._handles:
            if (shard := handle.sharded_grad) is not None:
                yield from (
                    (name, own) for name, own in self._unflattened(handle, shard) if name in self.trainable
                )
        for name, parameter in self._plain.items():
            if self._engine is not None and name in self.trainable:
                gradient = sys.modules["deepspeed"].utils.safe_get_full_grad(parameter)
            else:
                gradient = parameter.grad
            if gradient is not None:
                yield name, _gathered(gradient)

    def _flattened(self, handle: Any) -> list[str]:
        infos = handle.flat_param._param_infos
        return [
            self._prefixes.get(id(own.module), f"outside.{own.module_name}.") + own.param_name
            for own in infos
        ]

    def _unflattened(self, handle: Any, shard: Any) -> Iterator[tuple[str, Any]]:
        """summon_full_params would reshard on leaving, and cannot give every mode's gradients."""
        torch, flat = sys.modules["torch"], handle.flat_param
        shards = [shard.detach().to(handle.device)]
        if handle.uses_sharded_strategy:
            own, shards = shards[0], [torch.empty_like(shards[0]) for _ in range(handle.world_size)]
            torch.distributed.all_gather(shards, own, group=handle.process_group)
        sizes = flat._numels_with_padding
        pieces = torch.cat(shards)[: sum(sizes)].split(sizes)
        kept = [piece for piece, is_padding in zip(pieces, flat._is_padding_mask) if not is_padding]
        return zip(self._flattened(handle), (piece.view(shape) for piece, shape in zip(kept, flat._shapes)))


def _gathered(tensor: Any) -> Any:
    if hasattr(tensor, "full_tensor"):
        # An offloaded shard lies on the host, where NCCL cannot gather it.
        return tensor.detach().to(tensor.device_mesh.device_type).full_tensor()
    return tensor.to_dense() if tensor.is_sparse else tensor
