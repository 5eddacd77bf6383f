"""Holds virtual GPUs against what torch's source and documentation say that CUDA does.

    PYTHONPATH=drivers/virtual python tests/virtual/test_device_rules.py LIBRARY [unittest options]

Each class names its source. Paths are in torch's repository.
"""

import copy
import functools
import io
import multiprocessing
import os
import sys
import tempfile
import threading
import unittest

import virtual_gpus

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
LIBRARY = sys.argv.pop(1)
virtual_gpus.install(LIBRARY)
virtual_gpus.set_device_count(4)

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

CPU = "cpu"


def values(device, *shape):
    return torch.randn(shape).to(device)


def indices(device):
    return torch.tensor([0, 1], device=device)


class DeviceTest(unittest.TestCase):
    def assert_on(self, tensor, device):
        self.assertEqual(tensor.device, torch.device(device))

    def assert_same(self, actual, expected):
        torch.testing.assert_close(actual.cpu(), expected.cpu(), rtol=0, atol=0)

    def refused(self, message="same device"):
        return self.assertRaisesRegex(RuntimeError, message)


class Selection(DeviceTest):
    """docs/source/notes/cuda, "CUDA semantics": the current device and explicit placement."""

    def test_devices_are_found(self):
        self.assertTrue(torch.cuda.is_available())
        self.assertTrue(torch.cuda.is_bf16_supported())
        self.assertEqual(torch.cuda.device_count(), 4)

    def test_new_tensors_go_to_the_current_device(self):
        with torch.cuda.device(2):
            self.assert_on(torch.ones(1, device="cuda"), 2)
            self.assert_on(torch.ones(1).cuda(), 2)
            self.assert_on(torch.ones(1, device="cuda:1"), 1)
        self.assertEqual(torch.cuda.current_device(), 0)

    def test_results_stay_with_their_operands(self):
        operand = values(3, 2, 2)
        for result in (operand @ operand, operand.sum(), torch.zeros_like(operand), operand.nonzero()):
            self.assert_on(result, 3)

    def test_each_thread_has_its_own_current_device(self):
        seen = []
        with torch.cuda.device(2):
            thread = threading.Thread(target=lambda: seen.append(torch.cuda.current_device()))
            thread.start()
            thread.join()
        self.assertEqual(seen, [0])

    def test_a_missing_device_is_refused(self):
        with self.refused("invalid device ordinal"):
            torch.ones(1, device="cuda:4")
        with self.refused("invalid device ordinal"):
            torch.cuda.set_device(4)

    def test_numpy_needs_a_copy_to_the_host(self):
        with self.assertRaisesRegex(TypeError, "cuda:1"):
            values(1, 2).numpy()


class Elementwise(DeviceTest):
    """aten/src/ATen/TensorIterator.cpp, compute_types: one device, but for a 0-dim CPU input."""

    def test_two_devices_are_refused(self):
        for other in (1, CPU):
            with self.subTest(other), self.refused():
                values(0, 2) + values(other, 2)

    def test_a_cpu_scalar_is_accepted_on_either_side(self):
        self.assert_on(values(1, 2) * values(CPU), 1)
        self.assert_on(values(CPU) * values(1, 2), 1)
        self.assert_on(values(CPU) + values(1), 1)

    def test_a_scalar_on_another_device_is_refused(self):
        for shape in ((), (2,)):
            with self.subTest(shape), self.refused():
                values(0, *shape) / values(1)

    def test_one_element_is_not_a_scalar(self):
        with self.refused():
            values(0, 2) + values(CPU, 1)

    def test_a_cpu_scalar_cannot_be_the_output(self):
        with self.refused():
            values(CPU).add_(values(1))


