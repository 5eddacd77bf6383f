"""Sends to gloo whatever asks for NCCL, for the same devices: so a group of NCCL's refuses CPU tensors."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

import torch.distributed

from .rebinding import rebind


def _backends(requested: str | None) -> dict[str, str]:
    """By device type, as a torch with NCCL would read the request."""
    config = torch.distributed.distributed_c10d.BackendConfig(
        torch.distributed.Backend(requested or "undefined")
    )
    # Up to torch 2.5 the default is every backend that was built, and a CPU build has no NCCL.
    return {**config.get_device_backend_map(), **({} if requested else {"cuda": "nccl"})}


def _over_gloo(create_group: Callable[..., Any], inherits_backend: bool) -> Callable[..., Any]:
    signature = inspect.signature(create_group)

    @functools.wraps(create_group)
    def create(*arguments: Any, **options: Any) -> Any:
        call = signature.bind(*arguments, **options)
        requested = call.arguments.get("backend")
        backends = _backends(requested) if requested or not inherits_backend else {}
        if any("nccl" in name for name in backends.values()):
            # Always with the device's name: on seeing a plain "gloo", DeviceMesh would make a new group.
            call.arguments["backend"] = ",".join(
                f"{device}:{'gloo' if 'nccl' in name else name}" for device, name in backends.items()
            )
        # A bound device makes torch split communicators, which only NCCL can do.
        call.arguments.pop("device_id", None)
        return create_group(*call.args, **call.kwargs)

    return create


def _with_average(reduce: Callable[..., Any], operand: str, in_place: bool) -> Callable[..., Any]:
    signature = inspect.signature(reduce)

    @functools.wraps(reduce)
    def average(*arguments: Any, **options: Any) -> Any:
        call = signature.bind(*arguments, **options)
        if "op" in call.arguments and call.arguments["op"] == torch.distributed.ReduceOp.AVG:
            # Dividing first leaves nothing to do once an asynchronous sum has finished.
            ranks = torch.distributed.get_world_size(call.arguments.get("group"))
            tensor = call.arguments[operand].detach()
            call.arguments[operand] = tensor.div_(ranks) if in_place else tensor / ranks
            call.arguments["op"] = torch.distributed.ReduceOp.SUM
        return reduce(*call.args, **call.kwargs)

    return average


def _on_flat_tensors(gather: Callable[..., Any]) -> Callable[..., Any]:
    """NCCL asks only that the output have room, and gloo that its parts have the input's shape."""
    signature = inspect.signature(gather)

    @functools.wraps(gather)
    def flattened(*arguments: Any, **options: Any) -> Any:
        call = signature.bind(*arguments, **options)
        for name in list(signature.parameters)[:2]:
            if call.arguments[name].is_cuda and call.arguments[name].is_contiguous():
                call.arguments[name] = call.arguments[name].view(-1)
        return gather(*call.args, **call.kwargs)

    return flattened


def _with_unequal_parts(gather: Callable[..., Any]) -> Callable[..., Any]:
    """NCCL then broadcasts each part, and gloo refuses."""

    @functools.wraps(gather)
    def gathered(tensor_list: list[Any], tensor: Any, group: Any = None, async_op: bool = False) -> Any:
        if not tensor.is_cuda or all(part.shape == tensor.shape for part in tensor_list):
            return gather(tensor_list, tensor, group, async_op)
        group = group or torch.distributed.group.WORLD
        tensor_list[torch.distributed.get_rank(group)].copy_(tensor)
        for part, source in zip(tensor_list, torch.distributed.get_process_group_ranks(group)):
            work = torch.distributed.broadcast(part, source, group, async_op=True)
            work.wait()
        return work if async_op else None

    return gathered


def _after_the_last(gather: Callable[..., Any]) -> Callable[..., Any]:
    last: list[Any] = [None]

    @functools.wraps(gather)
    def in_order(*arguments: Any, **options: Any) -> Any:
        if last[0] is not None:
            last[0].wait()
        last[0] = gather(*arguments, **options)
        return last[0]

    return in_order


def keep_gathers_in_order() -> None:
    """NCCL does, so DeepSpeed 0.18 waits only for the last of several. gloo runs them side by side."""
    gather = torch.distributed.all_gather_into_tensor
    rebind(gather, _after_the_last(gather))


def supply_all_to_all() -> None:
    """Ulysses exchanges lists of tensors, which the gloo of older releases refuses on every rank."""
    exchange = torch.distributed.all_to_all

    @functools.wraps(exchange)
    def exchanged(
        output_tensor_list: list[Any], input_tensor_list: list[Any], group: Any = None, async_op: bool = False
    ) -> Any:
        try:
            return exchange(output_tensor_list, input_tensor_list, group, async_op)
        except RuntimeError as error:
            if async_op or "does not support alltoall" not in str(error):
                raise
            sources = torch.distributed.get_process_group_ranks(group or torch.distributed.group.WORLD)
            for part, source in zip(output_tensor_list, sources):
                own = input_tensor_list if source == torch.distributed.get_rank() else None
                torch.distributed.scatter(part, own, source, group)
            return None

    rebind(exchange, exchanged)


def patch() -> None:
    rebind(torch.distributed.all_gather, _with_unequal_parts(torch.distributed.all_gather))
    for name in ("all_gather_into_tensor", "all_gather_single"):
        if gather := getattr(torch.distributed, name, None):
            rebind(gather, _on_flat_tensors(gather))
    init_process_group, new_group = torch.distributed.init_process_group, torch.distributed.new_group
    rebind(init_process_group, _over_gloo(init_process_group, inherits_backend=False))
    rebind(new_group, _over_gloo(new_group, inherits_backend=True))
    supply_average()


def supply_average() -> None:
    """FSDP2 averages as NCCL can. gloo refuses that up to torch 2.7, and in 2.8 its reduce-scatter sums."""
    if torch.__version__ < (2, 9):
        all_reduce, reduce_scatter = torch.distributed.all_reduce, torch.distributed.reduce_scatter_tensor
        rebind(all_reduce, _with_average(all_reduce, "tensor", in_place=True))
        rebind(reduce_scatter, _with_average(reduce_scatter, "input", in_place=False))
