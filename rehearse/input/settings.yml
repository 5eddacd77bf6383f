# What rehearse knows of settings by name alone. Names are in lower case with underscores. A launcher's flags and
# accelerate's config start with "launcher.", and DeepSpeed's config with "deepspeed.".

# The name that rehearse reads, then old names and those of other tools.
synonyms:
  model: model_name_or_path base_model model_name model_path model_id pretrained_model_name_or_path
  tokenizer: tokenizer_name tokenizer_name_or_path tokenizer_path tokenizer_config
  data: data_path train_file training_data_path train_data train_data_path data_file train_path datasets.0.path
  max_length: model_max_length max_seq_length max_seq_len cutoff_len sequence_len max_len block_size
  max_train_samples: max_samples
  text_field: dataset_text_field text_column_name text_column
  streaming: dataset_streaming
  per_device_train_batch_size: per_gpu_train_batch_size micro_batch_size
  num_train_epochs: num_epochs epochs
  dataloader_drop_last: drop_last
  pad_to_max_length: pad_to_sequence_len
  train_on_inputs: train_on_prompt train_on_source
  gradient_checkpointing: activation_checkpointing
  gradient_checkpointing_kwargs: activation_checkpointing_kwargs
  label_smoothing_factor: label_smoothing
  eval_strategy: evaluation_strategy
  validation_share: val_size val_set_size
  resume_from_checkpoint: auto_resume_from_checkpoints
  optim: optimizer
  learning_rate: lr
  lr_scheduler_type: lr_scheduler
  warmup_steps: num_warmup_steps
  max_grad_norm: clip_grad_norm gradient_clipping
  dtype: torch_dtype
  attn_implementation: attn_impl
  flash_attention: use_flash_attn flash_attn use_flash_attention_2 use_flash_attention
  mixed_precision: launcher.mixed_precision
  resize_vocab: resize_token_embeddings
  adapter: finetuning_type peft_method peft_type
  use_peft: use_lora use_peft_lora lora lora_enable
  lora_r: lora_rank r
  lora_target_modules: lora_target target_modules lora_modules
  lora_modules_to_save: modules_to_save additional_target
  use_rslora: peft_use_rslora
  task_type: lora_task_type
  load_in_4bit: q_lora use_4bit_quantization use_4bit use_qlora
  quantization_bit: bits
  num_labels: num_classes
  deepspeed: >-
    deepspeed_config deepspeed_config_file ds_config launcher.deepspeed_config_file launcher.deepspeed_config
  deepspeed.zero_optimization.stage: launcher.zero_stage
  deepspeed.zero_optimization.offload_optimizer.device: launcher.offload_optimizer_device
  deepspeed.zero_optimization.offload_param.device: launcher.offload_param_device
  deepspeed.zero_optimization.stage3_gather_16bit_weights_on_model_save: >-
    launcher.zero3_save_16bit_model deepspeed.zero_optimization.stage3_gather_fp16_weights_on_model_save
  deepspeed.gradient_clipping: launcher.gradient_clipping
  deepspeed.bf16.enabled: deepspeed.bfloat16.enabled
  launcher.nproc_per_node: launcher.num_gpus launcher.num_accelerators
  launcher.nnodes: launcher.num_nodes
  fsdp_transformer_layer_cls_to_wrap: fsdp_transformer_cls_names_to_wrap
  fsdp_offload_params: fsdp_cpu_offload

# A job has told how it trains if it gives one of these. Without any, its settings are in its code. Scripts with
# their settings written in often take a model, paths, a length or a seed as flags, and a launcher's flags say
# nothing of the program. Only Trainer's own parser has do_train.
training: >-
  per_device_train_batch_size gradient_accumulation_steps num_train_epochs max_steps dataloader_drop_last split_batches
  learning_rate optim lr_scheduler_type warmup_(steps|ratio) weight_decay adam_(beta1|beta2|epsilon) max_grad_norm
  label_smoothing_factor bf16 fp16 pure_bf16 gradient_checkpointing fsdp do_train
  adapter use_peft lora_(r|alpha|target_modules|target_linear) num_virtual_tokens prompt_tuning_init
  deepspeed\.(train_micro_batch_size_per_gpu|optimizer\.params\.lr)

# What a job does not give. defaults.py asks the stack for Trainer's, TRL's and DeepSpeed's; these serve until the
# stack is there, so that bad input is refused before anything is installed.
defaults:
  Trainer:
    per_device_train_batch_size: 8
    gradient_accumulation_steps: 1
    num_train_epochs: 3
    dataloader_drop_last: false
    optim: adamw_torch
    learning_rate: 5e-05
    lr_scheduler_type: linear
    warmup_steps: 0
    weight_decay: 0
    adam_beta1: 0.9
    adam_beta2: 0.999
    adam_epsilon: 1e-08
    max_grad_norm: 1
    label_smoothing_factor: 0
    bf16: false
    gradient_checkpointing: false
    save_strategy: steps
    save_steps: 500
  axolotl:
    per_device_train_batch_size: 1
    num_train_epochs: 1
    optim: adamw_torch_fused
    lr_scheduler_type: cosine
    max_length: 512
  LLaMA-Factory:
    adapter: lora
    lora_target_modules: all
    max_length: 2048
    gradient_checkpointing: true

