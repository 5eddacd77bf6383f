"""Records what a job's settings do, since a config can name what never happens. It changes no result."""

from __future__ import annotations

import collections
import functools
import hashlib
import math
import re
import sys
import threading
from collections.abc import Iterable
from types import FrameType
from typing import Any, Callable

import torch

from . import hub_kernels, sdpa_kernels
from .job import Job
from .launches import Launches, graph_of
from .tensors import local_part
from .trace import dtype_name

KERNELS = frozenset(
    (
        "scaled_dot_product_attention",
        "_fused_adamw_",
        "_fused_adam_",
        "addcdiv_",  # the last operation of an Adam that is not fused
        "_foreach_addcdiv_",
    )
)
FLASH_FUNCTIONS = ("flash_attn_func", "flash_attn_varlen_func")
BLOCK = re.compile(r"\.(\d+)\.")
KEEPS_ITS_DTYPE = re.compile(r"\.lora_|\.(gate|router)$")


class KernelCalls(threading.local):
    """Counts this thread's calls of KERNELS. The profiler sees them under any alias, with no patch."""

    def start(self, hub_packages: dict[str, str] | None = None) -> None:
        """Calls into `hub_packages` are counted apart, under the name that it gives each."""
        self._counts: collections.Counter[str] = collections.Counter()
        self._hub_packages = hub_packages or {}
        self.of_hub: collections.Counter[str] = collections.Counter()
        self._flash_nodes: list[tuple[str, Any]] = []
        sys.setprofile(self._on_event)

    def stop(self, outputs: Iterable[Any] = ()) -> dict[str, int]:
        """A call of FlashAttention does not count if `outputs` do not depend on its result."""
        sys.setprofile(None)
        used = {None, *graph_of(outputs)} if self._flash_nodes else set()
        self._counts.update(name for name, node in self._flash_nodes if node in used)
        self._flash_nodes.clear()
        return dict(self._counts)

    def _on_event(self, frame: FrameType, event: str, subject: Any) -> None:
        # torch's kernels are compiled, so a Python function of the same name is not one of them.
        if event == "c_call" and subject.__name__ in KERNELS:
            self._counts[subject.__name__] += 1
        elif event == "return" and frame.f_code.co_name in FLASH_FUNCTIONS:
            self._flash_nodes.append((frame.f_code.co_name, getattr(subject, "grad_fn", None)))
        if event == "call" and self._hub_packages:
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            if package in self._hub_packages:
                self.of_hub[self._hub_packages[package]] += 1


def uncompiled(job: Job, hook: Callable[..., Any]) -> Any:
    """For a hook on the whole model, which torch.compile would otherwise trace."""
    return hook if job.kernels.compiler == "none" else torch.compiler.disable(hook)


def _largest(values: Iterable[float]) -> float:
    return max(values, key=lambda value: math.inf if math.isnan(value) else value, default=0.0)


def _peak(tensor: Any) -> float:
    return float(tensor.abs().max()) if tensor.numel() else 0.0


def _keeps_full_mantissa(device: torch.device) -> bool:
    """TF32 has 10 bits. The matrices are large enough for tensor cores."""
    fine = torch.full((256, 256), 1 + 2.0**-16, device=device)
    return bool(torch.equal(fine @ torch.eye(256, device=device), fine))


