"""Notices how a process ends, once it has loaded a model."""

from __future__ import annotations

import _sitebuiltins
import atexit
import os
import sys
import traceback
from typing import Any, Callable

from . import record, saving, steps
from .patching import around

_SPARE_TOOL = 4  # of sys.monitoring; debuggers and profilers have others
_failure: list[BaseException] = []


def _ends() -> None:
    if not record.has_begun() or record.own_file("ended").exists():
        return
    steps.close_step()
    if _failure:
        _crashes(_failure[-1])
    if not steps.has_trained():
        record.write_ending("left")  # it may only have prepared something for a later process
        return
    saving.hand_over()
    record.end("finished")


def _crashes(error: BaseException) -> None:
    for frame, line in traceback.walk_tb(error.__traceback__):
        if record.is_users(frame.f_code):
            record.note_line("crash", frame.f_code, line)
    record.end(
        "raised",
        exception="".join(traceback.format_exception_only(type(error), error)).strip(),
        traceback="".join(traceback.format_exception(type(error), error, error.__traceback__)),
    )


def _note_status(status: Any) -> None:
    """Launchers and front ends catch the exception, and exit."""
    if status:
        _failure.append(sys.exc_info()[1] or SystemExit(status))


@around(sys, "exit")
def _exit(leave: Callable[[Any], None], status: Any = None) -> None:
    _note_status(status)
    leave(status)


@around(_sitebuiltins.Quitter, "__call__")  # exit() and quit()
def _quit(leave: Callable[[Any, Any], None], quitter: Any, code: Any = None) -> None:
    _note_status(code)
    leave(quitter, code)


def _on_unwinding(code: Any, _: int, error: BaseException) -> None:
    """`raise SystemExit(1)` calls nothing, and no hook is told of it."""
    if not isinstance(error, SystemExit) or not error.code or _failure:
        return
    if code.co_name == "<module>" and sys._getframe(1).f_globals.get("__name__") == "__main__":
        _failure.append(error.__context__ or error)


@around(os, "_exit")
def _exit_at_once(leave: Callable[[int], None], status: int) -> None:
    _note_status(status)
    _ends()
    leave(status)


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    """sys.excepthook is anyone's to replace."""
    if event == "sys.excepthook" and record.has_begun():
        _failure.append(arguments[2].with_traceback(arguments[3]))
        _ends()


sys.addaudithook(_on_audit_event)
atexit.register(_ends)
if sys.version_info >= (3, 12):
    sys.monitoring.use_tool_id(_SPARE_TOOL, "tunefork")
    sys.monitoring.register_callback(_SPARE_TOOL, sys.monitoring.events.PY_UNWIND, _on_unwinding)
    sys.monitoring.set_events(_SPARE_TOOL, sys.monitoring.events.PY_UNWIND)
