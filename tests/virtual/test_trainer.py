"""Trains a tiny model on virtual GPUs with every strategy, and compares the update with a plain CPU's.

    PYTHONPATH=drivers/virtual python tests/virtual/test_trainer.py LIBRARY [unittest options]

As in a worker, the libraries are imported once and every rank of every job is a forked child.
"""

import faulthandler
import gc
import importlib.util
import inspect
import multiprocessing
import os
import socket
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import virtual_gpus

os.environ["HF_HUB_OFFLINE"] = "1"
virtual_gpus.install(sys.argv.pop(1))

import peft  # noqa: E402
import safetensors.torch  # noqa: E402
import torch  # noqa: E402
import transformers  # noqa: E402
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments  # noqa: E402

HAS_DEEPSPEED = importlib.util.find_spec("deepspeed") is not None
if HAS_DEEPSPEED:
    import deepspeed

# Every step takes all the rows, so neither shuffling nor the number of ranks changes the update.
ROWS = torch.randint(64, (4, 8), generator=torch.Generator().manual_seed(0))
STEPS = 2
TIME_LIMIT = 60  # seconds
# A wrong scale must show: with this epsilon Adam is nearly linear, and clipping runs without biting.
OPTIMIZER = {
    "learning_rate": 0.5,
    "adam_epsilon": 1.0,
    "max_grad_norm": 100.0,
    "lr_scheduler_type": "constant",
}
FP32_LIMIT, HALF_LIMIT = 1e-4, 5e-2
BY_HAND = {
    "model.embed_tokens": 2,
    "model.rotary_emb": 2,
    "model.layers.0": 0,
    "model.layers.1": 1,
    "model.norm": 0,
    "lm_head": 2,
}


def save_model(folder):
    torch.manual_seed(0)
    shape = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
    LlamaForCausalLM(LlamaConfig(vocab_size=64, **shape)).save_pretrained(folder)


def train(base, out, *, replicas=1, load=None, lora=False, prepare=None, check=None, resume=None, **options):
    arguments = TrainingArguments(
        out,
        per_device_train_batch_size=len(ROWS) // replicas,
        max_steps=STEPS,
        save_steps=1,
        report_to=[],
        disable_tqdm=True,
        **{**OPTIMIZER, **options},
    )
    model = LlamaForCausalLM.from_pretrained(base, **(load or {}))
    if lora:
        model = peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM", lora_dropout=0.5))
    # Releases disagree on whether the first label counts.
    rows = [{"input_ids": row, "labels": [-100, *row[1:].tolist()]} for row in ROWS]
    trainer = Trainer(model, arguments, train_dataset=rows)
    trainer.remove_callback(transformers.PrinterCallback)
    # Some releases keep their count of labels on cuda:0, and crash when a process has several devices.
    if torch.cuda.device_count() > 1 and arguments.world_size == 1 and transformers.__version__ < "5":
        trainer.model_accepts_loss_kwargs = False
    if prepare:
        prepare(trainer)
    trainer.train(resume_from_checkpoint=resume)
    if check:
        check(trainer)
    trainer.save_model()


def run_rank(job, devices, environment):
    faulthandler.dump_traceback_later(TIME_LIMIT, exit=True)
    os.environ.update(environment)
    virtual_gpus.set_device_count(devices)
    job()


def run(job, devices=1, ranks=1):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    children = []
    for rank in range(ranks):
        launch = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": ranks, "LOCAL_WORLD_SIZE": ranks}
        launch.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=port, GLOO_SOCKET_IFNAME="lo")
        environment = {name: str(value) for name, value in launch.items()} if ranks > 1 else {}
        children.append(
            multiprocessing.get_context("fork").Process(None, run_rank, args=(job, devices, environment))
        )
        children[-1].start()
    for child in children:
        child.join()
    statuses = [child.exitcode for child in children]
    if statuses != [0] * ranks:
        raise AssertionError(f"the ranks ended with {statuses}")


def weights(folder):
    (file,) = Path(folder).glob("*model.safetensors")
    return torch.cat(
        [tensor.flatten().float() for _, tensor in sorted(safetensors.torch.load_file(file).items())]
    )


def fsdp(version):
    settings = {
        "transformer_layer_cls_to_wrap": ["LlamaDecoderLayer"],
        "fsdp_version": version,
        "version": version,
    }
    return {"fsdp": "full_shard auto_wrap", "fsdp_config": settings}


def zero(stage, **settings):
    sharding = {"stage": stage, "reduce_bucket_size": 1000, "allgather_bucket_size": 1000}
    sharding.update(stage3_param_persistence_threshold=0, stage3_gather_16bit_weights_on_model_save=True)
    automatic = dict.fromkeys(("train_micro_batch_size_per_gpu", "gradient_clipping"), "auto")
    config = {"zero_optimization": {**sharding, **settings}, "bf16": {"enabled": "auto"}, **automatic}
    return {"deepspeed": {**config, "zero_force_ds_cpu_optimizer": False}}


class TrainerTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.root = Path(folder.name)
        cls.base = str(cls.root / "base")
        gc.freeze()
        run(lambda: save_model(cls.base))
        cls.on_cpu = cls.trained(use_cpu=True)

    @classmethod
    def trained(cls, devices=1, ranks=1, **options):
        out = tempfile.mkdtemp(dir=cls.root)
        run(lambda: train(cls.base, out, **{"replicas": ranks, **options}), max(devices, ranks), ranks)
        return out

    def error(self, out):
        expected = weights(self.on_cpu)
        return ((weights(out) - expected).norm() / (expected - weights(self.base)).norm()).item()

    def assert_trains_and_resumes(self, limit=FP32_LIMIT, **options):
        out = self.trained(**options)
        self.assertLess(self.error(out), limit)
        resumed = self.trained(resume=f"{out}/checkpoint-1", **options)
        torch.testing.assert_close(weights(resumed), weights(out))

    def assert_split(self, trainer):
        self.assertGreater(len({weight.device for weight in trainer.model.parameters() if weight.is_cuda}), 1)

    def test_one_device(self):
        self.assert_trains_and_resumes(
            check=lambda trainer: self.assertTrue(trainer.model.lm_head.weight.is_cuda)
        )

    def test_automatic_device_map(self):
        self.assert_trains_and_resumes(devices=3, load={"device_map": "auto"}, check=self.assert_split)

    def test_device_map_by_hand(self):
        self.assert_trains_and_resumes(devices=3, load={"device_map": BY_HAND}, check=self.assert_split)

    def test_a_corrupted_pair_spoils_the_update(self):
        # With this map, only gradients go from cuda:1 to cuda:2.
        layout = {**BY_HAND, "model.layers.0": 1}
        options = {"devices": 3, "load": {"device_map": layout}}
        out = self.trained(prepare=lambda trainer: virtual_gpus.corrupt(1, 2, "zeros"), **options)
        self.assertGreater(self.error(out), HALF_LIMIT)

    def test_lora_resumes_with_dropout(self):
        out = self.trained(lora=True)
        resumed = self.trained(lora=True, resume=f"{out}/checkpoint-1")
        torch.testing.assert_close(weights(resumed), weights(out))

    def test_autocast(self):
        for precision in ("bf16", "fp16"):
            with self.subTest(precision):
                error = self.error(self.trained(**{precision: True}))
                self.assertTrue(FP32_LIMIT < error < HALF_LIMIT, error)

    def test_overflow_skips_the_step(self):
        def overflow(trainer):
            trainer.accelerator.scaler._init_scale = 2.0**40

        self.assertTrue(torch.equal(weights(self.trained(fp16=True, prepare=overflow)), weights(self.base)))

    def test_data_parallel(self):
        def check(trainer):
            self.assertIsInstance(trainer.model_wrapped, torch.nn.DataParallel)
            self.assertIn((1, 0), virtual_gpus.copies())

        self.assert_trains_and_resumes(devices=2, replicas=2, check=check)

    def test_ddp(self):
        def check(trainer):
            self.assertIsInstance(trainer.model_wrapped, torch.nn.parallel.DistributedDataParallel)
            self.assertEqual(trainer.model.device, torch.device("cuda", trainer.args.process_index))

        self.assert_trains_and_resumes(ranks=2, check=check)

    def test_fsdp1(self):
        def check(trainer):
            self.assertEqual(type(trainer.model_wrapped).__name__, "FullyShardedDataParallel")
            self.assertEqual(trainer.model_wrapped.world_size, 2)

        self.assert_trains_and_resumes(ranks=2, check=check, **fsdp(1))

    def test_fsdp2(self):
        from accelerate import FullyShardedDataParallelPlugin

        if "fsdp_version" not in inspect.signature(FullyShardedDataParallelPlugin).parameters:
            self.skipTest("this accelerate has no FSDP2")

        def check(trainer):
            self.assertEqual(trainer.model.model.layers[0].mlp.up_proj.weight.to_local().shape, (12, 16))

        # transformers 4 leaves these choices to accelerate, which reads them from the environment.
        with mock.patch.dict(os.environ, FSDP_VERSION="2", FSDP_STATE_DICT_TYPE="FULL_STATE_DICT"):
            self.assert_trains_and_resumes(ranks=2, check=check, **fsdp(2))

    def assert_zero(self, stage, limit=FP32_LIMIT, bf16=False, **settings):
        if not HAS_DEEPSPEED:
            self.skipTest("DeepSpeed is absent")

        def check(trainer):
            self.assertIsInstance(trainer.model_wrapped, deepspeed.DeepSpeedEngine)
            self.assertEqual(trainer.model_wrapped.zero_optimization_stage(), stage)
            self.assertEqual(trainer.model_wrapped.device, torch.device("cuda", trainer.args.process_index))

        self.assert_trains_and_resumes(limit, ranks=2, check=check, bf16=bf16, **zero(stage, **settings))

    def test_zero1(self):
        self.assert_zero(1)

    def test_zero2(self):
        self.assert_zero(2)

    def test_zero3(self):
        self.assert_zero(3)

    def test_zero3_in_bf16_with_offload(self):
        self.assert_zero(3, HALF_LIMIT, bf16=True, offload_optimizer={"device": "cpu", "pin_memory": True})


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    unittest.main()
