"""The processes that have imported the stack for one kind of device. Each runs one rank at a time."""

from __future__ import annotations

import contextlib
import json
import multiprocessing
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from .errors import CannotRecord

stopping = threading.Event()


class DidNotStart(CannotRecord):
    """Its text is the worker's output."""


def wait_for_any(workers: list[Worker]) -> list[Worker]:
    """Those that have something to say within a moment."""
    ready = wait([worker.connection for worker in workers], 0.1)
    if stopping.is_set():
        raise CannotRecord("it was stopped")
    return [worker for worker in workers if worker.connection in ready]


class Worker:
    def __init__(self, environment: dict[str, str], work: Path) -> None:
        self._folder = Path(tempfile.mkdtemp(dir=work))
        self.connection, its_end = multiprocessing.Pipe()
        script = Path(__file__).with_name("worker.py")
        with its_end, (self._folder / "output").open("wb") as output:
            self._process = subprocess.Popen(
                [sys.executable, script, str(its_end.fileno()), self._folder / "greeting"],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[its_end.fileno()],
                start_new_session=True,  # Ctrl-C is for the recorder, and must not look like a crash
            )
        self.port = 0

    def await_greeting(self) -> str:
        while not self.port:
            if wait_for_any([self]):
                try:
                    self.port = self.receive()["port"]
                except CannotRecord as error:
                    raise DidNotStart(self._last_words()) from error
        return (self._folder / "greeting").read_text()

    def send(self, order: dict[str, Any]) -> None:
        with contextlib.suppress(ConnectionError):  # receiving will show it
            self.connection.send_bytes(json.dumps(order).encode())

    def receive(self) -> dict[str, Any]:
        try:
            answer: dict[str, Any] = json.loads(self.connection.recv_bytes())
        except (EOFError, ConnectionError) as error:
            raise CannotRecord("a Python process died, perhaps out of memory; try --parallel 1") from error
        return answer

    def end(self) -> None:
        self.connection.close()  # on which it ends its job first
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2 if self.port else 0)
        self._process.kill()
        self._process.wait()

    def _last_words(self) -> str:
        status = self._process.wait()
        output = (self._folder / "output").read_text("utf-8", errors="replace")[-(1 << 16) :]
        return f"{output}\n{signal.strsignal(-status)}" if status < 0 else output


class Workers:
    """Starts them as they are needed: up to `most`, or as many as one job has ranks."""

    def __init__(self, environment: dict[str, str], work: Path, most: int) -> None:
        self._environment, self._work, self._most = environment, work, most
        self._idle: list[Worker] = []
        self._busy = 0
        self._turn = threading.Lock()  # or jobs of one rank would starve those of four
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def taken(self, count: int) -> Iterator[list[Worker]]:
        with self._turn, self._changed:
            self._most = max(self._most, count)
            self._changed.wait_for(lambda: self._busy + count <= self._most)
            taken = [
                self._idle.pop() if self._idle else Worker(self._environment, self._work)
                for _ in range(count)
            ]
            self._busy += count
        try:
            for worker in taken:
                worker.await_greeting()
            yield taken
        except BaseException:
            while taken:
                taken.pop().end()
            raise
        finally:
            with self._changed:
                self._idle += taken
                self._busy -= count
                self._changed.notify_all()

    def end(self) -> None:
        """Gives their memory back. No job may be running."""
        while self._idle:
            self._idle.pop().end()
        self._most = 1
