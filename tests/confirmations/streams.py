"""On two ranks."""

import tiny
import torch


class Stream(torch.utils.data.IterableDataset):
    def __init__(self, rows):
        self.rows = rows

    def __iter__(self):
        return iter(self.rows)


loader = tiny.trainer(
    tiny.model(), Stream(tiny.rows(*[8] * 9)), dataloader_drop_last=True
).get_train_dataloader()
sizes = [len(batch["input_ids"]) for batch in loader]
tiny.report(
    sizes != [2, 2], f"with dataloader_drop_last, a stream of 9 rows gives this rank batches of {sizes}"
)

split = {"split_batches": True}
ragged = Stream(tiny.rows(9, 9, 9, 9, 5, 5, 5))
loader = tiny.trainer(
    tiny.model(), ragged, per_device_train_batch_size=4, accelerator_config=split
).get_train_dataloader()
error = tiny.error_of(lambda: list(loader))
tiny.report("Sizes of tensors must match" in error, f"the last batch of a ragged stream: {error}")
