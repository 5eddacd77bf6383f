"""Trains Job files one after another, with nothing watching: torchrun --nproc-per-node 2 bare.py JOB..."""

import gc
import sys

import torch
from tunefork_drivers import entry
from tunefork_drivers.calls import Calls
from tunefork_drivers.job import read_job

if len(sys.argv) > 2:
    # To be the limit, a warm process must have all that a worker has.
    entry.import_stack()
    gc.freeze()

for path in sys.argv[1:]:
    job = read_job(path)
    calls = Calls(job)
    calls.make("data", "setup", "model", "adapter", "trainer", "run")
    if calls["trainer.state.global_step"] != job.total_steps:
        sys.exit(f"{path} did not take its {job.total_steps} steps")
torch.distributed.barrier()
