"""Qwen3.5's linear attention carries one packed document into the next; its full attention does not."""

import tiny
import torch
import transformers


def leak(kind):
    """How far the second document's logits are from those that it has alone."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        "qwen3_5_text",
        vocab_size=50,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=2,
        layer_types=[kind, "full_attention"],
        initializer_range=0.2,
        use_cache=False,
    )
    network = transformers.AutoModelForCausalLM.from_config(config)
    documents = tiny.rows(6, 6)
    packed = network(**transformers.DataCollatorWithFlattening()(documents)).logits[0, 6:]
    alone = network(torch.tensor([documents[1]["input_ids"]])).logits[0]
    return ((packed - alone).norm() / alone.norm()).item()


linear, full = leak("linear_attention"), leak("full_attention")
tiny.report(
    linear > 1e-2 and full < 1e-4,
    f"packing changes a document's logits by {linear:.2g} with a linear layer, and by {full:.2g} without",
)
