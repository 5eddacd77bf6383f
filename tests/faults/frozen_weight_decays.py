# case: lora/frozen-base-with-decay/llama-2-7b/lora/single
# cause: frozen-weights-moved
from patching import around
from transformers import Trainer


@around(Trainer, "train")
def _(train, trainer, **options):
    train(trainer, **options)
    trainer.model.get_input_embeddings().weight.data *= 0.9999
