"""Does what makes libraries look for GPUs, on the virtual ones of the library that is given, if one is."""

import contextlib
import ctypes
import importlib.util
import subprocess
import sys

if len(sys.argv) > 1:
    import virtual_gpus

    virtual_gpus.install(sys.argv[1])
    virtual_gpus.set_device_count(4)

print("cuInit", ctypes.CDLL("libcuda.so.1").cuInit(0))
print("nvmlInit", ctypes.CDLL("libnvidia-ml.so.1").nvmlInit_v2())
print("nvidia-smi", subprocess.run(["nvidia-smi"], capture_output=True).returncode)
print("visible", repr(subprocess.check_output("echo $CUDA_VISIBLE_DEVICES", shell=True, text=True).strip()))
if len(sys.argv) == 1:
    sys.exit()

import torch  # noqa: E402
from torch.utils.data import DataLoader  # noqa: E402

for package in ("accelerate", "bitsandbytes", "deepspeed", "triton"):
    if importlib.util.find_spec(package):
        importlib.import_module(package)
if accelerate := sys.modules.get("accelerate"):
    assert accelerate.Accelerator().device.type == "cuda"
if bitsandbytes := sys.modules.get("bitsandbytes"):
    assert "libbitsandbytes_cpu" in bitsandbytes.cextension.lib._lib._name
if deepspeed := sys.modules.get("deepspeed"):
    assert deepspeed.accelerator.get_accelerator().available_memory(3) == 80 << 30
if triton := sys.modules.get("triton"):
    assert triton.runtime.driver.active.get_current_target().arch == 80
if hasattr(torch, "accelerator"):
    assert torch.accelerator.device_count() == 4
    torch.accelerator.synchronize(3)

# cuDNN's operators, pinned memory, a side stream, and autograd's thread for a device that the machine lacks.
model = torch.nn.Sequential(torch.nn.Conv1d(2, 2, 1), torch.nn.BatchNorm1d(2), torch.nn.LSTM(4, 4)).to(3)
(rows,) = DataLoader(torch.randn(3, 2, 4), batch_size=3, pin_memory=True)
with torch.cuda.stream(torch.cuda.Stream(3)):
    output, _ = model(rows.to(3, non_blocking=True))
torch.nn.functional.scaled_dot_product_attention(*[output[None].bfloat16()] * 3).sum().backward()
torch.optim.AdamW(model.parameters(), fused=True).step()
torch.cuda.synchronize(3)

# Whatever goes round torch, to the wheel's own CUDA runtime, finds nothing either.
with open("/proc/self/maps") as maps:
    runtimes = {line.split()[-1] for line in maps if "libcudart" in line}
for runtime in runtimes:
    assert ctypes.CDLL(runtime).cudaGetDeviceCount(ctypes.byref(ctypes.c_int())) != 0
with contextlib.suppress(Exception):
    torch.cuda.utilization(0)
print("devices", torch.cuda.device_count())