class GeneratedChecks(DeviceTest):
    """torchgen/dest/register_dispatch_key.py, gen_device_check: one device, whatever the shapes."""

    def test_two_devices_are_refused(self):
        calls = {
            "matmul": lambda other: values(0, 2, 2) @ values(other, 2, 2),
            "linear": lambda other: functional.linear(values(0, 2, 2), values(0, 2, 2), values(other, 2)),
            "cat": lambda other: torch.cat([values(0, 2), values(other, 2)]),
            "embedding": lambda other: functional.embedding(indices(other), values(0, 2, 2)),
            "gather": lambda other: values(0, 2).gather(0, indices(other)),
            "cross entropy": lambda other: functional.cross_entropy(values(0, 2, 2), indices(other)),
            "layer norm": lambda other: functional.layer_norm(values(0, 2, 2), (2,), values(other, 2)),
            "out": lambda other: torch.mm(values(0, 2, 2), values(0, 2, 2), out=values(other, 2, 2)),
        }
        for name, call in calls.items():
            self.assert_on(call(0), 0)
            for other in (1, CPU):
                with self.subTest(name, other=other), self.refused():
                    call(other)

    def test_a_cpu_scalar_is_refused(self):
        with self.refused():
            torch.addmm(values(CPU), values(0, 2, 2), values(0, 2, 2))
        with self.refused():
            values(0, 2).index_select(0, torch.tensor(0))

    def test_an_attention_mask_on_another_device_is_refused(self):
        query = values(1, 1, 2, 4, 8)
        with self.refused():
            functional.scaled_dot_product_attention(query, query, query, values(0, 4, 4))


class Indexing(DeviceTest):
    """aten/src/ATen/native/TensorAdvancedIndexing.cpp, and masked_fill__cuda in cuda/Indexing.cu."""

    def test_indices_may_be_on_the_host(self):
        self.assert_on(values(2, 3)[indices(CPU)], 2)

    def test_indices_on_another_device_are_refused(self):
        for device in (2, CPU):
            with self.subTest(device), self.refused("indices should be either on cpu"):
                values(device, 3)[indices(1)]

    def test_index_put_fetches_only_a_scalar_value(self):
        target = torch.zeros(3, device=2).index_put_((indices(CPU),), torch.tensor(5.0, device=1))
        self.assertEqual(target.tolist(), [5, 5, 0])
        with self.refused():
            target.index_put_((indices(2),), values(1, 2))

    def test_masked_fill_fetches_its_value_but_not_its_mask(self):
        self.assert_on(values(1, 2).masked_fill(values(1, 2) > 0, values(2)), 1)
        for mask in (values(0, 2) > 0, values(CPU, 2) > 0):
            with self.refused():
                values(1, 2).masked_fill(mask, 0)
        with self.refused():
            values(CPU, 2).masked_fill_(values(CPU, 2) > 0, values(1))


class Copies(DeviceTest):
    """docs/source/notes/cuda: copy_ and the methods like it are what may cross devices."""

    def test_every_direction_copies(self):
        for source, target in ((CPU, 1), (1, 2), (2, CPU)):
            with self.subTest(source=source, target=target):
                original = values(source, 2, 3).t()
                moved = original.to(target, non_blocking=True)
                self.assert_on(moved, target)
                self.assert_same(moved, original)
                self.assertNotEqual(moved.data_ptr(), original.data_ptr())

    def test_saving_and_copying_keep_the_device(self):
        original, file = values(2, 3), io.BytesIO()
        torch.save(original, file)
        file.seek(0)
        for restored in (torch.load(file, weights_only=True), copy.deepcopy(original)):
            self.assert_on(restored, 2)
            self.assert_same(restored, original)

    def test_moving_a_module_keeps_tied_weights(self):
        model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
        model[1].weight = model[0].weight
        model.to(1)
        self.assertIs(model[1].weight, model[0].weight)


class Memory(DeviceTest):
    """docs/source/tensor_view, docs/source/storage, and "Memory management" in "CUDA semantics"."""

    def test_views_share_memory(self):
        base = torch.zeros(2, 2, device=1)
        base.t()[1].add_(1)
        self.assertEqual(base.tolist(), [[0, 1], [0, 1]])

    def test_resizing_reaches_every_view(self):
        base = torch.ones(2, device=1)
        view = base[:1]
        base.resize_(1000).fill_(2)
        self.assertEqual(view.item(), 2)

    def test_an_output_grows(self):
        output = torch.empty(0, device=2)
        self.assertIs(torch.add(torch.ones(5, device=2), 1, out=output), output)
        self.assertEqual(output.tolist(), [2] * 5)

    def test_a_storage_can_be_freed_and_refilled(self):
        tensor = torch.empty(256, device=3)
        before = torch.cuda.memory_allocated(3)
        tensor.untyped_storage().resize_(0)
        self.assertEqual(torch.cuda.memory_allocated(3), before - 1024)
        tensor.untyped_storage().resize_(1024)
        self.assertEqual(tensor.fill_(1).sum().item(), 256)

    def test_a_storage_of_another_device_is_refused(self):
        with self.refused("different device"):
            values(0, 2).set_(values(1, 2).untyped_storage())

    def test_a_device_holds_80_gib(self):
        self.assertEqual(torch.cuda.mem_get_info(1)[1], 80 << 30)
        self.assertEqual(torch.cuda.get_device_properties(1).total_memory, 80 << 30)
        # The pages are never touched, so the host need not have them.
        with self.assertRaises(torch.cuda.OutOfMemoryError):
            [torch.empty(1 << 30, dtype=torch.uint8, device=1) for _ in range(81)]

    def test_only_pinned_memory_is_pinned(self):
        self.assertFalse(torch.ones(2).is_pinned())
        self.assertTrue(torch.ones(2).pin_memory().is_pinned())
        self.assertTrue(torch.empty(2, pin_memory=True).is_pinned())


