# What rehearse knows of settings by name alone. Names are in lower case with underscores. A launcher's flags and
# accelerate's config start with "launcher.", and DeepSpeed's config with "deepspeed.".

# The name that the twin reads, then old names and those of other tools.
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
  completion_only_loss: assistant_only_loss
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

# Values, as regular expressions, at which a setting that is not tested changes nothing. For any other setting
# these are false, zero, null and nothing.
harmless:
  stage: sft|pt
  train_sampling_strategy: random
  loss_type: nll|
  shuffle: "true"
  disable_shuffling: "false"
  gradient_accumulation_kwargs.sync_with_dataloader: "true"
  bnb_4bit_quant_type: nf4
  quant_type: nf4
  lora_bias: none
  init_lora_weights: "true"
  do_train: "true"
  sequence_parallel_degree: "1|"
  context_parallel_size: "1|"
  tensor_parallel_size: "1|"
  launcher.dynamo_backend: "no"
  deepspeed.gradient_predivide_factor: 1(\.0*)?

# Settings that the twin has not read, by regular expressions. The first that fits applies.
unread:
  - standing: irrelevant
    reason: it concerns data that was not checked, evaluation or logging
    names: >-
      max_length text_field max_train_samples validation_share validation_split_percentage plot_loss loss_watchdog.*
      prediction_loss_only .*eval_batch_size batch_eval_metrics eval_sample_packing (dataset|preprocessing)_batch_size
      deepspeed\.zero_(allow_untested|force_ds_cpu)_optimizer
  - standing: blocking
    reason: it changes the loss, and the twin does not do that
    names: >-
      stage rl neftune_noise_alpha loss_type .*_loss(_weight|_coef|_coefficient)? .*aux_loss.* output_router_logits
      use_dft.* pref_.* class_weights? z_loss.*
  - standing: blocking
    reason: it changes the optimizer or its schedule, and the twin does not do that
    names: >-
      optim_args optim_target_modules lr_scheduler_kwargs.* loraplus.* .*galore.* .*apollo.* .*badam.* use_adam_mini
      use_muon .*_lr(_.*)? lr_.* adafactor relora.* use_dora peft_use_dora lisa_.* freeze_.* unfrozen_parameters
      deepspeed\.(optimizer|scheduler)\.params\..* deepspeed\.(prescale_gradients|gradient_predivide_factor)
  - standing: blocking
    reason: it changes which rows make a batch, and the twin does not do that
    names: >-
      packing sample_packing neat_packing padding_free batch_flattening group_by_length train_sampling_strategy
      auto_find_batch_size curriculum_sampling disable_shuffling shuffle ignore_data_skip
      (sequence|context|tensor)_parallel.* (launcher\.)?parallelism_config.* gradient_accumulation_kwargs.*
  - standing: not-tested
    reason: it chooses kernels, which the twin does not run
    names: >-
      tf32 flash_attention flash_attn_.* attn_implementation (xformers|sdp|flex|s2)_attention .*liger.* use_unsloth.*
      torch_compile.* launcher\.dynamo.* lora_(mlp|qkv|o)_kernel cut_cross_entropy plugins.* half_precision_backend
      fp16_(opt_level|backend) jit_mode_eval use_ipex ddp_backend
  - standing: not-tested
    reason: the reference cannot draw the stack's dropout masks
    names: .*dropout.* .*pdrop
  - standing: not-tested
    reason: the twin's 4-bit weights, if it has any, are plain NF4
    names: bnb_.* double_quant.* quant_type use_nested_quant use_bnb_nested_quant load_in_8bit use_8bit_quantization quantization_method
  - standing: not-tested
    reason: the twin keeps the default
    names: >-
      fsdp_.* ddp_(find_unused_parameters|bucket_cap_mb|broadcast_buffers|static_graph) lora_bias init_lora_weights
      lora_fan_in_fan_out (bf16|fp16)_full_eval use_cache save_only_model save_safetensors load_best_model_at_end
      special_tokens.* tokens new_special_tokens add_special_tokens rope_.* upcast_.* launcher\.(downcast_bf16|zero3_init_flag)
      deepspeed\.(zero_optimization|fp16|bf16|activation_checkpointing|aio|data_types|communication_data_type).*
  - standing: blocking
    reason: its name suggests a loss, an optimizer, a schedule or batching, and tunefork does not know it
    names: .*(loss|logit|optim|sched|sampler|collator|batch).*
  - standing: irrelevant
    reason: it concerns launching, logging, files, evaluation or where the rows come from
    names: >-
      launcher\..* deepspeed\.(steps_per_print|wall_clock_breakdown|dump_state|memory_breakdown|tensorboard|wandb|csv_monitor|flops_profiler|comms_logger|checkpoint).*
      .*(_dir|_path|_file|_files|_folder|_name|_names|_revision|_seed|_workers|_proc|_timeout) .*(cache|wandb|mlflow|comet|swanlab|trackio|tensorboard).*
      (log|logging|hub|push|save|eval|evals|evaluation|test|val|validation|predict|generation|overwrite|report|profile|profiler|early_stopping|include)(_.*)?
      (data|dataset|datasets|dataloader|tokenizer|chat_template|preprocess|preprocessing|lazy|template|prompt_template).*
      do_.* (max|num)_(eval|test|predict|new)_.* .*_max_(len|length) .*_tokenizer
      seed splits? token use_auth_token trust_remote_code model_type low_cpu_mem_usage device_map local_rank debug strict tracker trackers
      with_tracking project plot_loss disable_tqdm skip_memory_metrics remove_unused_columns metric_for_best_model greater_is_better
      full_determinism use_cpu no_cuda non_blocking use_seedable_sampler torch_empty_cache_steps append_concat_token
      pad_to_multiple_of checkpointing_steps saves_per_epoch eos_token pad_token launcher_.* config
  - standing: blocking
    reason: tunefork does not know it; if it leaves the arithmetic alone, say so with --ignore
    names: (?s).*
