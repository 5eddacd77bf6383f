#!/usr/bin/env bash
mkdir data && cp pairs.jsonl data/train.jsonl
trl dpo --model_name_or_path model --dataset_name data --output_dir out --per_device_train_batch_size 4 --use_peft