class Randomness(DeviceTest):
    """torch/cuda/random.py: a generator for each device, apart from the CPU's."""

    def test_manual_seed_seeds_every_device(self):
        torch.manual_seed(1)
        self.assert_same(torch.rand(4, device=1), torch.rand(4, device=2))

    def test_a_draw_advances_only_its_own_device(self):
        def states():
            return [state.tolist() for state in (torch.get_rng_state(), *torch.cuda.get_rng_state_all())]

        for draw in (torch.rand_like, torch.randn_like, functional.dropout):
            before = states()
            draw(torch.ones(8, device=1))
            self.assertEqual([a != b for a, b in zip(before, states())], [False, False, True, False, False])

    def test_a_cpu_generator_is_refused(self):
        with self.refused("Expected a 'cuda' device type for generator"):
            torch.rand(2, device=0, generator=torch.Generator())

    @unittest.skipIf(torch.__version__ < (2, 7), "a CPU build of this torch cannot make a CUDA generator")
    def test_a_generator_of_the_device_is_used(self):
        first, second = (torch.Generator("cuda:1").manual_seed(1) for _ in range(2))
        self.assert_same(torch.rand(4, device=1, generator=first), torch.rand(4, device=1, generator=second))

    def test_checkpointing_replays_dropout(self):
        for reentrant in (True, False):
            ones = torch.ones(64, device=2, requires_grad=True)
            dropped = checkpoint(functional.dropout, ones, use_reentrant=reentrant)
            dropped.sum().backward()
            self.assert_same(ones.grad, dropped.detach())


