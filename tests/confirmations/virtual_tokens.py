import peft
import tiny
import torch


def adapted(config):
    return peft.get_peft_model(tiny.model(), config(task_type="CAUSAL_LM", num_virtual_tokens=4))


tokens = torch.tensor([tiny.rows(6)[0]["input_ids"]])
padded = torch.nn.functional.pad(tokens, (5, 0))


def moved_by_padding(network):
    alone = network(input_ids=tokens, attention_mask=tokens.ne(0).long()).logits[0, -1]
    return (
        (network(input_ids=padded, attention_mask=padded.ne(0).long()).logits[0, -1] - alone).norm()
        / alone.norm()
    ).item()


moves = [
    moved_by_padding(m)
    for m in (tiny.model(), adapted(peft.PromptTuningConfig), adapted(peft.PrefixTuningConfig))
]
tiny.report(
    min(moves[1:]) > 100 * moves[0],
    f"left padding moves the logits of the base, prompt and prefix by {moves}",
)

classifier = peft.get_peft_model(
    tiny.classifier(), peft.PromptTuningConfig(task_type="SEQ_CLS", num_virtual_tokens=4)
)
short, long = tiny.rows(4, 9, label=1)
alone, beside = (classifier(**tiny.collate(batch)).logits[0] for batch in ([short], [short, long]))
moved = ((beside - alone).norm() / alone.norm()).item()
tiny.report(moved > 0.01, f"right padding moves a prompted classifier's logits by {moved:.2g}")

error = tiny.error_of(
    tiny.trainer(adapted(peft.PromptTuningConfig), tiny.rows(8, 8), label_smoothing_factor=0.1).train
)
tiny.report("must match the size" in error, f"a prompt with label smoothing: {error}")

error = tiny.error_of(
    tiny.trainer(adapted(peft.PrefixTuningConfig), tiny.rows(8, 8), gradient_checkpointing=True).train
)
tiny.report("size" in error, f"a prefix with checkpointing: {error}")
