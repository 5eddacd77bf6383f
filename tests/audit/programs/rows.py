import json
from pathlib import Path

import transformers

tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained("model")
rows = [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]


def encode(row):
    prompt = tokenizer(row["prompt"]).input_ids
    answer = tokenizer(row["answer"] + tokenizer.eos_token, add_special_tokens=False).input_ids
    return {"input_ids": prompt + answer, "labels": [-100] * len(prompt) + answer}


examples = [encode(row) for row in rows]
collator = transformers.DataCollatorForSeq2Seq(tokenizer)
