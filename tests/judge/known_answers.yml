# For each release, a case's outcome and then its causes. The outcomes were measured with a separate
# implementation of the reference; the causes are tunefork's.
- name: cpu_4_45_2
  pins: python==3.11 torch==2.5.1 transformers==4.45.2 accelerate==1.2.1 peft==0.15.2
  devices: cpu
  cases:
    accumulation/equal-rows/llama-2-7b/full/single: pass
    accumulation/ragged-rows/llama-2-7b/full/single: fail mean-of-means
    loss/first-label/llama-2-7b/full/single: pass
    loss/label-smoothing/llama-2-7b/full/single: pass
    prompt_tuning/first-label/llama-2-7b/prompt/single: pass
    classification/accumulation/llama-2-7b/full/single: pass
    classification/pad-inside-row/llama-2-7b/full/single: fail pools-before-first-pad
    classification/ranks/llama-2-7b/full/ddp2: pass
    last_batch/short-window/llama-2-7b/full/single: fail epoch-floor
    last_batch/two-epochs/llama-2-7b/full/single: fail epoch-floor window-crosses-epoch
    data_parallel/equal-rows/llama-2-7b/full/ddp2: pass
    data_parallel/ragged-rows/llama-2-7b/full/ddp2: fail rank-mean
    checkpoint/resume-second-epoch/llama-2-7b/full/single: pass
    checkpoint/resume-short-window/llama-2-7b/full/single: pass
- name: cpu_4_46_2
  pins: python==3.11 torch==2.5.1 transformers==4.46.2 accelerate==1.2.1 peft==0.15.2
  devices: cpu
  cases:
    accumulation/equal-rows/llama-2-7b/full/single: pass
    accumulation/ragged-rows/llama-2-7b/full/single: pass
    loss/first-label/llama-2-7b/full/single: fail first-label-counted
    loss/label-smoothing/llama-2-7b/full/single: fail not-divided
    prompt_tuning/first-label/llama-2-7b/prompt/single: pass
    classification/accumulation/llama-2-7b/full/single: fail not-divided
    classification/pad-inside-row/llama-2-7b/full/single: fail pools-before-first-pad
    classification/ranks/llama-2-7b/full/ddp2: fail ranks-not-synchronised
    last_batch/short-window/llama-2-7b/full/single: fail epoch-floor
    last_batch/two-epochs/llama-2-7b/full/single: fail epoch-floor window-crosses-epoch count-from-another-window
    data_parallel/equal-rows/llama-2-7b/full/ddp2: fail ranks-not-synchronised
    data_parallel/ragged-rows/llama-2-7b/full/ddp2: fail rank-mean ranks-not-synchronised
    checkpoint/resume-second-epoch/llama-2-7b/full/single: pass
    checkpoint/resume-short-window/llama-2-7b/full/single: pass
- name: cpu_4_47_0
  pins: python==3.11 torch==2.5.1 transformers==4.47.0 accelerate==1.2.1 peft==0.15.2
  devices: cpu
  cases:
    accumulation/equal-rows/llama-2-7b/full/single: fail not-divided
    accumulation/ragged-rows/llama-2-7b/full/single: fail not-divided
    loss/first-label/llama-2-7b/full/single: pass
    loss/label-smoothing/llama-2-7b/full/single: fail not-divided
    prompt_tuning/first-label/llama-2-7b/prompt/single: pass
    classification/accumulation/llama-2-7b/full/single: fail not-divided
    classification/pad-inside-row/llama-2-7b/full/single: fail pools-before-first-pad
    classification/ranks/llama-2-7b/full/ddp2: pass
    last_batch/short-window/llama-2-7b/full/single: fail epoch-floor not-divided
    last_batch/two-epochs/llama-2-7b/full/single: fail epoch-floor not-divided
    data_parallel/equal-rows/llama-2-7b/full/ddp2: fail not-divided
    data_parallel/ragged-rows/llama-2-7b/full/ddp2: fail rank-mean
    checkpoint/resume-second-epoch/llama-2-7b/full/single: pass
    checkpoint/resume-short-window/llama-2-7b/full/single: pass
- name: cpu_4_49_0
  pins: python==3.11 torch==2.5.1 transformers==4.49.0 accelerate==1.2.1 peft==0.15.2
  devices: cpu
  cases:
    accumulation/equal-rows/llama-2-7b/full/single: pass
    accumulation/ragged-rows/llama-2-7b/full/single: pass
    loss/first-label/llama-2-7b/full/single: fail first-label-counted
    loss/label-smoothing/llama-2-7b/full/single: fail not-divided
    prompt_tuning/first-label/llama-2-7b/prompt/single: pass
    classification/accumulation/llama-2-7b/full/single: pass
    classification/pad-inside-row/llama-2-7b/full/single: pass
    classification/ranks/llama-2-7b/full/ddp2: pass
    last_batch/short-window/llama-2-7b/full/single: fail epoch-floor
    last_batch/two-epochs/llama-2-7b/full/single: fail epoch-floor
    data_parallel/equal-rows/llama-2-7b/full/ddp2: pass
    data_parallel/ragged-rows/llama-2-7b/full/ddp2: fail rank-mean
    checkpoint/resume-second-epoch/llama-2-7b/full/single: pass
    checkpoint/resume-short-window/llama-2-7b/full/single: pass