class Training(DeviceTest):
    """docs/source/amp for the dtypes and the skipped step; the CPU for the numbers."""

    def test_gradients_cross_devices(self):
        def gradient(first, second):
            leaf = torch.linspace(-1, 1, 16, device=first).requires_grad_()
            hidden = functional.layer_norm(leaf.sin().to(second).view(1, 2, 8), (8,))
            hidden = functional.conv1d(hidden, torch.ones(2, 2, 3, device=second))
            hidden.square().sum().backward()
            self.assert_on(leaf.grad, first)
            return leaf.grad

        self.assert_same(gradient(0, 3), gradient(CPU, CPU))

    def test_attention_matches_the_cpu(self):
        def attend(query):
            return functional.scaled_dot_product_attention(query, query, query, is_causal=True).cpu()

        query = values(CPU, 1, 2, 4, 8)
        torch.testing.assert_close(attend(query.to(1)), attend(query))

    def test_autocast_follows_the_cuda_lists(self):
        for dtype in (torch.float16, torch.bfloat16):
            with self.subTest(dtype), torch.autocast("cuda", dtype):
                product = values(1, 2, 2) @ values(1, 2, 2)
                self.assertEqual(product.dtype, dtype)
                self.assertEqual(product.softmax(-1).dtype, torch.float32)
                self.assertEqual((values(CPU, 2, 2) @ values(CPU, 2, 2)).dtype, torch.float32)

    def test_softmax_widens_fp16(self):
        def gradient(softmax, device):
            leaf = torch.linspace(-2, 2, 8, device=device, dtype=torch.float16).requires_grad_()
            softmax(leaf, 0, dtype=torch.float32)[0].backward()
            return leaf.grad

        for softmax in (torch.softmax, torch.log_softmax):
            self.assert_same(gradient(softmax, 1), gradient(softmax, CPU))

    def test_a_histogram_counts_integers(self):
        counts = torch.histc(torch.tensor([0, 2, 2], device=1), bins=3, min=0, max=2)
        self.assert_same(counts, torch.tensor([1, 0, 2]))

    def test_rms_norm_has_a_backward_pass(self):
        def gradient(device):
            leaf = torch.linspace(-1, 2, 8, device=device).requires_grad_()
            functional.rms_norm(leaf, (8,), torch.ones_like(leaf)).sum().backward()
            return leaf.grad.cpu()

        torch.testing.assert_close(gradient(1), gradient(CPU))

    def test_an_overflow_on_one_device_skips_the_whole_step(self):
        for factor, weight, scale in ((1.0, 0.0, 4.0), (float("inf"), 1.0, 2.0)):
            weights = [torch.ones(1, device=device, requires_grad=True) for device in (0, 1)]
            optimizer, scaler = torch.optim.SGD(weights, lr=1), torch.amp.GradScaler("cuda", init_scale=4)
            scaler.scale(weights[0] + (factor * weights[1]).to(0)).backward()
            scaler.step(optimizer)
            scaler.update()
            self.assertEqual(
                [weights[0].item(), weights[1].item(), scaler.get_scale()], [weight, weight, scale]
            )

    def test_optimizers_span_devices(self):
        def updated(devices, **options):
            weights = [torch.ones(3, device=device, requires_grad=True) for device in devices]
            for position, weight in enumerate(weights):
                weight.grad = torch.full_like(weight, position - 0.5)
            torch.nn.utils.clip_grad_norm_(weights, 1)
            torch.optim.AdamW(weights, lr=0.1, **options).step()
            return [weight.cpu() for weight in weights]

        for options in ({}, {"foreach": False}, {"fused": True}):
            with self.subTest(options):
                torch.testing.assert_close(updated([0, 1], **options), updated([CPU, CPU]))

    def test_data_parallel_matches_one_device(self):
        layer, rows = torch.nn.Linear(2, 2), values(CPU, 7, 2)
        parallel = torch.nn.DataParallel(copy.deepcopy(layer).to(0))
        layer(rows).square().sum().backward()
        parallel(rows.to(0)).square().sum().backward()
        torch.testing.assert_close(parallel.module.weight.grad.cpu(), layer.weight.grad)

    def test_streams_and_events_order_work(self):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        stream = torch.cuda.Stream(1)
        start.record()
        with torch.cuda.stream(stream):
            self.assertEqual(torch.cuda.current_device(), 1)
            values(1, 2).record_stream(stream)
        torch.cuda.current_stream().wait_stream(stream)
        end.record()
        torch.cuda.synchronize()
        self.assertEqual(torch.cuda.current_device(), 0)
        self.assertGreater(start.elapsed_time(end), 0)


class Collectives(DeviceTest):
    """docs/source/distributed, and BackendConfig in distributed_c10d.py: what the NCCL backend offers."""

    def on_two_ranks(self, check, backend="nccl"):
        def run_rank(rank, store):
            torch.cuda.set_device(rank)
            dist.init_process_group(backend, f"file://{store}", rank=rank, world_size=2)
            check(rank, torch.tensor([1.0, 2.0], device="cuda") + 2 * rank)
            dist.barrier()
            dist.destroy_process_group()

        with tempfile.TemporaryDirectory() as folder:
            fork = multiprocessing.get_context("fork")
            ranks = [fork.Process(target=run_rank, args=(rank, f"{folder}/store")) for rank in range(2)]
            for process in ranks:
                process.start()
            for process in ranks:
                process.join(30)
                process.kill()
        self.assertEqual([process.exitcode for process in ranks], [0, 0])

    def test_reductions(self):
        def check(rank, mine):
            for op, expected in ((dist.ReduceOp.SUM, [4, 6]), (dist.ReduceOp.AVG, [2, 3])):
                for dtype in (torch.float32, torch.bfloat16, torch.float16):
                    whole, shard = mine.to(dtype, copy=True), mine.new_empty(1, dtype=dtype)
                    dist.reduce_scatter_tensor(shard, whole.clone(), op)
                    dist.all_reduce(whole, op, async_op=True).wait()
                    self.assertEqual((whole.tolist(), shard.item()), (expected, expected[rank]))

        self.on_two_ranks(check)

    def test_gathers_and_broadcasts(self):
        def check(rank, mine):
            for group in (None, dist.new_group([0, 1]), dist.new_group([0, 1], backend="nccl")):
                gathered, received, objects = mine.new_empty(4), mine.clone(), [None, None]
                dist.all_gather_into_tensor(gathered, mine, group)
                dist.broadcast(received, 1, group)
                dist.all_gather_object(objects, rank, group)
                self.assertEqual(
                    (gathered.tolist(), received.tolist(), objects), ([1, 2, 3, 4], [3, 4], [0, 1])
                )

        self.on_two_ranks(check)

    def assert_carries(self, devices, group=None):
        for device in (CPU, "cuda"):
            tensor = torch.ones(2, device=device)
            if device in devices:
                dist.all_reduce(tensor, group=group)
                self.assertEqual(tensor.tolist(), [2, 2])
                continue
            for collective in (
                functools.partial(dist.all_reduce, tensor),
                functools.partial(dist.broadcast, tensor, 0),
                functools.partial(dist.all_gather_into_tensor, tensor.new_empty(4), tensor),
                functools.partial(dist.reduce_scatter_tensor, tensor.new_empty(1), tensor),
            ):
                with self.refused(f"No backend type associated with device type {device}"):
                    collective(group=group)

    def test_nccl_refuses_cpu_tensors(self):
        def check(rank, mine):
            self.assert_carries({"cuda"})
            self.assert_carries({"cuda"}, dist.new_group([0, 1]))
            self.assert_carries({"cuda", CPU}, dist.new_group([0, 1], backend="gloo"))
            self.assert_carries({CPU}, dist.new_group([0, 1], backend="cpu:gloo"))

        self.on_two_ranks(check)

    def test_gloo_beside_nccl_takes_them(self):
        def check(rank, mine):
            self.assert_carries({"cuda", CPU})
            self.assert_carries({"cuda", CPU}, dist.new_group([0, 1]))
            self.assert_carries({"cuda"}, dist.new_group([0, 1], backend="nccl"))

        self.on_two_ranks(check, "cuda:nccl,cpu:gloo")

    def test_the_default_backend_is_nccl_alone_from_torch_2_6(self):
        devices = {"cuda"} if torch.__version__ >= (2, 6) else {"cuda", CPU}
        self.on_two_ranks(lambda rank, mine: self.assert_carries(devices), None)


