"""A Job's FSDP or DeepSpeed settings, as TrainingArguments takes them."""

from __future__ import annotations

import json
import os
from typing import Any

from . import versions
from .job import Job

SHARDS = {"full": "full_shard", "gradients_only": "shard_grad_op", "hybrid": "hybrid_shard"}
WRAPS = {"by_layer": "TRANSFORMER_BASED_WRAP", "by_size": "SIZE_BASED_WRAP", "whole_model": "NO_WRAP"}


def options(job: Job) -> dict[str, Any]:
    if job.layout.strategy.startswith("fsdp"):
        return _fsdp_options(job, int(job.layout.strategy[-1]))
    if job.layout.strategy.startswith("zero"):
        written = getattr(job.sharding, "deepspeed_config", "")  # stored job files lack it
        stage = int(job.layout.strategy[-1])
        return {"deepspeed": json.loads(written) if written else _deepspeed_config(job, stage)}
    return {}


def _fsdp_options(job: Job, version: int) -> dict[str, Any]:
    sharding = job.sharding
    shard = SHARDS[sharding.shard]
    config = {
        "version": version,
        "reshard_after_forward": shard if version == 1 else sharding.shard != "gradients_only",
        "auto_wrap_policy": WRAPS[sharding.wrap],
        "min_num_params": 1000 if sharding.wrap == "by_size" else 0,
        "cpu_offload": sharding.offload,
        "cpu_ram_efficient_loading": sharding.load_on_first_rank,
        # As words, which older releases put straight into the environment.
        "use_orig_params": str(sharding.original_parameters).lower(),
        "sync_module_states": str(job.devices != "cpu").lower(),  # FSDP1 refuses to on a CPU
    }
    # Older releases take these only as `accelerate launch` passes them.
    os.environ["FSDP_VERSION"] = str(version)
    if job.sequel != "none" or job.save_step:
        kind = "SHARDED_STATE_DICT" if sharding.sharded_checkpoint else "FULL_STATE_DICT"
        config["state_dict_type"] = os.environ["FSDP_STATE_DICT_TYPE"] = kind
    if version == 2:
        os.environ["FSDP_RESHARD_AFTER_FORWARD"] = str(config["reshard_after_forward"]).lower()
    if job.workaround == "strategy_variable" or (sharding.by_launcher and version == 1):
        os.environ["FSDP_SHARDING_STRATEGY"] = shard.upper()
    if sharding.load_on_first_rank or sharding.offload:
        os.environ["ACCELERATE_USE_FSDP"] = "true"
    if sharding.offload:
        # By these two alone, accelerate adds gloo to NCCL, which refuses the offloaded tensors.
        os.environ["FSDP_OFFLOAD_PARAMS"] = "true"
    chosen = {
        "fsdp": versions.fsdp_option(version, shard, sharding.wrap != "whole_model", sharding.offload),
        "fsdp_config": config,
    }
    if version == 2 and sharding.shard == "hybrid":
        from accelerate import ParallelismConfig

        chosen["parallelism_config"] = ParallelismConfig(dp_replicate_size=job.ranks // 2, dp_shard_size=2)
    return chosen


def _deepspeed_config(job: Job, stage: int) -> dict[str, Any]:
    sharding, optimizer = job.sharding, job.optimizer

    def value(explicit: Any) -> Any:
        return "auto" if sharding.auto_values else explicit

    zero = {"stage": stage, "reduce_bucket_size": sharding.bucket, "allgather_bucket_size": sharding.bucket}
    if stage == 3:
        zero.update(
            stage3_prefetch_bucket_size=sharding.bucket,
            stage3_param_persistence_threshold=0,  # or a tiny model would never be sharded
            stage3_gather_16bit_weights_on_model_save=sharding.gather_to_save,
        )
    config = {
        "zero_optimization": zero,
        "train_micro_batch_size_per_gpu": value(job.batch),
        "gradient_accumulation_steps": value(job.accumulation),
        "train_batch_size": value(job.batch * job.accumulation * job.ranks),
        "gradient_clipping": value(optimizer.clip),
        "bf16": {"enabled": value(job.precision == "bf16_autocast" or job.autocast_too)},
    }
    if sharding.fp32_accumulation:
        config["data_types"] = {"grad_accum_dtype": "fp32"}
    if job.precision == "fp16_autocast":
        config["fp16"] = {"enabled": True, "initial_scale_power": 8}
    if sharding.offload:
        zero["offload_optimizer"] = {"device": "cpu"}
        config["zero_force_ds_cpu_optimizer"] = False  # which would have to be compiled
    if sharding.own_optimizer:
        settings = dict.fromkeys(("lr", "betas", "eps", "weight_decay"), "auto")
        config["optimizer"] = {"type": "AdamW", "params": {**settings, "torch_adam": True}}
    if sharding.own_schedule:
        settings = dict.fromkeys(("warmup_min_lr", "warmup_max_lr", "warmup_num_steps"), "auto")
        settings["warmup_type"] = "log" if sharding.log_warmup else "linear"
        decays = optimizer.schedule == "linear"
        if decays:
            settings["total_num_steps"] = "auto"
        config["scheduler"] = {"type": "WarmupDecayLR" if decays else "WarmupLR", "params": settings}
    return config
