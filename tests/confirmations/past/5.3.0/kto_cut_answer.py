"""KTO cuts a long answer, and then ends it with an end token that the data does not have there."""

import datasets
import tiny
from trl.experimental.kto import KTOConfig, KTOTrainer

rows = [{"prompt": "w5 w6", "completion": " w10 w11 w12 w13 w14 w15 w16 w17", "label": True}] * 2
trainer = KTOTrainer(
    tiny.model(),
    tiny.model(),
    args=KTOConfig(tiny.OUTPUT, max_length=6, use_cpu=True, bf16=False, report_to="none"),
    train_dataset=datasets.Dataset.from_list(rows),
    processing_class=tiny.tokenizer(),
)
labels = trainer.train_dataset[0]["completion_labels"]
tiny.report(
    labels[-1] == 2 and 17 not in labels, f"the answer 10 to 17, whose end token is 2, is trained as {labels}"
)
