"""The third driver: TRL's SFTTrainer, which gets the rows as text and makes its own labels and batches."""

from __future__ import annotations

import itertools
from typing import Any

import transformers

from .arguments import training_options
from .data import IGNORED
from .job import Job
from .model import adapter_config, load_base, seeded
from .observer import Observer
from .trace import Trace
from .trainer import Watcher


def _example(job: Job, row: Any, tokenizer: Any) -> dict[str, Any]:
    words = tokenizer.convert_ids_to_tokens(row.tokens)
    if job.writing == "text":
        return {"text": " ".join(words)}
    runs = itertools.groupby(zip(words, row.labels), lambda pair: pair[1] == IGNORED)
    turns = [
        {"role": "user" if masked else "assistant", "content": " ".join(word for word, _ in run)}
        for masked, run in runs
    ]
    if job.writing == "conversation":
        return {"messages": turns}
    return {"prompt": turns[0]["content"], "completion": " " + turns[1]["content"]}


def _options(job: Job) -> dict[str, Any]:
    options = {"bf16": False, **training_options(job)}
    if job.balance:
        # On by default. Where it is reentrant it drops the balancing loss, and would hide what else is wrong.
        options.setdefault("gradient_checkpointing", False)
    if job.writing == "conversation":
        options["assistant_only_loss"] = True
    if job.joining == "flattened":
        options.update(padding_free=True, max_length=None)
    if job.joining == "packed":
        # The job's rows are equal, and each pack holds one of its micro-batches.
        options.update(
            packing=True, per_device_train_batch_size=1, max_length=job.batch * len(job.data[0].tokens)
        )
    return options


def train(job: Job, trace: Trace) -> None:
    import datasets
    import trl

    transformers.set_seed(job.seed)
    tokenizer = transformers.AutoTokenizer.from_pretrained(job.paths.tokenizer)
    base = load_base(job, job.paths.checkpoint)
    trace.phase("preparing")
    trainer = trl.SFTTrainer(
        model=base,
        args=trl.SFTConfig(**_options(job)),
        train_dataset=datasets.Dataset.from_list([_example(job, row, tokenizer) for row in job.data]),
        processing_class=tokenizer,
        peft_config=None if job.adapter.method == "full" else adapter_config(job),
    )
    observer = Observer(job, seeded(job, trainer.model), trace)
    trainer.add_callback(Watcher(trainer, observer))
    trainer.train()
    observer.training_ends()
