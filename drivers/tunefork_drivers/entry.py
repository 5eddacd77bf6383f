"""What a worker calls: `prepare` once, then `run` in a child for each job."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import gc
import os
import signal
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from .job import read_job
from .trace import Trace

DRIVERS = str(Path(__file__).parent)


def import_stack(will_fork: bool = False) -> list[str]:
    """Returns the modules that each job must import for itself."""
    sys.path.insert(0, str(Path(DRIVERS).parent / "virtual"))
    os.environ.pop("NVIDIA_TF32_OVERRIDE", None)  # cuBLAS would obey it, whatever a job asks for
    if library := os.environ.get("TUNEFORK_VIRTUAL_GPUS"):
        import virtual_gpus

        virtual_gpus.install(library)
    from . import imports

    return imports.import_libraries(will_fork, _import_tasks)


def _import_tasks() -> ModuleType:
    """Not before the stack, which it imports."""
    from . import tasks

    return tasks


def prepare(greeting_path: str) -> bool:
    """Imports the stack and describes it in that file. Returns whether jobs can be forked from here."""
    gc.disable()  # imports make little garbage, and looking for it takes a tenth of their time
    left_out = import_stack(will_fork=True)
    from . import greeting

    can_fork = greeting.write(greeting_path, left_out)
    # Keeps the collector from touching, and so copying, every inherited object in every child.
    gc.freeze()
    gc.enable()
    return can_fork


def run(job_path: str, trace_path: str) -> NoReturn:
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)
    _adopt_job_variables()
    tasks = _import_tasks()
    trace = Trace(trace_path)
    try:
        tasks.run(read_job(job_path), trace)
    except BaseException as error:
        text = traceback.format_exc()
        print(text, file=sys.stderr)
        line = f"{type(error).__name__}: {error}"
        trace.write("raised", ours=_is_ours(error), exception=_valid(line), traceback=_valid(text))
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    os._exit(0)


def _adopt_job_variables() -> None:
    """The worker set them after the fork, behind the back of os.environ."""
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_char_p
    for name in (getenv(b"TUNEFORK_JOB_VARIABLES") or b"").split():
        os.environb[name] = getenv(name)


def _is_ours(error: BaseException) -> bool:
    """Whether a driver is at fault: its own line raised, and not as a call of a compiled library does."""
    innermost = traceback.extract_tb(error.__traceback__)[-1].filename
    return innermost.startswith(DRIVERS) and not isinstance(error, RuntimeError)


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()