# Settings that no case has a say on, by regular expressions. The first kind that has the name, and the value if it
# has `values`, applies. At the values in `off`, the setting changes nothing. What no kind has
# is unknown, and blocks a pass. Zero is a value like any other, unless the kind says that it means none.
untested:
  - standing: irrelevant
    reason: it concerns evaluation, logging or speed
    names: >-
      plot_loss loss_watchdog.* prediction_loss_only .*eval_batch_size batch_eval_metrics eval_(sample_)?packing use_seedable_sampler
      data_seed dataset_(num_proc|processes) (dataset|preprocessing)_batch_size deepspeed\.zero_(allow_untested|force_ds_cpu)_optimizer

  # The value that a setting has when it is not given.
  - {standing: irrelevant, reason: &neutral it changes nothing at this value, names: .*, values: '|null|~'}
  - standing: irrelevant
    reason: *neutral
    names: do_train shuffle init_lora_weights dataloader_in_order gradient_accumulation_kwargs\.sync_with_dataloader
    values: true|1
  - {standing: irrelevant, reason: *neutral, names: stage, values: sft|pt}
  - {standing: irrelevant, reason: *neutral, names: train_sampling_strategy prompt_tuning_init, values: random}
  - {standing: irrelevant, reason: *neutral, names: loss_type, values: nll}
  - standing: irrelevant
    reason: *neutral
    names: >-
      .*_parallel_(degree|size) launcher\.parallelism_config.*_size deepspeed\..*(hpz_partition|autotp)_size
    values: "1"
  - standing: blocking
    reason: the scaled-down job cannot switch it off
    names: shuffle init_lora_weights dataloader_in_order gradient_accumulation_kwargs\.sync_with_dataloader

  - standing: blocking
    reason: &suspect its name suggests a loss, an optimizer, a schedule or batching, and tunefork does not know it
    off: &false 'false|none'
    names: data(set)?_.*(loss|sampler|collator|batch).*
  - standing: not-tested
    reason: &rows it chooses or prepares the rows in the program's own code, which did not run
    names: >-
      data max_length text_field max_train_samples validation_share validation_split_percentage
      (data|dataset|datasets|tokenizer|chat_template|template|prompt_template|special_tokens)([._].*)?
      .*_max_(len|length) max_(source|target|prompt)_length .*_tokenizer train_on_inputs mask_history response_template
      lazy_preprocess append_concat_token pad_to_multiple_of (eos|pad)_token truncation(_.*)? do_lower_case
      shuffle_dataset splits? train_split.* padding
  - standing: blocking
    reason: >-
      TRL applies it, and the scaled-down job runs Trainer on rows that tunefork has masked;
      `tunefork run --case 'trl/**'` checks TRL's masking, and --ignore accepts the gap
    names: (completion|assistant)_only_loss
    values: true|t|yes|y|on|1
  - {standing: not-tested, reason: *rows, names: (completion|assistant)_only_loss}

  - standing: not-tested
    reason: it chooses kernels, which the scaled-down job does not run
    off: &none '|false|f|no|n|off|none|null|~|0|0\.0*|\[\]|\{\}'
    names: >-
      tf32 flash_attention flash_attn_.* attn_implementation (xformers|sdp|flex|s2)_attention .*liger.* use_unsloth.*
      torch_compile.* launcher\.dynamo.* lora_(mlp|qkv|o)_kernel cut_cross_entropy half_precision_backend
      fp16_(opt_level|backend) jit_mode_eval use_ipex ddp_backend deepspeed\.compile\..*
  - standing: not-tested
    reason: it chooses kernels, which the scaled-down job does not run
    names: plugins loss_type
    values: (\S*(liger|cut_?cross_?entropy)\S* ?)+|chunked_nll
  - standing: not-tested
    reason: the scaled-down job has only LoRA's dropout, and that of the model's config
    off: *none
    names: .*dropout.* .*pdrop
  - standing: not-tested
    reason: the scaled-down job is quantised only in plain NF4, under LoRA, unsharded
    off: *none
    names: >-
      bnb_.* double_quant.* quant_type use_nested_quant use_bnb_nested_quant load_in_[48]bit use_8bit_quantization
      quantization_(method|bit) deepspeed\.zero_optimization\.zero_quantized_.*

  - standing: blocking
    reason: it changes the loss, and the scaled-down job does not do that
    off: *none
    names: >-
      stage rl neftune_noise_alpha loss_type .*_loss(_weight|_coef|_coefficient)? .*aux_loss.* output_router_logits
      use_dft.* pref_.* class_weights? z_loss.*
  - standing: blocking
    reason: it changes the optimizer or its schedule, and the scaled-down job does not do that
    off: *none
    names: >-
      optim_args optim_target_modules lr_scheduler_kwargs.* loraplus.* .*galore.* .*apollo.* .*badam.* use_adam_mini
      use_muon lr_.* adafactor relora.* lisa_.* deepspeed\.(optimizer|scheduler)\..*
  - standing: blocking
    reason: it changes the optimizer or its schedule, and the scaled-down job does not do that
    off: *false
    names: .*_lr(_.*)?
  - standing: blocking
    reason: it changes which rows make a batch, and the scaled-down job does not do that
    off: *none
    names: >-
      packing packing_strategy sample_packing neat_packing padding_free batch_flattening group_by_length train_sampling_strategy
      auto_find_batch_size curriculum_sampling disable_shuffling ignore_data_skip
      (sequence|context|tensor)_parallel.* (launcher\.)?parallelism_config.* gradient_accumulation_kwargs.*
  - standing: blocking
    reason: it changes the model, its precision or what is trained, and the scaled-down job does not do that
    off: *none
    names: >-
      lora_bias lora_fan_in_fan_out use_dora peft_use_dora freeze_.* unfrozen_parameters prompt_tuning_init resize_vocab
      tokens new_special_tokens add_(special_)?tokens rope_.* upcast_.* launcher\.(downcast_bf16|fp8_.*) plugins
      (adapter|peft|lora)_(\w+_)?(path|dir|file) config_(name|overrides) load_best_model_at_end
      fsdp_activation_checkpointing ddp_static_graph
  - standing: blocking
    reason: the scaled-down job cannot place the model in this way; it runs auto and balanced
    off: none
    names: device_map(\..*)?

  - standing: not-tested
    reason: it bears only on speed, memory, evaluation or the files that are saved, and was left at its default
    names: >-
      fsdp_((backward|forward)_prefetch(_policy)?|limit_all_gathers) ddp_(find_unused_parameters|bucket_cap_mb|broadcast_buffers)
      (bf16|fp16)_full_eval use_cache save_only_model save_safetensors early_stopping.* activation_offloading
  - standing: not-tested
    reason: DeepSpeed got it as written, and a few steps of a tiny model never come to use it
    names: >-
      deepspeed\.fp16\.(loss_scale_window|hysteresis|consecutive_hysteresis|min_loss_scale) deepspeed\.activation_checkpointing\..*
      deepspeed\.zero_optimization\.(sub_group_size|stage3_max_(live_parameters|reuse_distance)|offload_\w+\.(buffer_\w+|max_in_cpu|fast_init))
  - standing: not-tested
    reason: the scaled-down job runs transformers' own model code, and the model's config names no other
    names: trust_remote_code
  - standing: not-tested
    reason: the model's config was taken from its folder or its main branch
    names: (model_)?revision

  - standing: blocking
    reason: *suspect
    off: *false
    names: .*(loss|logit|optim|sched|sampler|collator|batch).*
  - standing: blocking
    reason: it may name more settings, which tunefork has not read
    off: *none
    names: config (\w+_)?(config|cfg|recipe|args|hparams)_(path|file|dir)
  - standing: irrelevant
    reason: it concerns launching, logging, files or evaluation
    names: >-
      launcher\..* deepspeed\.(steps_per_print|wall_clock_breakdown|dump_state|memory_breakdown|tensorboard|wandb|csv_monitor|comet|flops_profiler|comms_logger|checkpoint).*
      .*(_dir|_path|_file|_files|_folder|_seed|_workers|_proc|_timeout) .*(cache|wandb|mlflow|comet|swanlab|trackio|tensorboard).*
      (run|project|experiment|exp|job|task|label|(\w+_)?column)_names? dataloader_.* preprocess.*
      (log|logging|hub|push|save|eval|evals|evaluation|test|val|validation|predict|generation|overwrite|report|profile|profiler)(_.*)? test_datasets\..*
      include_(inputs_for_metrics|for_metrics|tokens_per_second|num_input_tokens_seen|effective_tokens_per_second)
      do_(eval|predict|sample) (max|num)_(eval|test|predict|new)_.*
      seed token use_auth_token model_type low_cpu_mem_usage local_rank debug strict tracker trackers
      with_tracking project disable_tqdm skip_memory_metrics remove_unused_columns metric_for_best_model greater_is_better
      full_determinism use_cpu no_cuda non_blocking torch_empty_cache_steps
      checkpointing_steps saves_per_epoch launcher_.*

  - standing: not-tested
    reason: &unknown tunefork does not know it, but it is off
    names: (?s).*
    values: '|false|no|off|none|null|~|\[\]|\{\}'
  - {standing: not-tested, reason: *unknown, names: (use|enable|do|with|is)_.*, values: "0"}
