"""Loads the job's model as its users would."""

from __future__ import annotations

from typing import Any

import torch
import transformers
from safetensors.torch import load_file

from . import hub_kernels, plugin, versions
from .job import Job
from .tensors import Tensors

PROBLEM_TYPES = {
    "single_label": "single_label_classification",
    "multi_label": "multi_label_classification",
    "regression": "regression",
}


def auto_class(job: Job) -> Any:
    causal = job.head == "causal"
    return transformers.AutoModelForCausalLM if causal else transformers.AutoModelForSequenceClassification


def load_base(job: Job, folder: str) -> Any:
    options = versions.dtype_argument(torch.bfloat16 if job.precision == "bf16" else torch.float32)
    if job.attention != "by_default":
        options["attn_implementation"] = "flash_attention_2" if job.attention == "flash" else job.attention
    options.update(hub_kernels.loading_options(job))
    if job.mapping != "none":
        options["device_map"] = dict(job.device_map) or {"automatic": "auto"}.get(job.mapping, job.mapping)
    if job.adapter.method == "qlora":
        options["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4"
        )
    if job.head != "causal":
        options.update(num_labels=job.classes, problem_type=PROBLEM_TYPES[job.head])
    model = auto_class(job).from_pretrained(folder, **options)

    if job.shape.architecture == "other":
        for module in model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0.0  # some have a rate that no config sets
    if job.added_tokens and folder == job.paths.checkpoint:
        model.resize_token_embeddings(job.shape.vocabulary + job.added_tokens)
        if job.initialised_again:
            model.post_init()
    if job.workaround == "no_loss_kwargs":
        model.accepts_loss_kwargs = False
    if job.workaround == "no_cache":
        model.config.use_cache = False
    if job.workaround == "input_gradients":
        model.enable_input_require_grads()
    return plugin.patched(model)


def with_adapter(job: Job, base: Any) -> Any:
    """The model to train, with seeded values in whatever the checkpoint did not hold."""
    model = base
    if job.adapter.method != "full":
        import peft

        if job.adapter.prepare_for_kbit:
            base = peft.prepare_model_for_kbit_training(base)
        model = peft.get_peft_model(base, adapter_config(job))
    return seeded(job, model)


def seeded(job: Job, model: Any) -> Any:
    Tensors(job, model).assign(load_file(job.paths.seeded))
    return model


def adapter_config(job: Job) -> Any:
    import peft

    adapter = job.adapter
    options: dict[str, Any] = {"task_type": "CAUSAL_LM" if job.head == "causal" else "SEQ_CLS"}
    if adapter.method in ("lora", "qlora"):
        if adapter.rank_stabilised:
            options["use_rslora"] = True
        return peft.LoraConfig(
            r=adapter.rank,
            lora_alpha=adapter.alpha,
            target_modules="all-linear" if adapter.all_linear else adapter.targets,
            modules_to_save=adapter.also_train or None,
            **options,
        )
    options["num_virtual_tokens"] = adapter.virtual_tokens
    if adapter.method == "prefix":
        return peft.PrefixTuningConfig(**options)
    if adapter.start == "from_text":
        options.update(
            prompt_tuning_init="TEXT",
            prompt_tuning_init_text=" ".join(f"t{token}" for token in job.prompt_text),
            tokenizer_name_or_path=job.paths.tokenizer,
        )
    return peft.PromptTuningConfig(**options)
