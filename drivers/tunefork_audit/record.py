"""What one process of the program tells tunefork. audit/observation.cpp reads it."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import fcntl
import json
import mmap
import os
import signal
import sys
import sysconfig
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
from typing import IO, Any, NoReturn

from tunefork_drivers.trace import Array, Trace

FOLDER = Path(os.environ["TUNEFORK_AUDIT"])
with (FOLDER / "settings.json").open("rb") as _file:
    # It stays mapped, which is how tunefork tells the processes that are watched from those that are not.
    _mapped = mmap.mmap(_file.fileno(), 0, access=mmap.ACCESS_READ)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_mapped))  # also while the interpreter shuts down
settings: dict[str, Any] = json.loads(_mapped[:])

facts: dict[str, Any] = {"changes": {}, "places": {}}

_NOT_THE_USERS = (sysconfig.get_path("stdlib"), str(Path(__file__).parent.parent), "<")
_traces: dict[int, tuple[Trace, IO[str]]] = {}  # by process, since a rank may be forked


def changed(what: str, how: str) -> None:
    """Something that the program asks for, and does not get."""
    facts["changes"][what] = how


def is_users(code: CodeType) -> bool:
    file = code.co_filename
    return not file.startswith(_NOT_THE_USERS) and "-packages/" not in file and "/bin/" not in file


def note_code(role: str, function: Any) -> None:
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    if code and is_users(code):
        note_line(role, code, code.co_firstlineno)


def note_caller(role: str, directly: bool = False) -> None:
    """The innermost line of the user's that is running. The first for each role stands."""
    if role in facts["places"]:
        return
    for frame, line in traceback.walk_stack(sys._getframe()):
        if is_users(frame.f_code):
            note_line(role, frame.f_code, line)
            return
        if directly and "/torch/" not in frame.f_code.co_filename and "tunefork_audit" not in str(frame):
            return


def note_line(role: str, code: CodeType, line: int) -> None:
    function = getattr(code, "co_qualname", code.co_name)
    facts["places"][role] = {"file": code.co_filename, "line": line, "function": function}


def own_file(suffix: str) -> Path:
    return FOLDER / f"{os.getpid()}.{suffix}"


def publish(suffix: str, content: Any) -> None:
    own_file("partial").write_text(json.dumps(content))
    own_file("partial").rename(own_file(suffix))


def has_begun() -> bool:
    return os.getpid() in _traces


def write(event: str, arrays: dict[str, Array] | None = None, **fields: Any) -> None:
    if not has_begun():
        stacks = own_file("stacks").open("w")
        fcntl.lockf(stacks, fcntl.LOCK_EX)  # which ends with the process, however that ends
        faulthandler.enable(stacks)
        faulthandler.register(signal.SIGRTMAX, stacks)
        _traces[os.getpid()] = Trace(str(own_file("trace"))), stacks
        publish("began", {"python": sys.executable, "path": sys.path})
    _traces[os.getpid()][0].write(event, arrays, **fields)


def rank_and_world() -> tuple[int, int]:
    distributed = sys.modules["torch"].distributed
    if distributed.is_available() and distributed.is_initialized():
        facts["ranks"] = distributed.get_rank(), distributed.get_world_size()
    launched = max(0, int(os.environ.get("RANK", 0))), int(os.environ.get("WORLD_SIZE", 1))
    rank, world = facts.setdefault("ranks", launched)
    return rank, world


def write_facts() -> None:
    rank_and_world()
    write("facts", **facts)


def write_ending(how: str, **fields: Any) -> None:
    write_facts()
    write("ending", how=how, time=time.time(), **fields)
    publish("ended", {"how": how, "world": rank_and_world()[1]})


def end(how: str, **fields: Any) -> NoReturn:
    """Waits to be killed: if the process exited, a script around it would go on to merge and upload."""
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()
    write_ending(how, **fields)
    while True:
        time.sleep(3600)


def give_up(reason: str) -> NoReturn:
    end("not_followed", exception=reason)


@contextlib.contextmanager
def own_work(what: str) -> Iterator[None]:
    """An exception in here is tunefork's, and must not be taken for the program's."""
    try:
        yield
    except Exception as error:
        reason = f"tunefork failed to {what}: {type(error).__name__}: {error}"
        end("not_followed", exception=reason, traceback=traceback.format_exc())
