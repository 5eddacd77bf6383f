import itertools
import os

import torch
import torch.distributed as dist
import transformers
from rows import collator, examples

ranks = int(os.environ.get("WORLD_SIZE", 1))
sampler = None
if ranks > 1:
    dist.init_process_group("nccl")
    torch.cuda.set_device(dist.get_rank())
    sampler = torch.utils.data.DistributedSampler(examples)
loader = torch.utils.data.DataLoader(examples, 2, sampler=sampler, collate_fn=collator)

plain = transformers.AutoModelForCausalLM.from_pretrained("model").cuda().train()
model = torch.nn.parallel.DistributedDataParallel(plain) if ranks > 1 else plain
optimizer = torch.optim.AdamW(model.parameters(), lr=2e-5, weight_decay=0.1)
schedule = transformers.get_linear_schedule_with_warmup(optimizer, 2, 2 * len(loader) // 3)

for epoch in range(2):
    if sampler:
        sampler.set_epoch(epoch)
    batches = iter(loader)
    while group := [batch.to("cuda") for batch in itertools.islice(batches, 3)]:
        count = sum((batch["labels"][:, 1:] != -100).sum() for batch in group)
        if ranks > 1:
            dist.all_reduce(count)
        for batch in group:
            with torch.autocast("cuda", torch.bfloat16):
                logits = model(batch["input_ids"], attention_mask=batch["attention_mask"]).logits
            logits, labels = logits[:, :-1].flatten(0, 1), batch["labels"][:, 1:].flatten()
            loss = torch.nn.functional.cross_entropy(logits, labels, reduction="sum") * ranks / count
            loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()

if int(os.environ.get("RANK", 0)) == 0:
    plain.save_pretrained("out")
