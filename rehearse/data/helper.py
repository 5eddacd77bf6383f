"""Calls the stack's tokenizer, its hub client and pyarrow for rehearse/data/helper.cpp.

Standard input is a socket. Each line on it names a function here and its arguments, and gets one line back.
"""

from __future__ import annotations

import json
import math
import socket
from typing import Any

BATCH = 256
state: dict[str, Any] = {}


def download(model: str) -> str:
    from huggingface_hub import snapshot_download

    files = ["config.json", "token*", "*_tokens*.json", "vocab.*", "merges.txt", "*.model", "chat_template*"]
    return str(snapshot_download(model, allow_patterns=files))


def open_tokenizer(folder: str) -> dict[str, Any]:
    from transformers import AutoTokenizer

    tokenizer = state["tokenizer"] = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    added = [str(token) for token in tokenizer.added_tokens_decoder.values() if token.special]
    special = sorted({*tokenizer.all_special_tokens, *added})
    return {
        "size": max(tokenizer.get_vocab().values()) + 1,
        "special": dict(zip(special, tokenizer.convert_tokens_to_ids(special))),
        "pad": tokenizer.pad_token or "",
        "bos": tokenizer.bos_token or "",
        "eos": tokenizer.eos_token or "",
        "pads_left": tokenizer.padding_side == "left",
        "has_template": bool(getattr(tokenizer, "chat_template", None)),
    }


def token_of(number: int) -> str:
    return str(state["tokenizer"].convert_ids_to_tokens(number))


def encode(texts: list[str], with_special: bool) -> Any:
    return state["tokenizer"](texts, add_special_tokens=with_special, verbose=False)["input_ids"]


def render(chats: list[Any], with_prompt: bool) -> list[str | None]:
    """None for a chat that the template refuses."""

    def one(chat: Any) -> str | None:
        try:
            return str(
                state["tokenizer"].apply_chat_template(
                    chat, tokenize=False, add_generation_prompt=with_prompt
                )
            )
        except Exception:
            return None

    return [one(chat) for chat in chats]


def open_parquet(path: str) -> None:
    import pyarrow.parquet

    state["batches"] = pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20).iter_batches(BATCH)


def parquet_rows() -> list[dict[str, Any]]:
    """Empty at the file's end."""
    rows: list[dict[str, Any]] = next((batch.to_pylist() for batch in state["batches"] if batch.num_rows), [])
    return [
        {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in row.items()}
        for row in rows
    ]


with socket.socket(fileno=0).makefile("rwb") as channel:
    for line in channel:
        function, *arguments = json.loads(line)
        try:
            answer = {"value": globals()[function](*arguments)}
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        channel.write(json.dumps(answer, default=str).encode() + b"\n")
        channel.flush()
