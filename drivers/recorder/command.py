"""The command line of record.py, and the course of one recording."""

from __future__ import annotations

import argparse
import contextlib
import fcntl
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NoReturn

from . import machine
from .devices import BrokenGpus, Devices
from .errors import CannotRecord
from .groups import GroupRecorder
from .kit import Kit
from .traces import Traces
from .workers import stopping

MEMORY_A_RANK = 3 << 30
MOST_RANKS = 12


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(125, f"{self.format_usage()}record.py: {message}\n")


def _options() -> argparse.Namespace:
    def positive(text: str) -> int:
        if int(text) < 1:
            raise ValueError(text)
        return int(text)

    parser = Parser(description="Runs this kit's jobs on this Python's libraries. Run again, it continues.")
    parser.add_argument("--out", type=os.path.abspath, required=True, metavar="TRACES", help="a folder")
    parser.add_argument("--plugin", type=os.path.abspath, help="Python with your own Trainer or patches")
    parser.add_argument("--timeout", type=positive, metavar="SECONDS", help="after which a job has hung")
    parser.add_argument("--parallel", type=positive, metavar="N", help="how many small jobs may run at once")
    options = parser.parse_args()
    if options.plugin and not os.path.isfile(options.plugin):
        parser.error(f"the plugin {options.plugin} is no file")
    if os.path.isfile(options.out):
        parser.error(f"--out must be a folder, and {options.out} is a file")
    return options


@contextlib.contextmanager
def _work_folder(out: Path) -> Iterator[Path]:
    """Also keeps a second recorder out. What a killed one left is removed."""
    work = out / ".tunefork-work"
    work.mkdir(parents=True, exist_ok=True)
    with (work / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise CannotRecord(f"another record.py is writing to {out}") from error
        except OSError:
            pass  # some cluster file systems have no locks
        shutil.rmtree(work / "files", ignore_errors=True)
        (work / "files").mkdir()
        try:
            yield work / "files"
        finally:
            shutil.rmtree(work, ignore_errors=True)


def _begin_or_continue(traces: Traces, facts: dict[str, Any]) -> dict[str, Any]:
    """Returns the facts that the recording began with."""
    earlier = traces.header("machine")
    if earlier is None or not any(traces.folder.glob("[0-9]*.trace")):
        if any(traces.folder.glob("[0-9]*.trace")):
            raise CannotRecord(f"{traces.folder} has traces, and no whole machine.trace; use another --out")
        for stale in ("gpus", "stack-cpu", "stack-cuda", "stack-virtual"):
            (traces.folder / f"{stale}.trace").unlink(missing_ok=True)
        traces.write("machine", {}, **facts)
        return facts
    if facts["gpu_fault"]:
        raise BrokenGpus(facts["gpu_fault"])
    for before, now, what in (
        (earlier["kit"], traces.stamp["kit"], "kit"),
        (earlier["stack"]["plugin"], facts["stack"]["plugin"], "plugin, or other modules beside it"),
        (earlier["stack"], facts["stack"], "stack, or before its packages changed"),
        (earlier["gpus"], facts["gpus"], "kind or number of GPUs"),
    ):
        if before != now:
            raise CannotRecord(f"{traces.folder} was begun with another {what}; use another --out")
    if earlier["compiler"] and not facts["compiler"]:
        raise CannotRecord(f"{traces.folder} was begun where there was a g++; use another --out")
    traces.stamp["recording"] = earlier["recording"]
    return earlier


def _record_groups(recorder: GroupRecorder, groups: list[dict[str, Any]], most: int) -> None:
    """A group that cannot be recorded does not keep the others from it, unless the GPUs are at fault."""
    total = sum(len(group["cases"]) for group in recorder.kit.contents["groups"])
    done = total - sum(len(group["cases"]) for group in groups)
    troubles: list[Exception] = []
    counting = threading.Lock()

    def record(group: dict[str, Any]) -> None:
        nonlocal done
        if stopping.is_set():
            return
        try:
            recorder.record(group["name"])
        except (CannotRecord, OSError) as error:
            troubles.append(error)
            if isinstance(error, BrokenGpus):
                stopping.set()
            return
        with counting:
            done += len(group["cases"])
            print(f"[{done}/{total}] {', '.join(group['cases'])}", file=sys.stderr)

    # Large jobs run alone, with the memory of the idle workers.
    for large, threads in ((False, most), (True, 1)):
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(record, [group for group in groups if group["large"] == large]))
        recorder.devices.release()
    if done < total:
        reason = troubles[0] if troubles else "it was stopped"
        raise CannotRecord(f"{total - done} of {total} cases have no trace yet, because {reason}")


def _record(kit: Kit, options: argparse.Namespace, work: Path) -> None:
    plugin = Path(options.plugin) if options.plugin else None
    environment = machine.base_environment(kit, work)
    stack = machine.describe_stack(kit, environment)
    if not Path(stack["torch"], "__pycache__").exists():
        environment.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=str(work / "bytecode"))
    gpus, compiler = machine.survey_gpus(kit, stack, environment, work), machine.compiler(environment)
    traces = Traces(Path(options.out), work, kit.id)
    facts = {
        "stack": machine.identity(stack, plugin),
        "rocm": stack["rocm_build"],
        "compiler": bool(compiler),
        "memory": machine.memory(),
        "disk": shutil.disk_usage(work).free,
        "gpu_fault": gpus.pop("fault"),
        **gpus,
    }
    facts = _begin_or_continue(traces, facts)
    if facts["gpu_fault"]:
        raise BrokenGpus(facts["gpu_fault"])
    if kit.contents["devices"] == "cuda" and not facts["gpus"]:
        raise CannotRecord(
            "the kit was packed with --devices cuda, and this torch sees no GPU; "
            "check CUDA_VISIBLE_DEVICES, or pack it again without that option"
        )

    groups = [one for one in kit.contents["groups"] if not traces.is_done(one["name"], options.timeout)]
    most = options.parallel or max(1, min(machine.cores(), facts["memory"] // MEMORY_A_RANK, MOST_RANKS))
    devices = Devices(kit, traces, environment, compiler, len(facts["gpus"]), work, most)
    try:
        if facts["gpus"] and groups:
            devices.check_gpus()
        recorder = GroupRecorder(kit, traces, devices, facts, work, plugin, options.timeout)
        _record_groups(recorder, groups, most)
    finally:
        devices.release()


def main(folder: Path) -> int:
    options = _options()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: stopping.set())
    try:
        kit = Kit(folder)
        with _work_folder(Path(options.out)) as work:
            _record(kit, options, work)
    except (CannotRecord, OSError) as error:
        print(f"record.py: {error}", file=sys.stderr)
        return 125
    print("Every job has a trace. For the verdicts, run where tunefork is: tunefork judge KIT TRACES")
    return 0
