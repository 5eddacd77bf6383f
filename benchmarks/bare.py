"""Trains Job files one after another, with nothing watching: torchrun --nproc-per-node 2 bare.py JOB..."""

import gc
import sys

import torch
import transformers
from tunefork_drivers import data, imports
from tunefork_drivers.arguments import training_arguments
from tunefork_drivers.job import read_job
from tunefork_drivers.model import load_base, with_adapter

if len(sys.argv) > 2:
    # To be the limit, a warm process must have all that a worker has.
    imports.import_libraries(will_fork=False)
    gc.freeze()

for path in sys.argv[1:]:
    job = read_job(path)
    arguments = training_arguments(job)
    model = with_adapter(job, load_base(job, job.paths.checkpoint))
    trainer = transformers.Trainer(model, arguments, data.Collator(job), data.dataset(job))
    if trainer.train().global_step != job.total_steps:
        sys.exit(f"{path} did not take its {job.total_steps} steps")
torch.distributed.barrier()