class Effects:
    def __init__(self, job: Job, model: Any, write: Callable[..., None]) -> None:
        self._job, self._model, self._write = job, model, write
        self._calls = KernelCalls()
        self._draws = bool(job.dropout or job.adapter.dropout)
        self._first_layer: str | None = None
        self._whole_weight: Any = None  # the storage that this layer last computed with
        self._random_state = ""
        self._peaks: collections.defaultdict[str, float] = collections.defaultdict(float)
        kernels = job.kernels
        self._launches = (
            Launches(job) if {kernels.liger, kernels.head, kernels.compiler} != {"none"} else None
        )
        self._compiled_dtypes: dict[str, Any] = {}
        on_layer = self._on_linear_layer if kernels.compiler == "none" else self._on_compiled_layer
        for name, module in model.named_modules():
            if isinstance(module, torch.nn.Linear) or hasattr(module, "nf"):
                module.register_forward_hook(functools.partial(on_layer, name))
        model.register_forward_pre_hook(uncompiled(job, self._forward_begins))
        model.register_forward_hook(uncompiled(job, self._forward_ends))

    def optimizer_begins(self) -> None:
        if self._job.optimizer.algorithm == "adamw_fused":
            self._calls.start()

    def optimizer_ends(self, optimizer: Any) -> None:
        if self._job.optimizer.algorithm == "adamw_fused":
            self._write("optimizer_calls", calls=self._calls.stop())
        kept = [local_part(own) for state in optimizer.state.values() for own in state.values()]
        codes = [getattr(own, "codes", own) for own in kept]  # torchao wraps them
        self._write(
            "optimizer_state",
            in_8_bits=sum(own.numel() for own in codes if getattr(own, "dtype", None) == torch.uint8),
            paged=bool(getattr(optimizer, "is_paged", False)),
        )

    def watch_scaler(self, scaler: Any) -> None:
        """The optimizer is not called in a step that is skipped, so its gradients are looked at here."""
        step = scaler.step

        def watched_step(optimizer: Any, *arguments: Any, **options: Any) -> Any:
            gradients = [p.grad for group in optimizer.param_groups for p in group["params"]]
            self._peaks["all"] = _largest(_peak(local_part(own)) for own in gradients if own is not None)
            return step(optimizer, *arguments, **options)

        scaler.step = watched_step

    def watch_backward_passes(self) -> None:
        """The same for DeepSpeed, which scales the loss itself and takes each gradient away as it comes."""

        def add(name: str, gradient: Any) -> None:
            self._peaks[name] += _peak(gradient)

        for name, parameter in self._model.named_parameters():
            if parameter.requires_grad and self._job.precision == "fp16_autocast":
                parameter.register_hook(functools.partial(add, name))

    def step_ends(self) -> None:
        if self._launches:
            self._launches.write(self._write)
        if self._peaks:
            self._write("peak_gradient", value=_largest(self._peaks.values()))
            self._peaks.clear()

    def _forward_begins(self, *_: Any) -> None:
        if self._draws:
            self._random_state = self._random_digest()
        if self._job.hub_kernels != "none":
            self._calls.start(hub_kernels.loaded())
        elif self._job.attention != "by_default":
            self._calls.start()

    def _forward_ends(self, _: Any, __: Any, output: Any) -> None:
        for name, dtype in self._compiled_dtypes.items():
            self._write(
                "projection", dtype=dtype_name(dtype), device=-1, builds_graph=True, module=name, block=-1
            )
        self._compiled_dtypes.clear()
        if self._job.attention != "by_default" or self._job.hub_kernels != "none":
            self._write(
                "forward_calls",
                calls=self._calls.stop(output.values() if isinstance(output, dict) else output),
            )
        if self._job.hub_kernels != "none":
            self._write("hub_calls", calls=self._calls.of_hub)
        if self._job.sdpa_kernel != "unwatched":
            sdpa_kernels.record(output, self._write)
        if self._draws:
            self._write("random_states", before=self._random_state, after=self._random_digest())
        if self._whole_weight is not None:
            # FSDP frees a gathered weight by resizing its storage to nothing.
            self._write("gathered", kept=self._whole_weight.size() > 0)

    def _on_compiled_layer(self, name: str, _: Any, __: Any, output: Any) -> None:
        """torch.compile follows this much without cutting its graph in two."""
        if ".lora_" not in name and not name.endswith((".gate", ".router")):
            self._compiled_dtypes[name] = output.dtype

    def _on_linear_layer(self, name: str, module: Any, _: Any, output: Any) -> None:
        if not isinstance(output, torch.Tensor):
            return
        self._first_layer = self._first_layer or name
        device, block = output.device, BLOCK.search(name)
        in_all_blocks = self._job.precision != "fp32" or self._job.checkpointing != "off"
        if name == self._first_layer or (in_all_blocks and block and not KEEPS_ITS_DTYPE.search(name)):
            self._write(
                "projection",
                dtype=dtype_name(output.dtype),
                device=-1 if device.index is None else device.index,
                builds_graph=torch.is_grad_enabled(),
                module=name,
                block=int(block[1]) if block else -1,
            )
        if name != self._first_layer:
            return
        if self._job.precision == "tf32":
            self._write("mantissa", full=_keeps_full_mantissa(device))
        if self._job.sharding.shard == "gradients_only":
            self._whole_weight = module.weight.untyped_storage()

    def _random_digest(self) -> str:
        if self._job.devices == "cpu":
            state = torch.get_rng_state()
        elif self._job.layout.strategy == "split":
            state = torch.cat(torch.cuda.get_rng_state_all())
        else:
            state = torch.cuda.get_rng_state()
        return hashlib.sha256(bytes(state.tolist())).hexdigest()[:16]
