"""Stands in for the Hub with the folders beside this file, which hold kernels written in plain torch."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from huggingface_hub import constants

KERNELS = ("activation", "flash-attn2", "liger-kernels", "rotary")


def serve(unreachable=(), without_build=(), appended=None):
    """`appended` holds lines to add to a kernel's code, by its name."""
    constants.HF_HUB_OFFLINE = True
    root = Path(tempfile.mkdtemp(dir=os.environ["MOCK_HUB_FOLDER"]))
    for name in KERNELS:
        folder = root / name
        if name in without_build:
            folder.mkdir()
            continue
        shutil.copytree(Path(__file__).parent / name, folder)
        with (folder / "__init__.py").open("a") as code:
            code.write((appended or {}).get(name, ""))
        metadata = {
            "name": name,
            "id": f"_{name.replace('-', '_')}_mock",
            "version": 1,
            "license": "MIT",
            "python-depends": [],
            "backend": {"type": "cpu"},
        }
        (folder / "metadata.json").write_text(json.dumps(metadata))
    os.environ["KERNELS_CACHE"] = str(root / "empty")
    served = [f"kernels-community/{name}={root / name}" for name in KERNELS if name not in unreachable]
    os.environ["LOCAL_KERNELS"] = ":".join(served)
