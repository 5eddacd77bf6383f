"""Prints, as one line of JSON, what this Python is and has installed. Imports none of its packages."""

import importlib.metadata
import importlib.util
import json
import platform
import re
import runpy
import sys
import sysconfig
from pathlib import Path
from typing import Any, Optional


def shared_library() -> str:
    # conda's Python is linked statically and names no shared library, yet ships one.
    name = f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"
    folders = (Path(sys.base_prefix, "lib"), Path(sysconfig.get_config_var("LIBDIR") or ""))
    return next((str(folder / name) for folder in folders if (folder / name).exists()), "")


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def packages() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for distribution in importlib.metadata.distributions():
        if name := distribution.metadata["Name"]:
            # The first on the path is the one that an import finds.
            found.setdefault(normalised(name), distribution.version)
    return found


def origins() -> dict[str, Any]:
    """For each package that is not from an index, what its installer recorded (PEP 610)."""
    found: dict[str, Any] = {}
    for distribution in importlib.metadata.distributions():
        if distribution.metadata["Name"] and (record := distribution.read_text("direct_url.json")):
            found.setdefault(normalised(distribution.metadata["Name"]), json.loads(record))
    return found


def folder_of(package: str) -> Optional[Path]:
    spec = importlib.util.find_spec(package.replace("-", "_"))
    return Path(spec.origin).parent if spec and spec.origin else None


torch = folder_of("torch")
build = runpy.run_path(str(torch / "version.py")) if torch and (torch / "version.py").exists() else {}
facts = {
    "python": sys.executable,
    "library": shared_library(),
    "base_prefix": sys.base_prefix,
    "torch": str(torch or ""),
    "cuda_build": bool(build.get("cuda")),
    "rocm_build": bool(build.get("hip")),
    "packages": packages(),
    "origins": origins(),
    "folders": {package: str(folder) for package in sys.argv[1:] if (folder := folder_of(package))},
}
print(json.dumps(facts))