- name: cpu_4_56_2
  pins: python==3.12 torch==2.13.0 transformers==4.56.2 accelerate==1.13.0 peft==0.18.1
  devices: cpu
  cases:
    accumulation/equal-rows/llama-2-7b/full/single: pass
    accumulation/ragged-rows/llama-2-7b/full/single: pass
    loss/first-label/llama-2-7b/full/single: fail first-label-counted
    loss/label-smoothing/llama-2-7b/full/single: fail not-divided
    prompt_tuning/first-label/llama-2-7b/prompt/single: pass
    classification/accumulation/llama-2-7b/full/single: fail not-divided
    classification/pad-inside-row/llama-2-7b/full/single: pass
    classification/ranks/llama-2-7b/full/ddp2: fail times-ranks
    last_batch/short-window/llama-2-7b/full/single: pass
    last_batch/two-epochs/llama-2-7b/full/single: pass
    data_parallel/equal-rows/llama-2-7b/full/ddp2: pass
    data_parallel/ragged-rows/llama-2-7b/full/ddp2: pass
    checkpoint/resume-second-epoch/llama-2-7b/full/single: fail resume-changes-rows
    checkpoint/resume-short-window/llama-2-7b/full/single: fail resume-miscounts-steps
- name: cpu_5_17_0
  pins: python==3.12 torch==2.13.0 transformers==5.17.0 accelerate==1.13.0 peft==0.18.1
  devices: cpu
  cases:
    accumulation/equal-rows/llama-2-7b/full/single: pass
    accumulation/ragged-rows/llama-2-7b/full/single: pass
    loss/first-label/llama-2-7b/full/single: pass
    loss/label-smoothing/llama-2-7b/full/single: pass
    prompt_tuning/first-label/llama-2-7b/prompt/single: fail first-label-not-counted
    classification/accumulation/llama-2-7b/full/single: fail not-divided
    classification/pad-inside-row/llama-2-7b/full/single: pass
    classification/ranks/llama-2-7b/full/ddp2: fail times-ranks
    last_batch/short-window/llama-2-7b/full/single: pass
    last_batch/two-epochs/llama-2-7b/full/single: pass
    data_parallel/equal-rows/llama-2-7b/full/ddp2: pass
    data_parallel/ragged-rows/llama-2-7b/full/ddp2: pass
    checkpoint/resume-second-epoch/llama-2-7b/full/single: pass
    checkpoint/resume-short-window/llama-2-7b/full/single: pass
- name: virtual_4_42_4
  pins: python==3.11 torch==2.4.1 transformers==4.42.4
  devices: virtual
  cases:
    placement/unmapped-buffer/llama-2-7b/full/split4: pass
- name: virtual_4_44_0
  pins: python==3.11 torch==2.4.0 transformers==4.44.0 accelerate==0.33.0 peft==0.12.0
  devices: virtual
  cases:
    placement/head/falcon-7b/lora/split4: crash labels-on-another-device
    placement/head/llama-2-7b/lora/split4: pass
    incidents/3-split-classifier/falcon-7b/lora/split4: crash labels-on-another-device wrong-tensors-train
    incidents/5a-last-batch-of-stream/granite-20b/full/ddp2: crash dispatch-joins-unequal-batches
    incidents/5a-control-22-rows/granite-20b/full/ddp2: pass
    incidents/5a-control-24-rows/granite-20b/full/ddp2: pass
- name: virtual_4_45_2
  pins: python==3.11 torch==2.5.1 transformers==4.45.2 accelerate==1.2.1 peft==0.15.2
  devices: virtual
  cases:
    placement/unmapped-buffer/llama-2-7b/full/split4: crash unmapped-buffer
- name: virtual_4_46_3
  pins: python==3.11 torch==2.5.1 transformers==4.46.3 accelerate==1.2.1 peft==0.15.2 deepspeed==0.15.4
  devices: virtual
  cases:
    placement/head/llama-2-7b/lora/split4: crash labels-on-another-device
    sharding/accumulation/llama-2-7b/full/zero2x2: fail divided-twice
    incidents/5b-window-at-epoch-end/granite-20b/full/fsdp1x2: crash unsharded-gradient
- name: cpu_4_57_6
  pins: python==3.11 torch==2.8.0 transformers==4.57.6 deepspeed
  devices: cpu
  cases:
    incidents/5b-window-at-epoch-end/granite-20b/full/fsdp1x2: pass
    sharding/accumulation/llama-2-7b/full/fsdp2x2: pass
    sharding/accumulation/llama-2-7b/full/zero2x2: pass
- name: virtual_5_17_0
  pins: python==3.12 torch==2.13.0 transformers==5.17.0 accelerate==1.13.0 peft==0.18.1
  devices: virtual
  cases:
    placement/head/falcon-7b/lora/split4: crash labels-on-another-device
    placement/unmapped-buffer/llama-2-7b/full/split4: pass
    incidents/5a-last-batch-of-stream/granite-20b/full/ddp2: crash dispatch-joins-unequal-batches
