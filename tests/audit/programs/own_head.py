import torch
import transformers
from rows import rows, tokenizer


class Classifier(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.body = transformers.AutoModel.from_pretrained("model")
        self.head = torch.nn.Linear(self.body.config.hidden_size, 3)

    def forward(self, batch):
        hidden, mask = self.body(**batch).last_hidden_state, batch.attention_mask[..., None]
        return self.head((hidden * mask).sum(1) / mask.sum(1))


model = Classifier().cuda().train()
optimizer = torch.optim.Adam(model.parameters(), weight_decay=0.01)
for group in torch.utils.data.DataLoader(rows, 4):
    batch = tokenizer(group["prompt"], padding=True, return_tensors="pt").to("cuda")
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(batch), group["label"].cuda()).backward()
    optimizer.step()
