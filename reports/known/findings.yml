# The rows of docs/findings.md, for the reports to quote. `tried_as` is the case, if not the finding's own, that is free
# of the defect with the workaround. `plugin` is a file of tests/workarounds that applies it.
schema: 1
findings:
  - case: classification/accumulation/llama-2-7b/full/single
    causes: [not-divided]
    upstream: huggingface/transformers#47688
    workaround: "model.accepts_loss_kwargs = False"
    plugin: no_loss_kwargs
  - case: classification/ranks/llama-2-7b/full/ddp2
    causes: [times-ranks]
    upstream: huggingface/transformers#47688
    workaround: "model.accepts_loss_kwargs = False"
    plugin: no_loss_kwargs
  - case: loss/first-label/gpt2/full/single
    causes: [first-label-counted]
    workaround: "Mask the first label"
    tried_as: explore/plain/gpt2/full/single
  - case: prompt_tuning/first-label/llama-2-7b/prompt/single
    causes: [first-label-not-counted]
    workaround: "Mask the first label"
    tried_as: explore/plain/llama-2-7b/prompt/single
  - case: prompt_tuning/left-padding/llama-2-7b/prompt/single
    causes: [padding-shifts-positions]
    upstream: huggingface/peft#1093
    workaround: "Pad on the right"
    tried_as: explore/plain/llama-2-7b/prompt/single
  - case: prompt_tuning/classification-padded/llama-2-7b/prompt/single
    causes: [pools-padding]
    upstream: huggingface/peft#764
    workaround: "Batches of one row"
    tried_as: explore/batch=1+head=single-label/llama-2-7b/prompt/single
  - case: last_batch/stream-drop-last/llama-2-7b/full/ddp2
    causes: [drop-last-ignored]
    workaround: "Cut the data set to whole batches"
    tried_as: explore/drop-last+iterable+no-ragged/llama-2-7b/full/ddp2
  - case: evaluation/loss-ragged-rows/llama-2-7b/full/single
    causes: [evaluation-mean-of-means]
    upstream: huggingface/transformers#39241
    workaround: "Compute the evaluation loss in compute_metrics"
    tried_as: evaluation/predict/llama-2-7b/full/ddp2
  - case: precision/bf16-autocast/llama-2-7b/full/dp2
    causes: [setting-ignored]
    workaround: "Launch with torchrun"
    tried_as: precision/bf16-autocast/llama-2-7b/full/ddp2
  - case: checkpoint/resume-random-collator/llama-2-7b/full/single
    causes: [resume-loses-random-state]
    upstream: huggingface/transformers#46628
    workaround: "Give the collator its own generator"
    plugin: own_generator
  - case: sharding/resume/llama-2-7b/full/fsdp1x2
    causes: [resume-loses-optimizer-state]
    workaround: "Use FULL_STATE_DICT"
    tried_as: explore/follow-up=resume+optimizer=adamw/llama-2-7b/full/fsdp1x2
  - case: sharding/resume/llama-2-7b/lora/fsdp1x2
    causes: [resume-loses-weights, resume-loses-optimizer-state]
    workaround: "Use FSDP2"
    tried_as: sharding/resume/llama-2-7b/lora/fsdp2x2
  - case: sharding/gradients-only/llama-2-7b/full/fsdp1x2
    causes: [sharding-mode-ignored]
    workaround: "Also set FSDP_SHARDING_STRATEGY"
    tried_as: explore/by-launcher+shard=gradients-only/llama-2-7b/full/fsdp1x2
  - case: loss/label-smoothing-one-batch/llama-2-7b/prompt/single
    causes: [smoothing-ignores-prompt]
    workaround: "No label smoothing"
    tried_as: explore/plain/llama-2-7b/prompt/single
  - case: prompt_tuning/checkpointing/llama-2-7b/prefix/single
    causes: [checkpointing-drops-prefix]
    upstream: huggingface/peft#2191
    workaround: "No gradient checkpointing"
    tried_as: explore/plain/llama-2-7b/prefix/single
  - case: incidents/5a-last-batch-of-stream/granite-20b/full/ddp2
    causes: [dispatch-joins-unequal-batches]
    upstream: huggingface/transformers#26548
    workaround: "dispatch_batches=False"
    tried_as: explore/iterable+no-dispatch+rows=1/granite-20b/full/ddp2
  - case: placement/head/falcon-7b/lora/split4
    causes: [labels-on-another-device]
    upstream: huggingface/transformers#24410
    workaround: "Move the labels to the head's device"
    plugin: labels_to_the_head
  - case: placement/parameter-key/llama-2-7b/full/split4
    causes: [tensors-on-two-devices]
    alike: huggingface/accelerate#3127
    workaround: "In device_map, name the module and not its parameter"
    tried_as: placement/in-order/llama-2-7b/full/split2
  - case: sharding/wrap-by-size/llama-2-7b/full/fsdp2x2
    causes: [wraps-a-container]
    workaround: "Wrap by layer"
    tried_as: explore/plain/llama-2-7b/full/fsdp2x2
  - case: sharding/reload/llama-2-7b/prompt/fsdp1x2
    causes: [prompt-saved-on-one-rank]
    upstream: huggingface/transformers#29980
    workaround: "Use DDP, or ZeRO 1 or 2"
    tried_as: explore/follow-up=reload/llama-2-7b/prompt/zero2x2
  - case: explore/label-smoothing=0.1/llama-2-7b/full/fsdp2x2
    causes: [labels-not-shifted]
    workaround: "No label smoothing, or FSDP1"
    tried_as: explore/label-smoothing=0.1/llama-2-7b/full/fsdp1x2
  - case: explore/label-smoothing=0.1/llama-2-7b/prefix/single
    causes: [labels-not-shifted]
    workaround: "No label smoothing"
    tried_as: explore/plain/llama-2-7b/prefix/single
  - case: explore/compile=aot-eager+label-smoothing=0.1/llama-2-7b/full/single
    causes: [labels-not-shifted]
    workaround: "No label smoothing"
    tried_as: explore/compile=aot-eager/llama-2-7b/full/single
  - case: explore/label-smoothing=0.1/llama-2-7b/full/dp2
    causes: [times-ranks]
    workaround: "Launch with torchrun"
    tried_as: explore/label-smoothing=0.1/llama-2-7b/full/ddp2
  - case: explore/optimizer=adamw-fused+overflow+precision=fp16-autocast/llama-2-7b/full/split2
    causes: [overflow-not-skipped]
    workaround: "optim=\"adamw_torch\""
    tried_as: explore/optimizer=adamw+overflow+precision=fp16-autocast/llama-2-7b/full/split2
  - case: explore/optimizer=adamw-fused+overflow+precision=fp16-autocast+warm-up=2/llama-2-7b/full/single
    causes: [overflow-advances-schedule]
    upstream: huggingface/accelerate#4242
    workaround: "optim=\"adamw_torch\""
    tried_as: explore/optimizer=adamw+overflow+precision=fp16-autocast+warm-up=2/llama-2-7b/full/single
  - case: explore/driver=trl+saved-tables=head/llama-2-7b/lora/fsdp2x2
    causes: [head-not-synchronised]
    workaround: "Train with Trainer"
    tried_as: explore/saved-tables=head/llama-2-7b/lora/fsdp2x2
  - case: explore/checkpointing=reentrant+load-balancing=0.5/mixtral-8x7b/full/single
    causes: [balance-dropped]
    workaround: "use_reentrant=False"
    tried_as: explore/checkpointing=non-reentrant+load-balancing=0.5/mixtral-8x7b/full/single
  - case: explore/load-on-first-rank+saved-tables=embedding/qwen3-4b/lora/fsdp2x2
    causes: [head-tied-again]
  - case: explore/ensure-tying+saved-tables=embedding/falcon-7b/lora/single
    causes: [tie-broken]
    workaround: "Name the head too, and untie"
    tried_as: explore/no-tied+saved-tables=both/falcon-7b/lora/single
  - case: explore/adapted-tables=embedding+follow-up=merge/qwen3-4b/lora/single
    causes: [merge-wrong]
    upstream: huggingface/peft#2018
    workaround: "Untie the embedding and the head before you merge"
    tried_as: explore/adapted-tables=embedding+follow-up=merge+no-tied/qwen3-4b/lora/single
  - case: explore/first-layer-rate=0.25/llama-2-7b/full/zero0x2
    causes: [optimizer-replaced]
    upstream: huggingface/transformers#38753
    workaround: "Override create_optimizer"
    plugin: given_optimizer
  - case: explore/precision=fp16-autocast/llama-2-7b/full/zero0x2
    causes: [loss-scale-never-applied]
    upstream: deepspeedai/DeepSpeed#8393
    workaround: "Use ZeRO 1"
    tried_as: explore/precision=fp16-autocast/llama-2-7b/full/zero1x2
  - case: explore/optimizer=adamw+precision=bf16-autocast/llama-2-7b/full/zero0x2
    causes: [optimizer-a-step-ahead]
    workaround: "Use ZeRO 1"
    tried_as: explore/optimizer=adamw+precision=bf16-autocast/llama-2-7b/full/zero1x2
  - case: explore/no-original-parameters+watch=final-weights+weight-decay=0.3/llama-2-7b/full/fsdp1x2
    causes: [norms-decayed]
    workaround: "use_orig_params=True"
    tried_as: explore/watch=final-weights+weight-decay=0.3/llama-2-7b/full/fsdp1x2
  - case: explore/accumulation=2+fp32-accumulation+no-average-tokens+no-ragged+precision=bf16-autocast/llama-2-7b/lora/zero1x2
    causes: [divided-twice]
    workaround: "Use ZeRO 2"
    tried_as: explore/accumulation=2+fp32-accumulation+no-average-tokens+no-ragged+precision=bf16-autocast/llama-2-7b/lora/zero2x2
  - case: explore/dispatch+follow-up=resume+no-ragged/llama-2-7b/full/ddp2
    causes: [resume-changes-rows]
    workaround: "dispatch_batches=False"
    tried_as: explore/follow-up=resume+no-dispatch+no-ragged/llama-2-7b/full/ddp2
  - case: explore/dispatch+evaluation-step=1+split-batches/llama-2-7b/full/ddp2
    causes: [evaluation-drops-ranks]
    workaround: "dispatch_batches=False"
    tried_as: explore/evaluation-step=1+no-dispatch+split-batches/llama-2-7b/full/ddp2
  - case: explore/epochs=2+group-by-length+lora-dropout=0.02/llama-2-7b/lora/ddp2
    causes: [rows-repeated]
    alike: huggingface/transformers#9574
    workaround: "Do not group by length"
    tried_as: explore/epochs=2+lora-dropout=0.02/llama-2-7b/lora/ddp2
  - case: explore/follow-up=resume+lora-dropout=0.02/llama-2-7b/lora/split2
    causes: [resume-loses-random-state]
  - case: explore/driver=trl/llama-2-7b/full/split2
    causes: [tensors-on-two-devices]
    workaround: "Train with Trainer"
    tried_as: explore/plain/llama-2-7b/full/split2
  - case: explore/checkpointing=reentrant/llama-2-7b/lora/ddp2
    causes: [ddp-counts-gradient-twice]
    upstream: huggingface/trl#4782
    workaround: "use_reentrant=False"
    tried_as: explore/checkpointing=non-reentrant/llama-2-7b/lora/ddp2
  - case: explore/plain/llama-2-7b/dora/fsdp1x2
    causes: [dora-reads-sharded-weight]
    upstream: hiyouga/LlamaFactory#3550
    workaround: "Use FSDP2"
    tried_as: explore/plain/llama-2-7b/dora/fsdp2x2
  - case: explore/follow-up=resume/llama-2-7b/full/fsdp2x2
    causes: [empty-state-does-not-load]
    alike: pytorch/pytorch#133415
    workaround: "A sharded checkpoint"
    tried_as: explore/follow-up=resume+sharded-checkpoint/llama-2-7b/full/fsdp2x2
  - case: explore/driver=accelerate+follow-up=resume/llama-2-7b/qlora/single
    causes: [four-bit-state-does-not-load]
    upstream: bitsandbytes-foundation/bitsandbytes#1958
    workaround: "load_state(..., strict=False)"
    plugin: lenient_loading
  - case: objectives/dpo-short-last-batch/llama-2-7b/full/single
    causes: [mean-of-means]
    workaround: "dataloader_drop_last=True"
    tried_as: explore/accumulation=2+driver=trl+drop-last+objective=dpo+rows=3/llama-2-7b/full/single
  - case: objectives/orpo-accumulation/llama-2-7b/full/single
    causes: [added-loss-mean-of-means]
    alike: huggingface/trl#6648
    workaround: "Do not accumulate"
    tried_as: objectives/orpo-loss/llama-2-7b/full/single
  - case: objectives/orpo-last-batch/llama-2-7b/full/ddp2
    causes: [rank-mean]
    workaround: "One GPU"
    tried_as: explore/driver=trl+objective=orpo+rows=1/llama-2-7b/full/single
  - case: objectives/grpo-generate-ahead-ragged/llama-2-7b/full/single
    causes: [divided-by-generation-average]
    alike: huggingface/trl#5619
    workaround: "Leave steps_per_generation unset"
    tried_as: objectives/grpo-accumulation/llama-2-7b/full/single
  - case: objectives/dpo-alpha-divergence/llama-2-7b/full/single
    causes: [divergence-alpha-flipped]
    workaround: "Set f_alpha_divergence_coef to 1 minus the alpha that you want"
    plugin: other_alpha
  - case: objectives/dpo-synchronised-resumed/llama-2-7b/full/single
    causes: [resume-loses-reference-model]
  - case: objectives/dpo-synchronised-reference/llama-2-7b/full/fsdp1x2
    causes: [reference-model-not-updated]
    workaround: "Use FSDP2"
    tried_as: explore/driver=trl+objective=dpo+sync-steps=1/llama-2-7b/full/fsdp2x2
  - case: objectives/dpo-precomputed-reference/llama-2-7b/lora/ddp2
    causes: [precomputed-on-one-rank]
    alike: huggingface/trl#6291
    workaround: "Load the data set from files"
    plugin: data_set_from_files
  - case: optimizer/adamw-8bit-resumed/llama-2-7b/full/fsdp1x2
    causes: [eight-bit-state-not-gathered]
    upstream: bitsandbytes-foundation/bitsandbytes#89
    workaround: "save_only_model=True"
    tried_as: explore/optimizer=adamw-8bit+save-step=1/llama-2-7b/full/fsdp1x2
    plugin: only_the_model_saved
  - case: optimizer/adamw-8bit-resumed/llama-2-7b/full/fsdp2x2
    causes: [optimizer-refuses-shards]
    alike: bitsandbytes-foundation/bitsandbytes#1633
    workaround: "optim=\"adamw_torch\""
    tried_as: explore/follow-up=resume+optimizer=adamw/llama-2-7b/full/fsdp2x2
  - case: pairs/schedule=polynomial/llama-2-7b/full/zero2x2
    causes: [schedule-misfits-deepspeed]
    workaround: "Another schedule"
    tried_as: explore/schedule=cosine/llama-2-7b/full/zero2x2
  - case: parallelism/steps/qwen3/full/tp2
    causes: [norm-gradients-summed-again]
    workaround: "Do not accumulate"
    tried_as: parallelism/plain/qwen3/full/tp2
  - case: parallelism/steps/llama/lora/tp2+fsdp2x2
    causes: [split-adapter-not-synchronised, ranks-drift-apart]
    alike: huggingface/transformers#48873
    workaround: "Either kind of parallelism alone"
    tried_as: parallelism/steps/llama/lora/tp2
  - case: parallelism/accumulation/apertus/full/tp2
    causes: [norm-gradients-summed-again, gradient-parts-not-summed]
    workaround: "Use FSDP"
    tried_as: architectures/causal-sharding/apertus/full/fsdp2x2
  - case: parallelism/accumulation/youtu/full/tp2
    causes: [wrong-initial-weights]
    workaround: "Use FSDP"
    tried_as: architectures/causal-sharding/youtu/full/fsdp2x2
  - case: parallelism/accumulation/gemma3n_text/full/tp2
    causes: [splitting-changes-gradients]
    workaround: "Use FSDP"
    tried_as: architectures/causal-sharding/gemma3n_text/full/fsdp2x2
  - case: parallelism/accumulation/llama4_text/full/tp2
    causes: [tensor-plan-misfits-model]
    workaround: "Use FSDP"
    tried_as: architectures/causal-sharding/llama4_text/full/fsdp2x2
  - case: parallelism/resume/llama/full/tp2
    causes: [sharded-model-cannot-checkpoint]
    workaround: "save_only_model=True"
    tried_as: explore/save-step=1/llama-2-7b/full/tp2
    plugin: only_the_model_saved
  - case: parallelism/steps/llama/full/sp2
    causes: [mean-of-means]
    workaround: "Do not accumulate"
    tried_as: parallelism/clipped-steps/llama/full/sp2
  - case: parallelism/clipped-steps/llama/full/sp2+zero2x2
    causes: [rank-mean]
    workaround: "Put all GPUs in one sequence-parallel group"
    tried_as: parallelism/clipped-steps/llama/full/sp2
  - case: pairs/overflow+precision=fp16-autocast/llama-2-7b/full/tp2
    causes: [sharded-meets-whole]
    workaround: "Use bf16"
    tried_as: explore/precision=bf16-autocast/llama-2-7b/full/tp2
  - case: kernels/flash-packed-rows/llama-3.1-8b/full/single
    causes: [packed-rows-leak]
    alike: huggingface/transformers#33268
    workaround: "Flatten the batch into one row"
    tried_as: kernels/flash-flattened/llama-3.1-8b/full/single
  - case: kernels/flash-flattened/granite-20b/full/single
    causes: [packed-rows-leak]
    workaround: "Do not pack"
    tried_as: kernels/flash-padded/granite-20b/full/single
  - case: explore/adapted-tables=head+liger=all/llama-2-7b/lora/single
    causes: [gradient-missing, kernel-changes-gradients]
    alike: huggingface/trl#4612
    workaround: "modules_to_save for the head"
    tried_as: kernels/liger-saved-head/llama-2-7b/lora/single
  - case: kernels/liger-rms-norm/glm4v/full/single
    causes: [kernel-changes-gradients]
    workaround: "rms_norm=False"
    tried_as: kernels/liger-swiglu/glm4v/full/single
  - case: kernels/liger-fused-linear-cross-entropy/qwen3_vl/full/single
    causes: [mean-of-means]
    workaround: "Do not accumulate"
    tried_as: kernels/liger/qwen3_vl/full/single
  - case: kernels/liger-cross-entropy/mistral-7b/full/single
    causes: [kernel-not-used]
    alike: linkedin/Liger-Kernel#920
    workaround: "fused_linear_cross_entropy=True"
    tried_as: kernels/liger-fused-linear-cross-entropy/mistral-7b/full/single
  - case: kernels/liger-rope/qwen2_vl/full/single
    causes: [kernel-not-used]
    alike: linkedin/Liger-Kernel#1175
  - case: kernels/liger-fused-linear-cross-entropy/gemma3/full/single
    causes: [kernel-patch-misfits-model]
    workaround: "fused_linear_cross_entropy=False"
    tried_as: kernels/liger-rms-norm/gemma3/full/single
  - case: kernels/liger-steps/llama-2-7b/lora/fsdp2x2
    causes: [sharded-meets-whole]
    alike: huggingface/trl#6065
    workaround: "Use ZeRO 3"
    tried_as: kernels/liger-steps/llama-2-7b/lora/zero3x2
  - case: explore/liger=all/llama-2-7b/full/split2
    causes: [count-on-another-device]
    alike: huggingface/transformers#37886
  - case: explore/driver=trl+liger=all+objective=reward/llama-2-7b/full/single
    causes: [kernel-patch-misfits-model]
    workaround: "No Liger"
    tried_as: explore/driver=trl+objective=reward/llama-2-7b/full/single
  - case: architectures/causal-resume/qwen3_moe/full/single
    causes: [resume-loses-weights]
    upstream: huggingface/transformers#48805
    workaround: "Also load the model from the checkpoint"
    plugin: weights_from_the_checkpoint
  - case: architectures/causal-packing/qwen3_5_text/full/single
    causes: [packed-rows-leak]
    upstream: huggingface/transformers#46851
    workaround: "Do not pack"
    tried_as: architectures/causal-right-padding/qwen3_5_text/full/single
  - case: architectures/causal-reentrant-checkpointing/gemma4_text/full/single
    causes: [checkpointing-changes-gradients]
    upstream: unslothai/unsloth-zoo#813
    workaround: "use_reentrant=False"
    tried_as: architectures/causal-non-reentrant-checkpointing/gemma4_text/full/single
  - case: architectures/causal-sft/recurrent_gemma/full/single
    causes: [logits-not-transformed]
    workaround: "Train with Trainer"
    tried_as: architectures/causal-loss/recurrent_gemma/full/single
  - case: architectures/causal-sft/llama4_text/full/single
    causes: [fused-head-misses-body]
    workaround: "Train with Trainer"
    tried_as: architectures/causal-loss/llama4_text/full/single
  - case: architectures/image-weight-decay/qwen2_5_vl/full/single
    causes: [norms-decayed]
    workaround: "Override get_decay_parameter_names"
    plugin: own_decay
  - case: architectures/image-accumulation/qwen3_vl/full/single
    causes: [mean-of-means]
    alike: huggingface/transformers#37766
    workaround: "Compute the loss in compute_loss_func"
    plugin: own_loss
  - case: architectures/seq2seq-accumulation/t5/full/single
    causes: [not-divided]
    upstream: huggingface/transformers#47688
    workaround: "model.accepts_loss_kwargs = False"
    plugin: no_loss_kwargs
  - case: architectures/causal-every-layer/mamba/lora/single
    causes: [gradient-missing, adapter-bypassed, merge-wrong]
    alike: huggingface/peft#2274
    workaround: "Leave such layers, as Mamba's dt_proj, out of target_modules"
    tried_as: architectures/causal-adapter/mamba/lora/single
  - case: architectures/causal-every-layer/inkling_text/lora/single
    causes: [adapter-after-embedding, merge-wrong]
    workaround: "Leave the embedding out of target_modules"
    tried_as: architectures/causal-adapter/inkling_text/lora/single
  - case: architectures/causal-every-layer/deepseek_v3/lora/single
    causes: [adapter-does-not-load]
    alike: huggingface/peft#3711
    workaround: "Adapt only the attention"
    tried_as: architectures/causal-adapter/deepseek_v3/lora/single
  - case: architectures/causal-sharding/bert/full/fsdp2x2
    causes: [sharded-twice]
    alike: huggingface/accelerate#4171
    workaround: "Use DDP"
    tried_as: architectures/causal-ranks/bert/full/ddp2
  - case: architectures/classifier-accumulation/gemma2/full/single
    causes: [not-divided]
    upstream: huggingface/transformers#47688
    workaround: "model.accepts_loss_kwargs = False"
    plugin: no_loss_kwargs
  - case: architectures/balance-accumulation/qwen3_moe/full/single
    causes: [balance-not-divided]
    upstream: huggingface/transformers#48690
    workaround: "Divide router_aux_loss_coef by gradient_accumulation_steps"
    plugin: smaller_balance
  - case: architectures/balance/qwen3_moe/full/ddp3
    causes: [balance-times-ranks]
    upstream: huggingface/transformers#48690
    workaround: "Divide router_aux_loss_coef by the number of GPUs"
    plugin: smaller_balance
  - case: architectures/balance/llama4_text/full/single
    causes: [balance-dropped]
    alike: huggingface/transformers#46642
  - case: architectures/causal-loss/bart/full/single
    causes: [labels-not-shifted]
    upstream: huggingface/transformers#27517
    workaround: "Compute the loss in compute_loss_func"
    plugin: own_loss
  - case: architectures/causal-accumulation/gemma4/full/single
    causes: [mean-of-means]
    workaround: "Compute the loss in compute_loss_func"
    plugin: own_loss
  - case: architectures/classifier-right-padding/convbert/full/single
    causes: [batch-changes-rows]
    upstream: huggingface/transformers#7070
    workaround: "Batches of one row"
    tried_as: architectures/classifier-loss/convbert/full/single
  - case: architectures/causal-right-padding/kolibri1_1/full/single
    causes: [batch-changes-rows, kernels-disagree]
    workaround: "Pad on the left"
    tried_as: architectures/causal-left-padding/kolibri1_1/full/single
  - case: architectures/causal-left-padding/rwkv/full/single
    causes: [batch-changes-rows]
    upstream: huggingface/transformers#27210
    workaround: "Pad on the right"
    tried_as: architectures/causal-right-padding/rwkv/full/single
  - case: architectures/causal-left-padding/recurrent_gemma/full/single
    causes: [batch-changes-rows, kernels-disagree]
    workaround: "Pad on the right"
    tried_as: architectures/causal-right-padding/recurrent_gemma/full/single
  - case: architectures/classifier-split/albert/full/split2
    causes: [labels-on-another-device]
    upstream: huggingface/transformers#22561
    workaround: "Move the labels to the head's device"
    plugin: labels_to_the_head
  - case: architectures/causal-split/xlnet/full/split2
    causes: [tensors-on-two-devices]
    alike: huggingface/transformers#22561
    workaround: "Keep the model on one GPU"
    tried_as: architectures/causal-loss/xlnet/full/single
  - case: architectures/causal-loss/git/full/single
    causes: [labels-misfit-logits]
    workaround: "Compute the loss in compute_loss_func"
    plugin: own_loss
  - case: architectures/classifier-loss/qwen3_5/full/single
    causes: [labels-column-dropped]
    workaround: "remove_unused_columns=False"
    plugin: all_columns_kept
  - case: architectures/classifier-adapter/reformer/lora/single
    causes: [gradient-missing]
    workaround: "model.enable_input_require_grads()"
    plugin: input_gradients
  - case: architectures/causal-adapter/reformer/lora/single
    causes: [checkpointing-cuts-gradients]
    workaround: "model.enable_input_require_grads()"
    plugin: input_gradients
