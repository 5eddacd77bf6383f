"""`python worker.py SOCKET GREETING` imports the stack once, and forks a child for each rank.

It stands in for runners/worker/, which needs a compiler. Messages are JSON. It sends its port, and then for
each order the child's wait status and the end of its output. Anything that arrives meanwhile stops the child.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import signal
import socket
import sys
import time
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NoReturn

DRIVERS = str(Path(__file__).parent.parent)
LOG_BYTES = 1 << 16
TIME_TO_DUMP_STACKS = 0.5
PR_SET_PDEATHSIG = 1


def be_child(order: dict[str, Any], output: int, forks: bool) -> NoReturn:
    try:
        os.setpgid(0, 0)
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        # If memory runs out, the kernel should take the job, and not the recorder.
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.environ.update(order["environment"])
        if not forks:
            os.execv(sys.executable, [sys.executable, DRIVERS, "run", order["job"], order["events"]])
        from tunefork_drivers import entry

        entry.run(order["job"], order["events"])
    except BaseException:
        sys.excepthook(*sys.exc_info())
    os._exit(1)


def run_in_child(order: dict[str, Any], recorder: Connection, forks: bool) -> dict[str, Any]:
    output, its_end = os.pipe()
    child = os.fork()
    if child == 0:
        recorder.close()
        be_child(order, its_end, forks)
    os.close(its_end)
    log, kill_at = b"", float("inf")
    watched: list[Any] = [output, recorder]
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        for ready in wait(watched, 0.05 if output in watched else 0.002):
            if ready is recorder:
                os.kill(child, signal.SIGUSR1)  # the driver answers with the stack of every thread
                kill_at = time.monotonic() + TIME_TO_DUMP_STACKS
                watched.remove(recorder)
            elif more := os.read(output, LOG_BYTES):
                log = (log + more)[-LOG_BYTES:]
            else:
                watched.remove(output)
        if time.monotonic() > kill_at:
            os.kill(child, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    if wait([output], 0):
        log = (log + os.read(output, LOG_BYTES))[-LOG_BYTES:]
    os.close(output)
    return {"status": ended[1], "log": log.decode(errors="replace")}


def serve(recorder: Connection, greeting: str) -> None:
    sys.path[0] = DRIVERS
    from tunefork_drivers import entry

    # It stays open from job to job, so nobody races for a port and no rank arrives before it listens.
    meeting_point = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
    meeting_point.set_inheritable(True)
    os.environ["TUNEFORK_MEETING_POINT"] = str(meeting_point.fileno())
    forks = entry.prepare(greeting)
    with contextlib.suppress(EOFError, ConnectionError):
        recorder.send_bytes(json.dumps({"port": meeting_point.getsockname()[1]}).encode())
        while True:
            # An empty order is a stop for a job that has ended by now.
            if order := json.loads(recorder.recv_bytes()):
                recorder.send_bytes(json.dumps(run_in_child(order, recorder, forks)).encode())
    os._exit(0)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), sys.argv[2])
