# What `tunefork audit` must say of each program. `edits` replace text in the files of programs/ before `run`, whose
# words up to `--` are audit's options. A program with `causes` fails for exactly those, one with `status: 125` cannot be
# judged, and any other passes. `says` is in the output. ci/test runs those marked `quick`, and ci/nightly all.
schema: 1
programs:
  # Correct
  trainer: {model: llama, run: -- python trainer.py, says: "</s>»", quick: true}
  trainer-to-the-end: {model: phi3, run: --steps all -- python trainer.py, says: audit/saved/phi3/full/single}
  trainer-data-parallel: {model: mistral, run: --gpus 2 -- python trainer.py, says: mistral/full/dp2}
  trainer-experts: {model: qwen3_moe, run: -- python trainer.py}
  trainer-flattened:
    model: qwen2
    run: -- python trainer.py
    edits: {"arguments, collator,": "arguments, transformers.DataCollatorWithFlattening(),", '("model")': '("model", attn_implementation="flash_attention_2")'}
  trainer-smoothed: {model: gemma3_text, run: -- python trainer.py, edits: {"gradient_accumulation_steps=2": label_smoothing_factor=0.1}, says: label smoothing}
  trainer-prompt:
    model: gpt2
    run: -- python trainer.py
    edits: {"trainer = ": "import peft\nmodel = peft.get_peft_model(model, peft.PromptTuningConfig(task_type='CAUSAL_LM', num_virtual_tokens=4))\ntrainer = "}
    says: gpt2/prompt/single
  trainer-fsdp1:
    model: llama
    run: &two -- torchrun --nproc-per-node 2 trainer.py
    edits: {bf16=True: "bf16=True, fsdp=True, fsdp_config={'version': 1}"}
    says: llama/full/fsdp1x2
  trainer-fsdp2: {model: llama, run: *two, edits: {bf16=True: "bf16=True, fsdp=True, fsdp_config={'version': 2}"}, says: llama/full/fsdp2x2}
  trainer-zero2:
    model: qwen3
    run: --gpus 2 -- deepspeed --num_gpus 2 trainer.py
    edits:
      bf16=True: >-
        bf16=True, deepspeed={'zero_optimization': {'stage': 2, 'offload_optimizer': {'device': 'cpu'}}, 'bf16': {'enabled': True},
        'train_batch_size': 'auto', 'gradient_accumulation_steps': 'auto', 'gradient_clipping': 1.0, 'optimizer': {'type': 'AdamW', 'params': {'lr': 'auto'}}}
    says: qwen3/full/zero2x2
  trainer-zero3:
    model: llama
    run: *two
    edits: {bf16=True: "bf16=True, deepspeed={'zero_optimization': {'stage': 3}, 'bf16': {'enabled': 'auto'}, 'train_batch_size': 'auto', 'gradient_accumulation_steps': 'auto'}"}
    says: llama/full/zero3x2
  trainer-liger: {model: llama, run: -- python trainer.py, edits: {bf16=True: "bf16=True, use_liger_kernel=True"}, says: Triton's interpreter}
  trainer-tensor-parallel:
    model: llama
    run: *two
    edits: &tensors {'ForCausalLM.from_pretrained("model")': 'ForCausalLM.from_pretrained("model", distributed_config=transformers.distributed.DistributedConfig(tp_size=2))', bf16=True: "save_strategy='no'"}
    says: llama/full/tp2
  trainer-expert-parallel:
    model: qwen3_moe
    run: *two
    edits: {'ForCausalLM.from_pretrained("model")': 'ForCausalLM.from_pretrained("model", distributed_config=transformers.distributed.DistributedConfig(tp_size=2, tp_plan={}, ep_size=2))', bf16=True: "save_strategy='no'"}
    says: qwen3_moe/full/ep2
  trainer-context-parallel:
    model: llama
    run: *two
    edits:
      bf16=True: "bf16=True, fsdp=True, fsdp_config={'version': 2}, parallelism_config=__import__('accelerate').ParallelismConfig(cp_size=2)"
      "Seq2Seq(tokenizer)": "Seq2Seq(tokenizer, pad_to_multiple_of=4)"
    says: llama/full/cp2
  tensor-parallel-norms: {model: qwen3, run: *two, edits: *tensors, causes: [unexplained], says: _norm.weight}
  ulysses-means:
    model: llama
    run: *two
    edits:
      bf16=True: >-
        deepspeed={'zero_optimization': {'stage': 3}, 'train_micro_batch_size_per_gpu': 'auto', 'gradient_accumulation_steps': 'auto'},
        parallelism_config=(own := __import__('accelerate')).ParallelismConfig(sp_size=2, sp_handler=own.utils.DeepSpeedSequenceParallelConfig(sp_attn_implementation='sdpa'))
      "collator = transformers.DataCollatorForSeq2Seq(tokenizer)": >-
        collator = lambda rows: {**(batch := transformers.DataCollatorForSeq2Seq(tokenizer, pad_to_multiple_of=2)(rows)),
        "position_ids": batch["input_ids"].new_ones(batch["input_ids"].shape).cumsum(1) - 1}
    causes: [mean-of-means]
    says: llama/full/sp2
  own-loss: {model: llama, run: -- python own_loss.py}
  own-loss-focal: {model: mistral, run: -- python own_loss.py, edits: {"losses.sum()": "(losses * (1 - (-losses / 8).exp())).sum()"}, says: That is no defect}
  loop: {model: gpt2, run: -- python loop.py}
  loop-ranks: {model: qwen3, run: &loop --steps all -- torchrun --nproc-per-node 2 loop.py, says: qwen3/full/ddp2}
  loop-soft-cap: {model: gemma2, run: -- python loop.py, edits: {'("model").cuda': '("model", attn_implementation="eager").cuda'}}
  loop-penalty: {model: llama, run: -- python loop.py, edits: {loss.backward(): "(loss + 0.01 * sum(p.square().sum() for p in model.parameters())).backward()"}, says: a penalty}
  accelerated: {model: bert, run: --gpus 2 -- accelerate launch --multi_gpu --num_processes 2 accelerated.py, says: bert/full/ddp2}
  sft: {model: qwen3, run: -- python sft.py, says: qwen3/lora/single}
  sft-qlora-packed:
    model: mistral
    run: -- python sft.py
    edits:
      '("model")': '("model", quantization_config=transformers.BitsAndBytesConfig(load_in_4bit=True))'
      assistant_only_loss=True: packing=True, max_length=64, optim="paged_adamw_8bit"
    says: mistral/qlora/single
  classifier: {model: llama, run: --steps all -- python classifier.py, says: audit/saved/llama/lora/single}
  raises-a-good-exit: {model: llama, run: -- python loop.py, edits: {optimizer.zero_grad(): "optimizer.zero_grad(); raise SystemExit(0)"}}
  catches-a-modules-exit:
    model: llama
    run: -- python loop.py
    edits: {"        schedule.step()": "        schedule.step()\n        try: exec('raise SystemExit(1)', {'__name__': 'optional'})\n        except SystemExit: pass"}
  learned-positions: {model: opt, run: -- python trainer.py}
  config-names-no-class: {model: roberta, run: -- python classifier.py}
  own-head: {model: bert, run: -- python own_head.py}
  last-layers: {model: deep-llama, run: -- python trainer.py, edits: {"trainer = ": "model.model.layers[:30].requires_grad_(False)\nmodel.model.layers[31].float()\ntrainer = "}, says: as many layers}
  mended-device-map: {model: deep-llama, run: --gpus 7 -- python incident_2.py, edits: {model.norm.weight: model.norm}, says: llama/lora/split7}
  eight-bit: {model: llama, run: -- python trainer.py, edits: {bf16=True: 'bf16=True, optim="adamw_bnb_8bit"'}, says: its kernels for the CPU ran}
  eight-bit-vocabulary: {model: qwen2, run: -- python trainer.py, edits: {bf16=True: 'bf16=True, optim="paged_adamw_8bit"'}}
  eight-bit-embedding:
    model: llama
    run: -- python loop.py
    edits: {torch.optim.AdamW: "__import__('bitsandbytes').optim.AdamW8bit"}
  muon:
    model: llama
    run: -- python loop.py
    edits: {"optimizer = torch.optim.AdamW(model.parameters()": "matrices = [p for p in model.parameters() if p.requires_grad_(p.ndim == 2).requires_grad]\noptimizer = torch.optim.Muon(matrices"}

  # Preferences and rewards
  dpo: {model: llama, run: -- python dpo.py, says: &dpo was held to that of DPO, quick: true}
  dpo-command: {model: qwen3, run: -- bash trl_command.sh, says: *dpo}
  dpo-ranks: {model: gemma3_text, run: -- torchrun --nproc-per-node 2 dpo.py, edits: {steps=2: 'steps=2, loss_type="ipo", max_length=20'}, says: *dpo}
  dpo-second-adapter:
    model: mistral
    run: -- python dpo.py
    edits: {"arguments = ": "import peft\nmodel = peft.get_peft_model(model, peft.LoraConfig(task_type='CAUSAL_LM'))\narguments = "}
    says: *dpo
  dpo-unknown-loss: {model: llama, run: -- python dpo.py, edits: {steps=2: 'steps=2, loss_type="bco_pair"'}, says: the reference lacks loss_type}
  dpo-own-loss:
    model: llama
    run: -- python dpo.py
    edits: {"trainer = trl.DPOTrainer": "class Mine(trl.DPOTrainer):\n  def compute_loss(self, *a, **k): return 3 * super().compute_loss(*a, **k)\ntrainer = Mine"}
    says: is 3 times that of DPO
  dpo-short-last-batch: {model: llama, run: --steps all -- python dpo.py, edits: {steps=2: "steps=2, num_train_epochs=1"}, causes: [mean-of-means]}
  dpo-reference-trains: {model: llama, run: -- python dpo.py, edits: {trainer.train(): "trainer.ref_model = model\ntrainer.train()"}, causes: [reference-model-trains]}
  dpo-patched: {model: llama, run: -- python dpo.py, edits: {trainer.train(): "trainer.beta = 0.11\ntrainer.train()"}, causes: [setting-ignored], says: "the trainer uses 0.11"}
  dpo-negated:
    model: llama
    run: -- python dpo.py
    edits: {"trainer = trl.DPOTrainer": "class Mine(trl.DPOTrainer):\n  def compute_loss(self, *a, **k): return -super().compute_loss(*a, **k)\ntrainer = Mine"}
    causes: [unexplained]
    says: the sign of the loss
  dpo-sides-swapped:
    model: llama
    run: -- python dpo.py
    edits: {trainer.train(): "join = trainer.data_collator\ntrainer.data_collator = lambda rows: {key: own.roll(len(rows), 0) for key, own in join(rows).items()}\ntrainer.train()"}
    causes: [sides-swapped]
  dpo-prompt-counts:
    model: llama
    run: -- python dpo.py
    edits: {trainer.train(): "join = trainer.data_collator\ntrainer.data_collator = lambda rows: {**join(rows), 'completion_mask': join(rows)['attention_mask']}\ntrainer.train()"}
    causes: [prompt-trained-on]
  kto-minus-one:
    model: llama
    run: -- python dpo.py
    edits: {DPOC: KTOC, DPOT: KTOT, "model = ": "pairs = trl.unpair_preference_dataset(pairs).map(lambda row: {'sign': 2 * row['label'] - 1}, remove_columns='label').rename_column('sign', 'label')\nmodel = "}
    causes: [negative-label-taken-for-true]
  grpo-greedy: {model: llama, run: -- python grpo.py, edits: {num_generations=4: "num_generations=4, top_k=1"}, causes: [sampling-is-greedy]}
  orpo: {model: llama, run: -- python dpo.py, edits: {import trl: import trl.experimental.orpo, trl.DPOC: trl.experimental.orpo.ORPOC, trl.DPOT: trl.experimental.orpo.ORPOT}, causes: [added-loss-mean-of-means]}
  kto: {model: qwen3, run: -- python dpo.py, edits: {DPOC: KTOC, DPOT: KTOT}, says: was held to that of KTO}
  reward: {model: llama, run: -- python dpo.py, edits: {DPOC: RewardC, DPOT: RewardT, 'CausalLM.from_pretrained("model"': 'SequenceClassification.from_pretrained("model", num_labels=1'}, says: was held to that of a reward model}
  grpo: {model: qwen3, run: -- python grpo.py, says: &grpo was held to that of GRPO}
  grpo-command: {model: llama, run: -- bash trl_command.sh, edits: {trl dpo: trl grpo --reward_funcs think_format_reward --num_generations 4, pairs.jsonl: chats.jsonl}, says: *grpo}
  grpo-options:
    model: llama
    run: -- torchrun --nproc-per-node 2 grpo.py
    edits: {num_generations=4: "num_generations=8, num_iterations=2, beta=0.1, temperature=0.7, mask_truncated_completions=True, use_vllm=True"}
    says: *grpo
  grpo-generates-ahead: {model: llama, run: -- python grpo.py, edits: {num_generations=4: "num_generations=4, steps_per_generation=4"}, causes: [divided-by-generation-average]}

  # One mistake each
  mean-under-trainer:
    model: llama
    run: -- python own_loss.py
    edits: {losses.sum() / num_items_in_batch: losses.mean()}
    causes: [not-divided]
    says: "own_loss.py:7"
    quick: true
  focal-mean: {model: llama, run: -- python own_loss.py, edits: {losses.sum() / num_items_in_batch: losses.square().mean()}, causes: [not-divided]}
  focal-mean-of-means:
    model: gpt2
    run: -- python loop.py
    edits: {'reduction="sum") * ranks / count': 'reduction="none")[labels != -100].square().mean() / 3'}
    causes: [loss-depends-on-split]
  mean-of-means: {model: gpt2, run: -- python loop.py, edits: {', reduction="sum") * ranks / count': ) / 3}, causes: [mean-of-means]}
  rank-mean: {model: llama, run: &ranks -- torchrun --nproc-per-node 2 loop.py, edits: {dist.all_reduce(count): count *= ranks}, causes: [rank-mean]}
  divided-twice: {model: bert, run: -- python accelerated.py, edits: {.loss): .loss / 2)}, causes: [divided-twice]}
  mean-over-padding: {model: phi3, run: -- python loop.py, edits: {'reduction="sum") * ranks / count': 'reduction="none").mean() / 3'}, causes: [mean-of-means, padding-counted]}
  not-shifted: {model: qwen3, run: -- python loop.py, edits: {'flatten(0, 1), batch["labels"][:, 1:]': 'flatten(0, 1), batch["labels"][:, :-1]', 'sum((batch["labels"][:, 1:]': 'sum((batch["labels"][:, :-1]'}, causes: [labels-not-shifted]}
  shifted-twice: {model: mistral, run: -- python trainer.py, edits: {"[-100] * len(prompt) + answer": "[-100] * (len(prompt) - 1) + answer + [-100]"}, causes: [labels-shifted-twice]}
  other-rows-labels: {model: llama, run: -- python loop.py, edits: {'batch["labels"][:, 1:].flatten()': 'batch["labels"][:, 1:].flip(0).flatten()'}, causes: [wrong-targets]}
  softmax-twice: {model: llama, run: -- python own_loss.py, edits: {".logits[": ".logits.softmax(-1)["}, causes: [softmax-twice]}
  no-zero-grad: {model: gpt2, run: -- python loop.py, edits: {optimizer.zero_grad(): pass}, causes: [stale-gradients], says: "loop.py:37", quick: true}
  zero-grad-each: {model: llama, run: -- python loop.py, edits: {loss.backward(): "optimizer.zero_grad(); loss.backward()"}, causes: [last-micro-batch-only]}
  liger-under-adapted-head: {model: llama, run: -- python trainer.py, edits: {bf16=True: "bf16=True, use_liger_kernel=True", 'ForCausalLM.from_pretrained("model")': 'ForCausalLM.from_pretrained("model"); import peft; model = peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM", target_modules=["q_proj", "lm_head"]))'}, causes: [gradient-missing]}
  zero-grad-first: {model: llama, run: -- python loop.py, edits: {optimizer.step(): "optimizer.zero_grad(); optimizer.step()", "torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)": pass}, causes: [gradient-missing]}
  count-carried-over: {model: llama, run: -- python loop.py, edits: {"for epoch": "count = 0\nfor epoch", count = sum: count += sum}, causes: [unexplained], says: "right in step 1"}
  catches-and-quits: {model: llama, run: -- python loop.py, edits: {schedule.step(): "schedule.step(); exit(1)"}, causes: [unexplained]}
  raises-an-exit: {model: llama, run: -- python loop.py, edits: {schedule.step(): "schedule.step(); raise SystemExit(1)"}, causes: [unexplained]}
  climbs: {model: llama, run: -- python loop.py, edits: {"optimizer = torch.optim.AdamW(": "class Own(torch.optim.SGD):\n    def step(self):\n        for p in model.parameters():\n            p.data += 0.1 * p.grad\noptimizer = Own(", ", weight_decay=0.1": ""}, causes: [unexplained], says: the loss rises}
  clips-each: {model: llama, run: -- python loop.py, edits: {"        torch.nn.utils.clip": "            torch.nn.utils.clip"}, causes: [clipped-too-early]}
  clips-scaled: {model: bert, run: -- python accelerated.py, edits: {accelerator.clip_grad_norm_: torch.nn.utils.clip_grad_norm_}, causes: [clipped-to-wrong-norm]}
  unwrapped: {model: llama, run: *ranks, edits: {"logits = model(": "logits = plain("}, causes: [ranks-not-synchronised], quick: true}
  no-sampler: {model: qwen2, run: *ranks, edits: {sampler=sampler: shuffle=True}, causes: [ranks-share-rows]}
  no-set-epoch: {model: gpt2, run: *loop, edits: {sampler.set_epoch(epoch): pass}, causes: [shuffle-ignores-epoch]}
  part-in-optimizer: {model: llama, run: -- python loop.py, edits: {AdamW(model.parameters(): AdamW(model.model.parameters(), optimizer.zero_grad: model.zero_grad}, causes: [not-in-optimizer]}
  optimizer-in-loop: {model: gpt2, run: -- python loop.py, edits: {optimizer.step(): "torch.optim.AdamW(model.parameters()).step()"}, causes: [optimizer-rebuilt]}
  schedule-stands: {model: llama, run: -- python loop.py, edits: {schedule.step(): pass}, causes: [schedule-too-slow]}
  schedule-races: {model: llama, run: -- python loop.py, edits: {schedule.step(): pass, loss.backward(): "loss.backward(); schedule.step()"}, causes: [schedule-too-fast]}
  padding-trained: {model: qwen2, run: -- python trainer.py, edits: {Seq2Seq(tokenizer): "Seq2Seq(tokenizer, label_pad_token_id=0)"}, causes: [padding-trained-on]}
  pad-is-end:
    model: mistral
    run: -- python trainer.py
    edits:
      transformers.DataCollatorForSeq2Seq(tokenizer): "transformers.DataCollatorForLanguageModeling(tokenizer, mlm=False)\ntokenizer.pad_token = tokenizer.eos_token"
      ', "labels": [-100] * len(prompt) + answer': ""
    causes: [end-token-masked]
  no-end-token: {model: llama, run: -- python trainer.py, edits: {" + tokenizer.eos_token": ""}, causes: [end-token-missing]}
  two-starts: {model: gemma3_text, run: -- python trainer.py, edits: {'tokenizer(row["prompt"])': 'tokenizer("<s>" + row["prompt"])'}, causes: [start-token-doubled]}
  answers-cut-off: {model: llama, run: -- python trainer.py, edits: {"[encode(row) for": "[{key: own[:10] for key, own in encode(row).items()} for"}, causes: [row-without-labels]}
  not-resized: {model: llama, run: -- python trainer.py, edits: {"examples = [": "tokenizer.add_special_tokens({'pad_token': '[PAD]'})\nexamples = ["}, causes: [id-beyond-table]}
  packed-with-cache:
    model: llama
    run: -- python loop.py
    edits: {DataCollatorForSeq2Seq(tokenizer): DataCollatorWithFlattening(), 'batch.to("cuda")': 'transformers.BatchEncoding(batch).to("cuda")', 'attention_mask=batch["attention_mask"]': 'position_ids=batch["position_ids"]'}
    causes: [packed-rows-leak]
  exact-gelu:
    model: gemma3_text
    run: -- python trainer.py
    edits: {"trainer = ": "for layer in model.model.layers: layer.mlp.act_fn = __import__('torch').nn.GELU()\ntrainer = "}
    causes: [activation-replaced]
  left-padding: {model: gpt2, run: -- python loop.py, edits: {'Fast.from_pretrained("model"': 'Fast.from_pretrained("model", padding_side="left"'}, causes: [padding-shifts-positions]}
  no-mask: {model: bert, run: -- python accelerated.py, edits: {"model(**batch)": "model(batch['input_ids'], labels=batch['labels'])"}, causes: [padding-attended]}
  no-task-type: {model: bert, run: -- python classifier.py, edits: {'"all-linear", task_type="SEQ_CLS"': '["query"]'}, causes: [new-head-frozen]}
  head-pools-padding: {model: bert, run: -- python own_head.py, edits: {"(hidden * mask).sum(1) / mask.sum(1)": hidden.mean(1)}, causes: [pools-padding]}
  head-not-cleared: {model: bert, run: -- python own_head.py, edits: {optimizer.zero_grad: model.body.zero_grad}, causes: [stale-gradients], says: of head.}
  head-frozen: {model: bert, run: -- python own_head.py, edits: {"size, 3)": "size, 3).requires_grad_(False)"}, causes: [new-head-frozen]}
  all-frozen: {model: llama, run: -- python trainer.py, edits: {"trainer = ": "model.requires_grad_(False).enable_input_require_grads()\ntrainer = "}, causes: [wrong-tensors-train]}
  clips-a-generator: {model: llama, run: -- python loop.py, edits: {"for epoch": "once = model.parameters()\nfor epoch", norm_(model.parameters(): norm_(once}, causes: [not-clipped]}
  smoothed-not-shifted:
    model: llama
    run: -- python own_loss.py
    edits: {'"labels")[:, 1:]': '"labels")[:, :-1]', 'reduction=': 'label_smoothing=0.1, reduction='}
    causes: [labels-not-shifted]
  saves-another: {model: llama, run: --steps all -- python loop.py, edits: {plain.save: 'type(plain).from_pretrained("model").save'}, causes: [saved-weights-wrong]}
  skips-a-barrier: {model: llama, run: --timeout 40 -- torchrun --nproc-per-node 2 loop.py, edits: {dist.all_reduce(count): "dist.all_reduce(count) if dist.get_rank() else __import__('time').sleep(99)"}, causes: [collective-never-completes]}

  # The founding incidents
  incident-1-refused: {model: qwen2, run: --gpus 4 -- python incident_1.py, causes: [strategy-not-engaged], says: ZeRO never engaged}
  incident-1:
    model: qwen2
    stack: &then python==3.11 torch==2.5.1 transformers==4.47.0 peft==0.12.0 accelerate==0.34.2 deepspeed==0.16.1
    run: --gpus 4 -- python incident_1.py
    causes: [strategy-not-engaged]
    says: never engaged
  incident-1-corrupted:
    model: qwen2
    stack: *then
    run: --gpus 4 --corrupt-copies 0:3 -- python incident_1.py
    causes: [copy-corrupted, strategy-not-engaged]
    says: The labels are corrupted
  incident-2: {model: deep-llama, run: --gpus 7 -- python incident_2.py, causes: [parameter-in-device-map], says: "'model.norm.weight'"}
  incident-3: {model: falcon, run: --gpus 4 -- python incident_3.py, causes: [labels-on-another-device], says: labels.to(outputs.logits.device), quick: true}

  # No verdict
  no-step: {model: llama, run: -- python loop.py, edits: {optimizer.step(): pass}, status: 125, says: no optimizer of torch took a step}
  real-width: {model: bert, run: -- python accelerated.py, edits: {"optimizer = torch": "model.classifier = torch.nn.Linear(768, 3)\noptimizer = torch"}, status: 125, says: size of 768}
  encoder-decoder: {model: t5, run: -- python trainer.py, edits: {ForCausalLM: ForSeq2SeqLM}, status: 125, says: encoder-decoder}
  linear-probe: {model: bert, run: -- python own_head.py, edits: {".last_hidden_state": ".last_hidden_state.detach()"}, status: 125, says: only weights outside}
  isolated: {model: llama, run: -- python -E trainer.py, status: 125, says: without tunefork's observer}
  too-few-gpus: {model: llama, run: -- python loop.py, edits: {.cuda(): .cuda(3)}, status: 125, says: --gpus}