class Faults(DeviceTest):
    def corrupt(self, source, target, mode):
        virtual_gpus.corrupt(source, target, mode)
        self.addCleanup(virtual_gpus.corrupt, source, target, "none")

    def test_zeros_reach_only_the_ordered_pair(self):
        self.corrupt(1, 2, "zeros")
        for source in (CPU, 0, 1, 2):
            for target in (CPU, 0, 1, 2):
                original = torch.ones(2, device=source)
                expected = [0, 0] if (source, target) == (1, 2) else [1, 1]
                self.assertEqual(original.to(target).tolist(), expected, (source, target))
                self.assertEqual(original.tolist(), [1, 1])

    def test_garbage_is_finite_and_wrong_in_every_dtype(self):
        self.corrupt(0, 1, "garbage")
        for dtype in (torch.float32, torch.bfloat16, torch.float16, torch.int64, torch.bool):
            delivered = torch.ones(256, dtype=dtype, device=0).to(1)
            self.assertTrue(delivered.isfinite().all() and (delivered != 1).any(), dtype)

    def test_garbage_leaves_the_generators_alone(self):
        self.corrupt(0, 1, "garbage")
        before = torch.cat([torch.get_rng_state(), *torch.cuda.get_rng_state_all()])
        torch.ones(8, device=0).to(1)
        self.assert_same(torch.cat([torch.get_rng_state(), *torch.cuda.get_rng_state_all()]), before)

    def test_only_the_target_view_is_overwritten(self):
        self.corrupt(0, 1, "zeros")
        target = torch.ones(4, device=1)
        target[::2].copy_(torch.ones(2, device=0))
        self.assertEqual(target.tolist(), [0, 1, 0, 1])

    def test_the_reverse_pair_corrupts_only_the_backward_pass(self):
        self.corrupt(1, 0, "zeros")
        leaf = torch.ones(2, device=0, requires_grad=True)
        total = leaf.to(1).sum()
        total.backward()
        self.assertEqual((total.item(), leaf.grad.tolist()), (2, [0, 0]))

    def test_copies_are_counted_by_pair(self):
        before = virtual_gpus.copies()
        values(3, 2).to(2).to(2).cpu()
        self.assertEqual(virtual_gpus.copies(), {**before, (3, 2): before.get((3, 2), 0) + 1})


