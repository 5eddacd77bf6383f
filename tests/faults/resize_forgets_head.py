# case: vocabulary/resized/llama-2-7b/full/single
# cause: wrong-initial-weights
from patching import around
from transformers import PreTrainedModel


@around(PreTrainedModel, "resize_token_embeddings")
def _(resize, model, size):
    resize(model, size)
    model.get_output_embeddings().weight.data.normal_(std=0.02)
