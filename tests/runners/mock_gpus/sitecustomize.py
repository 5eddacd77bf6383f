"""Makes a stack pass for one on real GPUs, with the virtual ones underneath. mock_gpus.h sets it up.

It has the traits that tunefork must work around: NCCL refuses two ranks on one GPU of one host, importing
bitsandbytes starts CUDA, and a process that was forked after that cannot use it.

MOCK_TROUBLE is a file whose words add trouble: no-kernel, no-import, no-nccl-sharing, no-gloo-sharing,
and no-answer for nvidia-smi.
"""

import os
import runpy
import sys
from pathlib import Path


def in_trouble(word):
    return word in Path(os.environ["MOCK_TROUBLE"]).read_text().split()


def pose_as_a_cuda_build():
    run_path = runpy.run_path
    runpy.run_path = lambda path: {**run_path(path), "cuda": "13.0"}


def mock_devices(torch, virtual_gpus):
    poisoned = []
    os.register_at_fork(after_in_child=lambda: poisoned.append("bitsandbytes" in sys.modules))
    is_initialized, set_device = torch.cuda.is_initialized, torch.cuda.set_device

    def has_started():
        asked_by_tunefork = "tunefork_drivers" in sys._getframe(1).f_code.co_filename
        return "bitsandbytes" in sys.modules if asked_by_tunefork else is_initialized()

    def count_again():
        if any(poisoned):
            raise RuntimeError("Cannot re-initialize CUDA in forked subprocess")
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        virtual_gpus.set_device_count(visible.count(",") + 1 if visible else int(os.environ["MOCK_GPUS"]))

    def launch_a_kernel():
        if in_trouble("no-kernel"):
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    count_again()
    torch.cuda.is_initialized, torch.cuda.device_count.cache_clear = has_started, count_again
    torch.cuda.init = launch_a_kernel
    torch.cuda.set_device = lambda device: launch_a_kernel() or set_device(device)


def mock_nccl(torch):
    from virtual_gpus.rebinding import rebind

    distributed = torch.distributed
    over_gloo = distributed.init_process_group

    def init_process_group(backend=None, init_method=None, **options):
        over_gloo(backend, init_method, **options)
        is_nccl = "nccl" in (backend or "nccl")
        gpu = os.environ["CUDA_VISIBLE_DEVICES"].split(",")[int(os.environ["LOCAL_RANK"])]
        ignores_hosts = not is_nccl or in_trouble("no-nccl-sharing")
        places = [None] * distributed.get_world_size()
        distributed.all_gather_object(places, (gpu, "" if ignores_hosts else os.environ.get("NCCL_HOSTID")))
        if len(set(places)) < len(places) and (is_nccl or in_trouble("no-gloo-sharing")):
            raise RuntimeError("Duplicate GPU detected" if is_nccl else "gloo cannot reach the GPU")

    rebind(over_gloo, init_process_group)


def mock_real_gpus():
    environment = dict(os.environ)
    sys.path.append(str(Path(__file__).parents[3] / "drivers/virtual"))
    import virtual_gpus

    virtual_gpus.install(os.environ["MOCK_LIBRARY"])
    os.environ.pop("CUDA_VISIBLE_DEVICES")
    os.environ.update(environment)
    import torch

    mock_devices(torch, virtual_gpus)
    mock_nccl(torch)


pose_as_a_cuda_build()
is_survey = b"\0gpus\0" in Path("/proc/self/cmdline").read_bytes()
if is_survey or os.environ.get("TUNEFORK_DEVICES") == "cuda":
    mock_real_gpus()
    if in_trouble("no-import"):
        sys.modules["accelerate"] = None
