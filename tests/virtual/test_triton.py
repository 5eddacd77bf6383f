"""Holds Triton kernels on virtual GPUs against torch. Needs Triton, which comes with the CUDA wheel.

PYTHONPATH=drivers/virtual python tests/virtual/test_triton.py LIBRARY [unittest options]
"""

import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import virtual_gpus

virtual_gpus.install(sys.argv.pop(1))
virtual_gpus.set_device_count(2)

import torch  # noqa: E402
import triton  # noqa: E402
import triton.language as tl  # noqa: E402
from triton.language.extra import libdevice  # noqa: E402

DTYPES = (torch.float32, torch.bfloat16, torch.float16)


@triton.jit
def capped_logsumexp(rows, results, stride, width, cap, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    total = tl.zeros([BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        logits = tl.load(rows + row * stride + columns, mask=columns < width, other=0.0)
        total += tl.where(columns < width, tl.exp(cap * libdevice.tanh(logits / cap)), 0.0)
    tl.store(results + row, tl.log(tl.sum(total)))


@triton.jit
def arithmetic(left, right, results, SIZE: tl.constexpr):
    places = tl.arange(0, SIZE)
    a, b = tl.load(left + places), tl.load(right + places)
    tl.store(results + places, a + b)
    tl.store(results + SIZE + places, a * b)
    tl.store(results + 2 * SIZE + places, tl.where(a < b, -a, b))
    tl.store(results + 3 * SIZE + places, places.to(a.dtype))
    tl.store(results + 4 * SIZE + places, tl.sum(a))


@triton.jit
def product(left, right, result, SIZE: tl.constexpr):
    places = tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)[None, :]
    tl.store(result + places, tl.dot(tl.load(left + places), tl.load(right + places)))


@triton.jit
def convert(source, target, SIZE: tl.constexpr):
    tl.store(target + tl.arange(0, SIZE), tl.load(source + tl.arange(0, SIZE)))


@triton.autotune([triton.Config({"BLOCK": size}) for size in (4, 8)], key=[])
@triton.jit
def increment(counts, BLOCK: tl.constexpr):
    places = counts + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(places, tl.load(places) + 1)


@triton.jit
def bessel(values):
    tl.store(values, libdevice.j0(tl.load(values)))


def values(dtype, *shape, device="cuda:1"):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(device, dtype)


class Triton(unittest.TestCase):
    def assert_logsumexp(self, dtype, device):
        rows = values(dtype, 40, 50, device=device)[:, 3:40]
        results = torch.empty(40, device=device)
        capped_logsumexp[(40,)](rows, results, rows.stride(0), 37, 1.7, BLOCK=16)
        expected = (1.7 * (rows.cpu().double() / 1.7).tanh()).logsumexp(1)
        torch.testing.assert_close(results.cpu().double(), expected, rtol=1e-6, atol=0)

    def test_a_kernel_gives_the_right_numbers(self):
        for dtype in DTYPES:
            with self.subTest(dtype):
                self.assert_logsumexp(dtype, "cuda:1")

    def test_devices_launch_from_their_own_threads(self):
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(self.assert_logsumexp, [torch.float32] * 4, ["cuda:0", "cuda:1"] * 2))

    def test_half_precision_is_rounded_as_torch_rounds_it(self):
        for dtype in DTYPES[1:]:
            with self.subTest(dtype):
                a, b = values(dtype, 2, 64)
                results = a.new_empty(5, 64)
                arithmetic[(1,)](a, b, results, SIZE=64)
                expected = torch.stack([a + b, a * b, torch.where(a < b, -a, b), torch.arange(64).to(a)])
                torch.testing.assert_close(results[:4], expected, rtol=0, atol=0)
                torch.testing.assert_close(results[4, 0], a.sum(), rtol=1e-2, atol=0)

    def test_every_conversion_rounds_to_nearest(self):
        for source in DTYPES:
            for target in DTYPES:
                with self.subTest(source=source, target=target):
                    original = values(source, 64)
                    converted = original.new_empty(64, dtype=target)
                    convert[(1,)](original, converted, SIZE=64)
                    torch.testing.assert_close(converted, original.to(target), rtol=0, atol=0)

    def test_a_product_accumulates_in_fp32(self):
        for dtype in DTYPES:
            with self.subTest(dtype):
                left, right = values(dtype, 2, 16, 16)
                result = left.new_empty(16, 16, dtype=torch.float32)
                product[(1,)](left, right, result, SIZE=16)
                torch.testing.assert_close(result, left.float() @ right.float())

    def test_the_autotuner_runs_the_first_configuration_once(self):
        counts = torch.zeros(8, device="cuda:1")
        increment[(1,)](counts)
        self.assertEqual(counts.tolist(), [1, 1, 1, 1, 0, 0, 0, 0])

    def test_the_driver_describes_the_virtual_device(self):
        driver = triton.runtime.driver.active
        self.assertEqual(
            (driver.get_current_target().backend, driver.get_current_target().arch), ("cuda", 80)
        )
        with torch.cuda.device(1):
            self.assertEqual(driver.get_current_device(), 1)

    def test_a_cpu_tensor_is_refused(self):
        with self.assertRaisesRegex(ValueError, r"\(at 1\) cannot be accessed from Triton"):
            convert[(1,)](torch.ones(4, device="cuda:0"), torch.ones(4), SIZE=4)

    def test_an_interpreter_that_stores_nothing_is_not_believed(self):
        with (
            mock.patch.object(triton._C.libtriton.interpreter, "store"),
            self.assertRaisesRegex(RuntimeError, "virtual GPUs lack .* does not work with numpy"),
        ):
            convert[(1,)](torch.ones(4, device="cuda:0"), torch.ones(4, device="cuda:0"), SIZE=4)

    def test_what_cannot_be_interpreted_is_owned_up_to(self):
        with self.assertRaisesRegex(RuntimeError, "virtual GPUs lack .* kernel bessel: .*libdevice.j0"):
            bessel[(1,)](torch.ones(1, device="cuda:0"))


if __name__ == "__main__":
    unittest.main()