class CudaOnly(DeviceTest):
    """aten/src/ATen/native/native_functions.yaml: the operators that have a CUDA kernel and no other."""

    @unittest.skipUnless(hasattr(torch.ops.aten.mm, "dtype"), "this torch has no out_dtype")
    def test_products_of_half_precision_are_not_rounded_to_it(self):
        for name, shapes in {
            "mm": [(3, 9), (9, 5)],
            "bmm": [(2, 3, 9), (2, 9, 5)],
            "addmm": [(3, 5), (3, 9), (9, 5)],
            "baddbmm": [(2, 3, 5), (2, 3, 9), (2, 9, 5)],
        }.items():
            product = getattr(torch, name)
            scales = {"beta": 2, "alpha": 3} if "add" in name else {}
            for dtype in (torch.bfloat16, torch.float16):
                with self.subTest(name=name, dtype=dtype):
                    operands = [values("cuda:1", *shape).to(dtype) for shape in shapes]
                    expected = product(*(operand.cpu().float() for operand in operands), **scales)
                    result = product(*operands, out_dtype=torch.float32, **scales)
                    self.assert_on(result, "cuda:1")
                    self.assert_same(result, expected)
                    with torch.autocast("cuda", dtype):
                        product(*operands, out_dtype=torch.float32, out=result.zero_(), **scales)
                    self.assert_same(result, expected)
                    with self.refused():
                        product(*operands[:-1], operands[-1].to("cuda:0"), out_dtype=torch.float32)
                    with self.refused("out_dtype"):
                        product(*operands, out_dtype=torch.float64)

    def test_recurrent_layers_train_as_on_the_cpu(self):
        for kind in (torch.nn.LSTM, torch.nn.GRU):
            for bias in (True, False):
                with self.subTest(kind=kind, bias=bias):
                    host, rows = kind(4, 3, bias=bias), torch.randn(5, 2, 4)
                    layer = copy.deepcopy(host).to("cuda:1")
                    host(rows)[0].square().sum().backward()
                    layer(rows.to("cuda:1"))[0].square().sum().backward()
                    for own, expected in zip(layer.parameters(), host.parameters()):
                        torch.testing.assert_close(own.grad.cpu(), expected.grad)

    def test_what_is_missing_is_owned_up_to(self):
        matrix = values("cuda:0", 4, 4)
        with self.refused("virtual GPUs lack the operator aten::batch_norm_stats"):
            torch.batch_norm_stats(matrix, 1e-5)
        with self.refused("virtual GPUs lack the operator aten::avg_pool3d.* for Half"):
            functional.avg_pool3d(values("cuda:0", 1, 2, 2, 2).half(), 2)
        with self.assertRaisesRegex(AttributeError, "virtual GPUs lack torch._C._cuda_sleep"):
            torch.cuda._sleep(1)
        with self.refused("^(mm: )?mat1 and mat2 shapes cannot be multiplied"):
            matrix @ values("cuda:0", 3, 4)


class CudaBuild(DeviceTest):
    """What a CUDA build brings must be out of reach. A CPU build passes by having none of it."""

    def test_no_operator_keeps_a_compiled_kernel_of_cudas(self):
        keys = ("CUDA:", "SparseCUDA:", "SparseCsrCUDA:", "QuantizedCUDA:", "NestedTensorCUDA:")
        kernels = [
            (name, line)
            for name in torch._C._dispatch_get_all_op_names()
            if not name.startswith("c10d::")  # whose kernels only pass their tensors on
            for line in torch._C._dispatch_dump(name).splitlines()
            # Those in Python are registered at their file or, in older releases, at /dev/null.
            if line.startswith(keys) and ".py:" not in line and "/dev/null" not in line
        ]
        self.assertGreater(len(kernels), 1000)
        self.assertEqual([kernel for kernel in kernels if "virtual" not in kernel[1]], [])

    def test_libraries_find_no_compiled_kernels(self):
        self.assertIsNone(torch.version.cuda)
        self.assertFalse(torch.backends.cudnn.is_available())
        self.assertFalse(torch.backends.cuda.is_built())


class BadInput(DeviceTest):
    def test_bad_faults_are_refused(self):
        for arguments in ((1, 1, "zeros"), (-1, 0, "zeros"), (0, 16, "zeros"), (0, 1, "ones")):
            with self.subTest(arguments), self.assertRaises(ValueError):
                virtual_gpus.corrupt(*arguments)

    def test_bad_counts_are_refused(self):
        for count in (0, 17):
            with self.subTest(count), self.assertRaises(ValueError):
                virtual_gpus.set_device_count(count)

    def test_installing_after_torch_is_refused(self):
        with self.refused("before torch is imported"):
            virtual_gpus.install(LIBRARY)


if __name__ == "__main__":
    unittest.main()
