from __future__ import annotations

from typing import Any

import torch.distributed.fsdp


def save_without_offloading() -> None:
    """FSDP would free a CPU tensor's only copy as it offloads it to the CPU."""
    wrapper = torch.distributed.fsdp.FullyShardedDataParallel
    set_type = wrapper.set_state_dict_type

    def without_offload(module: Any, kind: Any, *configs: Any, **named: Any) -> Any:
        for config in filter(None, (*configs, *named.values())):
            config.offload_to_cpu = False
        return set_type(module, kind, *configs, **named)

    wrapper.set_state_dict_type = staticmethod(without_offload)
