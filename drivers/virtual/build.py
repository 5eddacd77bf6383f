"""`python build.py COMPILER FOLDER` compiles FOLDER/libvirtual_gpus.so for this Python's torch.

It needs the folder that is written beside it, so FOLDER is moved as a whole or not at all.
Uses the standard library alone, and does not import torch. On failure it prints the compiler's last lines.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE))  # which `python -I` leaves out

from virtual_gpus import backend, real_gpus  # noqa: E402

LIBRARY = "libvirtual_gpus.so"


def run(*command: str | Path) -> str:
    # g++ finds its linker only through PATH.
    environment = {**os.environ, "PATH": os.environ.get("PATH") or os.defpath}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        last_lines = done.stderr.splitlines()[-20:]
        raise RuntimeError("\n".join(last_lines) or f"{command[0]} ended with status {done.returncode}")
    return done.stdout


def build_stand_ins(compiler: str, specs: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    source = HERE / "backend/no_driver.c"
    for name in real_gpus.DRIVER_LIBRARIES:
        options = ("-xc", "-shared", "-fPIC", "-nostdlib", f"-Wl,-soname,{name}")
        run(compiler, f"-specs={specs}", *options, source, "-o", folder / name)
    program = folder / "nvidia-smi"
    program.write_text("#!/bin/sh\necho 'No devices were found'\nexit 6\n")  # as the real one does
    program.chmod(0o755)


def build(compiler: str, folder: Path) -> None:
    torch = backend.torch_folder()
    # libstdc++ has two layouts of std::string, and torch's wheels up to 2.6 use the older one.
    # Only a symbol of torch's own tells, since those wheels also hold parts of libstdc++. "Ss" is the older.
    new_strings = b"_ZN3c106detail14torchCheckFailEPKcS2_jRKSs" not in (torch / "lib/libc10.so").read_bytes()
    # conda-forge keeps torch's headers in the prefix. Another prefix may be /usr, which must not come first.
    headers = (torch / "include", Path(sys.base_prefix, "include"))
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        unit, specs, library = (Path(scratch, name) for name in ("backend.cpp", "builtin.specs", LIBRARY))
        # One translation unit, so that torch's headers are read once.
        sources = sorted(HERE.glob("backend/[!.]*.cpp"))  # copying through macOS adds ._*.cpp
        unit.write_text("".join(f'#include "drivers/virtual/backend/{file.name}"\n' for file in sources))
        # conda's g++ would otherwise add a search path into its toolchain.
        specs.write_text(run(compiler, "-dumpspecs"))
        run(
            compiler,
            f"-specs={specs}",
            *("-std=c++20", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-w"),
            f"-D_GLIBCXX_USE_CXX11_ABI={new_strings:d}",
            *("-I", HERE.parent.parent),
            *(f"-isystem{place}" for place in headers if (place / "ATen").is_dir()),
            *(unit, "-o", library),
            *("-L", torch / "lib", "-ltorch_cpu", "-lc10"),
            "-Wl,-z,defs",  # a symbol that this torch lacks fails the build, and not a job
        )
        build_stand_ins(compiler, specs, folder / real_gpus.FOLDER)
        library.replace(folder / LIBRARY)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: python build.py COMPILER FOLDER")
    try:
        build(sys.argv[1], Path(sys.argv[2]))
    except (ImportError, OSError, RuntimeError) as error:
        sys.exit(str(error))
