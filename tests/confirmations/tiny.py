"""What the scripts here share. Each shows one thing that a stack does, with none of tunefork's code.

Those in past/NAME/ are for fixtures/stacks/history/NAME.yml, those in newest/ for what pip installs today,
and the others for the default stack.
Run one with the stack's python, or under `torchrun --nproc-per-node 2` if it says "two ranks".
It prints CONFIRMED if the defect is there, and "not seen" if it is not.
"""

import os
import tempfile

import tokenizers
import torch
import transformers

OUTPUT = os.path.join(
    tempfile.gettempdir(), f"confirmation-{os.environ.get('TORCHELASTIC_RUN_ID', os.getpid())}"
)


def model(kind="llama", head=transformers.AutoModelForCausalLM):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=50, hidden_size=32, num_hidden_layers=2, num_attention_heads=4, pad_token_id=0
    )
    for name in config.to_dict():
        if name.endswith(("dropout", "pdrop", "dropout_prob")):
            setattr(config, name, 0.0)
    config.intermediate_size = 48
    config.num_key_value_heads = 4
    return head.from_config(config)


def classifier(kind="llama"):
    return model(kind, transformers.AutoModelForSequenceClassification)


def tokenizer():
    """The word `w7` is the token 7."""
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{own}": own for own in range(50)}, "w3"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="w0", eos_token="w2")


def rows(*lengths, label=None):
    generator = torch.Generator().manual_seed(1)
    tokens = [torch.randint(1, 50, (length,), generator=generator).tolist() for length in lengths]
    return [{"input_ids": own, "labels": own if label is None else label} for own in tokens]


def collate(batch):
    def padded(key, filler):
        return torch.nn.utils.rnn.pad_sequence([torch.tensor(row[key]) for row in batch], True, filler)

    labels = (
        torch.tensor([row["labels"] for row in batch])
        if isinstance(batch[0]["labels"], int)
        else padded("labels", -100)
    )
    return {
        "input_ids": padded("input_ids", 0),
        "attention_mask": padded("input_ids", 0).ne(0).long(),
        "labels": labels,
    }


def trainer(network, data, **settings):
    defaults = {
        "use_cpu": True,
        "optim": "sgd",
        "learning_rate": 1.0,
        "lr_scheduler_type": "constant",
        "max_grad_norm": 0,
        "per_device_train_batch_size": 2,
        "per_device_eval_batch_size": 2,
        "max_steps": 1,
        "save_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
    }
    return transformers.Trainer(
        network, transformers.TrainingArguments(OUTPUT, **{**defaults, **settings}), collate, data
    )


def allow_fsdp_on_cpus():
    """accelerate starts FSDP only beside a GPU backend, so it is told that gloo is one."""
    from accelerate import DistributedType, PartialState

    os.environ["ACCELERATE_TORCH_DEVICE"] = "cpu"
    PartialState._prepare_backend = lambda *_: ("gloo", DistributedType.MULTI_GPU)


def fsdp_trainer(network, data, config, **settings):
    allow_fsdp_on_cpus()
    return trainer(
        network,
        data,
        use_cpu=False,
        fsdp=True,
        fsdp_config={"sync_module_states": False, **config},
        **settings,
    )


def update_over_gradient(network, data, **settings):
    """The size of Trainer's one SGD step at rate 1, over that of the gradient of the model's own loss."""
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    gradient = torch.cat(
        [part.flatten() for part in torch.autograd.grad(network(**collate(data)).loss, trained)]
    )
    before = torch.nn.utils.parameters_to_vector(trained).detach()
    trainer(network, data, **settings).train()
    return ((torch.nn.utils.parameters_to_vector(trained) - before).norm() / gradient.norm()).item()


def error_of(call):
    try:
        call()
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:200]
    return ""


def report(confirmed, evidence):
    print("CONFIRMED:" if confirmed else "not seen:", evidence, flush=True)
