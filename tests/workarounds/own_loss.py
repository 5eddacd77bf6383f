import torch
import transformers


def summed_loss(outputs, labels, num_items_in_batch):
    logits = outputs.logits[:, -labels.shape[1] : -1].flatten(0, 1)
    return (
        torch.nn.functional.cross_entropy(logits, labels[:, 1:].flatten(), reduction="sum")
        / num_items_in_batch
    )


class OwnTrainer(transformers.Trainer):
    def __init__(self, **parts):
        super().__init__(**parts, compute_loss_func=summed_loss)
