import accelerate
import torch
import transformers
from rows import rows, tokenizer


def collate(rows):
    batch = tokenizer([row["prompt"] for row in rows], padding=True, return_tensors="pt")
    return {**batch, "labels": torch.tensor([row["label"] for row in rows])}


accelerator = accelerate.Accelerator(gradient_accumulation_steps=2, mixed_precision="fp16")
model = transformers.AutoModelForSequenceClassification.from_pretrained("model", num_labels=3).train()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
loader = torch.utils.data.DataLoader(rows, 2, shuffle=True, collate_fn=collate)
model, optimizer, loader = accelerator.prepare(model, optimizer, loader)
for batch in loader:
    with accelerator.accumulate(model):
        accelerator.backward(model(**batch).loss)
        if accelerator.sync_gradients:
            accelerator.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
