# case: classification/right-padding/llama-2-7b/full/single
# cause: pools-padding
from patching import around
from transformers import LlamaForSequenceClassification


@around(LlamaForSequenceClassification, "forward")
def _(forward, model, input_ids, **inputs):
    return forward(model, inputs_embeds=model.get_input_embeddings()(input_ids), **inputs)
