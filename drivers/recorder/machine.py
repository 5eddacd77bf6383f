"""Finds the facts about this machine and this stack. The recorder itself never imports torch."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import pwd
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from .errors import CannotRecord
from .kit import Kit
from .workers import stopping

TIME_TO_ANSWER = 600  # a first import from a network file system can take minutes


def _output(command: list[Any], environment: dict[str, str], given: str = "") -> str | None:
    """None if the program is absent, fails or hangs."""
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        options: dict[str, Any] = {"env": environment, "timeout": TIME_TO_ANSWER, "capture_output": True}
        answer = subprocess.run(command, input=given.encode(), check=True, **options)
        return str(answer.stdout, "utf-8", "replace")
    if stopping.is_set():  # Ctrl-C has reached the program too
        raise CannotRecord("it was stopped")
    return None


def base_environment(kit: Kit, work: Path) -> dict[str, str]:
    """Keeps the stack from writing into its own folders, the kit or a home that may not be there."""
    forgotten = (*kit.contents["launcher_variables"], "TUNEFORK_VIRTUAL_GPUS=", "TUNEFORK_PLUGIN=")
    environment = {name: value for name, value in os.environ.items() if not f"{name}=".startswith(forgotten)}
    environment.update(PYTHONDONTWRITEBYTECODE="1", TRITON_CACHE_DIR=str(work / "triton"))
    environment.setdefault("PATH", "/usr/local/bin:/usr/bin:/bin")
    if not os.access(environment.get("HOME", ""), os.W_OK):
        environment["HOME"] = str(work)
    try:
        pwd.getpwuid(os.getuid())
    except KeyError:  # torch names its folders after the user
        environment.setdefault("USER", str(os.getuid()))
    return environment


def describe_stack(kit: Kit, environment: dict[str, str]) -> dict[str, Any]:
    script = kit.folder / "stacks/describe.py"
    answer = _output([sys.executable, script, *kit.contents["libraries"]], environment)
    if not answer:
        raise CannotRecord(f"listing the packages failed or hung; to see why, run: {sys.executable} {script}")
    stack: dict[str, Any] = json.loads(answer.splitlines()[-1])
    if not stack.get("torch"):
        raise CannotRecord(
            f"{sys.executable} has no torch; run record.py with the Python that you train with"
        )
    return stack


def identity(stack: dict[str, Any], plugin: Path | None) -> dict[str, Any]:
    """What must stay the same throughout a recording. It holds no path, and no address with a password."""
    folders = {package: Path(folder) for package, folder in stack["folders"].items()}
    code = {package: _digest(sorted(folder.rglob("*.py"))) for package, folder in folders.items()}
    sources = {}
    for package, origin in stack["origins"].items():
        if "vcs_info" in origin:
            sources[package] = "git " + origin["vcs_info"].get("commit_id", "")[:12]
        elif "archive_info" in origin and not origin.get("url", "").startswith("file:"):
            sources[package] = f"from a URL {code.get(package, '')}".strip()
        elif origin.get("dir_info", {}).get("editable"):
            sources[package] = f"checkout {code.get(package, '')}".strip()
    return {
        "packages": stack["packages"],
        "sources": sources,
        "code": code,
        "plugin": f"{plugin.name} ({_digest(_with_its_neighbours(plugin))})" if plugin else "",
    }


def _with_its_neighbours(plugin: Path) -> list[Path]:
    """A plugin can import the modules and packages of its folder."""
    packages = [init.parent for init in plugin.parent.glob("*/__init__.py")]
    inside = [file for package in packages for file in package.rglob("*.py")]
    return sorted({plugin, *plugin.parent.glob("*.py"), *inside})


def _digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in filter(Path.is_file, files):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


def _ask_nvidia_smi(meanings: dict[str, Any], environment: dict[str, str]) -> tuple[list[str], str]:
    """The version of each GPU's driver, and what is wrong if the driver or a GPU is broken."""
    command = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    try:
        answer = subprocess.run(command, env=environment, timeout=60, capture_output=True)
    except FileNotFoundError:
        return [], ""
    except subprocess.TimeoutExpired:
        return [], "it gave no answer in 60 s"
    said = " ".join((answer.stdout + answer.stderr).decode(errors="replace").split())
    if re.search(meanings["lost"], said):
        return [], said
    if re.search(meanings["none"], said):
        return [], ""
    if answer.returncode not in meanings["fine"]:
        return [], said or f"exit status {answer.returncode}"
    return re.findall(r"\d+(?:\.\d+)+", said), ""


def survey_gpus(kit: Kit, stack: dict[str, Any], environment: dict[str, str], work: Path) -> dict[str, Any]:
    """The "gpus" that torch can use, and the "fault" if some are there and it cannot."""
    found: dict[str, Any] = {"gpus": [], "fault": "", "driver": "", "topology": ""}
    is_for_gpus = stack["cuda_build"] or stack["rocm_build"]
    if not is_for_gpus or environment.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return found
    if kit.contents["devices"] not in ("auto", "cuda"):
        return found
    drivers, complaint = _ask_nvidia_smi(kit.contents["nvidia_smi"], environment)
    if complaint:
        return {**found, "fault": f"nvidia-smi fails ({complaint})"}
    file = work / "gpus.json"
    _output([sys.executable, kit.folder / "drivers", "gpus", file], environment)
    if not file.exists():  # torch does not import, which is the stack's fault, and a worker will show it
        return found
    survey = json.loads(file.read_text())
    return {
        "gpus": survey["gpus"],
        "fault": survey["fault"] or (survey["absence"] if drivers else ""),
        "driver": drivers[0] if drivers else "unknown",
        "topology": _output(["nvidia-smi", "topo", "-m"], environment) or "",
    }


def compiler(environment: dict[str, str]) -> str:
    """A g++ that is new enough for the virtual GPUs; empty if there is none."""
    found = shutil.which("g++", path=environment["PATH"]) or ""
    trial = [found, "-std=c++20", "-fsyntax-only", "-x", "c++", "-"]
    return found if found and _output(trial, environment, "#include <span>") is not None else ""


def memory() -> int:
    """In bytes. A container's limit counts."""
    numbers = re.findall(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())
    limits = [1024 * int(number) for number in numbers]
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        group = Path(line.split(":", 2)[2])
        for level in (group, *group.parents):
            for file in (f"{level}/memory.max", f"/memory{level}/memory.limit_in_bytes"):
                with contextlib.suppress(OSError, ValueError):
                    limits.append(int(Path(f"/sys/fs/cgroup{file}").read_text()))
    return min(limits)


def cores() -> int:
    return len(os.sched_getaffinity(0))
