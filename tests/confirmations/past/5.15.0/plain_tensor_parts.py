"""On two ranks. A limit of tunefork, and no defect: it cannot join a weight's plain parts."""

import tiny
import torch
import transformers

torch.distributed.init_process_group("gloo")
whole = tiny.model()
if torch.distributed.get_rank() == 0:
    whole.save_pretrained(tiny.OUTPUT)
torch.distributed.barrier()
split = transformers.AutoModelForCausalLM.from_pretrained(
    tiny.OUTPUT, distributed_config=transformers.distributed.DistributedConfig(tp_size=2)
)
weight = split.model.layers[0].mlp.up_proj.weight
tokens = tiny.collate(tiny.rows(6))["input_ids"]
error = (split(tokens).logits - whole(tokens).logits).abs().max().item()
tiny.report(
    type(weight) is torch.nn.Parameter and len(weight) == 24 and error < 1e-5,
    f"a rank holds {len(weight)} of 48 rows as a {type(weight).__name__}; the logits are off by {error:.0e}",
)
