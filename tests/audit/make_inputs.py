"""`make_inputs.py TYPE` writes rows, and a model's folder with a config, a tokenizer and no weights."""

import json
import random
import sys
from pathlib import Path

WORDS = [f"w{number}" for number in range(200)]
SPECIAL = ["<pad>", "<s>", "</s>", "<unk>", "<user>", "<assistant>"]
DECODER = {"num_hidden_layers": 3, "hidden_size": 4096, "num_attention_heads": 32, "num_key_value_heads": 8}
CONFIGS = {
    "llama": {"architectures": ["LlamaForCausalLM"], **DECODER, "dtype": "bfloat16"},
    "deep-llama": {"model_type": "llama", "architectures": ["LlamaForCausalLM"], "num_hidden_layers": 32},
    "qwen2": {
        "architectures": ["Qwen2ForCausalLM"],
        **DECODER,
        "num_hidden_layers": 12,
        "vocab_size": 152064,
    },
    "qwen3": {"architectures": ["Qwen3ForCausalLM"], **DECODER, "tie_word_embeddings": True},
    "qwen3_moe": {"architectures": ["Qwen3MoeForCausalLM"], **DECODER},
    "mistral": {"architectures": ["MistralForCausalLM"], **DECODER},
    "gemma2": {"architectures": ["Gemma2ForCausalLM"], **DECODER},
    "gemma3_text": {"architectures": ["Gemma3ForCausalLM"], **DECODER},
    "phi3": {"architectures": ["Phi3ForCausalLM"], **DECODER},
    "opt": {"num_hidden_layers": 3},
    "roberta": {"num_hidden_layers": 3},
    "gpt2": {"architectures": ["GPT2LMHeadModel"], "n_layer": 3},
    "falcon": {"architectures": ["FalconForCausalLM"], "num_hidden_layers": 8},
    "bert": {"architectures": ["BertForMaskedLM"], "num_hidden_layers": 3},
    "t5": {"architectures": ["T5ForConditionalGeneration"], "num_layers": 2, "decoder_start_token_id": 0},
}
TEMPLATE = (
    "{{ bos_token }}{% for turn in messages %}<{{ turn.role }}>{% if turn.role == 'user' %}{{ turn.content }}"
    "{% else %}{% generation %}{{ turn.content }}{{ eos_token }}{% endgeneration %}{% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)


def write(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps(content))


vocabulary = {token: index for index, token in enumerate(SPECIAL + [f"▁{word}" for word in WORDS])}
ids = {"vocab_size": len(vocabulary), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
write("model/config.json", {"model_type": sys.argv[1], **ids, **CONFIGS[sys.argv[1]]})

flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
spaces = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
pieces = [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
start = {"<s>": {"id": "<s>", "ids": [1], "tokens": ["<s>"]}}
write(
    "model/tokenizer.json",
    {
        "version": "1.0",
        "added_tokens": [{"id": vocabulary[token], "content": token, **flags} for token in SPECIAL],
        "pre_tokenizer": spaces,
        "decoder": spaces,
        "post_processor": {
            "type": "TemplateProcessing",
            "single": pieces,
            "pair": pieces,
            "special_tokens": start,
        },
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "<unk>"},
    },
)
write(
    "model/tokenizer_config.json",
    {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", "attention_mask"],
        "chat_template": TEMPLATE,
        **dict(zip(["pad_token", "bos_token", "eos_token", "unk_token"], SPECIAL)),
    },
)

draw = random.Random(0)
rows = [
    {
        "prompt": " ".join(draw.choices(WORDS, k=draw.randint(3, 12))),
        "answer": " ".join(draw.choices(WORDS, k=draw.randint(3, 20))),
        "label": draw.randrange(3),
    }
    for _ in range(44)
]
pairs = [
    {"prompt": row["prompt"], "chosen": " " + row["answer"], "rejected": " " + other["answer"]}
    for row, other in zip(rows, rows[1:])
]
chats = [{"prompt": [{"role": "user", "content": row["prompt"]}]} for row in rows]
for name, lines in (("rows", rows), ("pairs", pairs), ("chats", chats)):
    Path(f"{name}.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
