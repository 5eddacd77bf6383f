"""Holds virtual GPUs against the machine around them: its compiler, its driver and its build of torch.

PYTHONPATH=drivers/virtual python tests/virtual/test_machine.py LIBRARY COMPILER [unittest options]
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

LIBRARY, COMPILER = sys.argv.pop(1), sys.argv.pop(1)
HERE = Path(__file__).parent
VIRTUAL = Path(importlib.util.find_spec("virtual_gpus").origin).parent.parent
TORCH = Path(importlib.util.find_spec("torch").origin).parent


class MachineTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write_program(self, name, text):
        (self.folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.folder / name).chmod(0o755)
        return self.folder / name


class BesideADriver(MachineTest):
    def setUp(self):
        super().setUp()
        for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
            options = ["-xc", "-shared", "-fPIC", f'-DNAME="{name}"', f"-Wl,-soname,{name}"]
            subprocess.run([COMPILER, *options, HERE / "mock_driver.c", "-o", self.folder / name], check=True)
        self.write_program("nvidia-smi", 'echo nvidia-smi ran >>"$DRIVER_LOG"')

    def observe(self, *arguments):
        """What Python prints, and what the driver notes."""
        log = self.folder / "log"
        log.write_text("")
        machine = {
            "LD_LIBRARY_PATH": str(self.folder),
            "PATH": os.pathsep.join([str(self.folder), *os.get_exec_path()]),
            "DRIVER_LOG": str(log),
            "CUDA_VISIBLE_DEVICES": "0",
            "TRITON_CACHE_DIR": str(self.folder),
        }
        done = subprocess.run(
            [sys.executable, "-B", *arguments], env={**os.environ, **machine}, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return set(done.stdout.splitlines()), set(log.read_text().splitlines())

    def test_an_ordinary_program_reaches_the_driver(self):
        printed, noted = self.observe(HERE / "beside_a_driver.py")
        self.assertEqual(printed, {"cuInit 0", "nvmlInit 0", "nvidia-smi 0", "visible '0'"})
        self.assertLess({"libcuda.so.1 cuInit", "libnvidia-ml.so.1 nvmlInit_v2", "nvidia-smi ran"}, noted)

    @unittest.skipUnless((TORCH / "lib/libtorch_cuda.so").exists(), "a CPU build never looks for a driver")
    def test_an_ordinary_torch_reaches_the_driver(self):
        printed, noted = self.observe(
            "-c", "import torch; print(torch.cuda.device_count()); torch.cuda.is_available()"
        )
        self.assertEqual(printed, {"1"})
        self.assertLess({"libcuda.so.1 loaded", "libnvidia-ml.so.1 nvmlDeviceGetCount_v2"}, noted)

    def test_a_virtual_job_does_not_even_load_it(self):
        printed, noted = self.observe(HERE / "beside_a_driver.py", LIBRARY)
        self.assertEqual(noted, set())
        self.assertLessEqual({"cuInit 100", "nvmlInit 9", "nvidia-smi 6", "visible ''", "devices 4"}, printed)


class Building(MachineTest):
    def refusal(self, compiler, **environment):
        command = [sys.executable, VIRTUAL / "build.py", compiler, self.folder / "out"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertEqual(list(self.folder.glob("out/*")), [])
        return done.stderr

    def test_a_failure_ends_with_the_compilers_last_lines(self):
        compiler = self.write_program("g++", "seq 100 >&2; exit 1")
        self.assertEqual(self.refusal(compiler).split(), [str(line) for line in range(81, 101)])

    def test_a_missing_compiler_is_named(self):
        self.assertRegex(self.refusal("no-such-g++"), r"^.*No such file or directory: 'no-such-g\+\+'\n$")

    def test_a_rocm_build_is_refused(self):
        (self.folder / "torch/lib").mkdir(parents=True)
        for name in ("torch/__init__.py", "torch/lib/libtorch_hip.so"):
            (self.folder / name).touch()
        self.assertIn("is a ROCm build", self.refusal(COMPILER, PYTHONPATH=str(self.folder)))


if __name__ == "__main__":
    unittest.main()
