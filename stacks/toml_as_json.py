"""Prints a TOML file as one line of JSON, or why it is not TOML. Needs Python 3.11."""

import json
import math
import sys
from pathlib import Path

import tomllib


def number(text: str) -> float:
    # JSON has no inf and no nan.
    return float(text) if math.isfinite(float(text)) else 0.0


try:
    document = tomllib.loads(
        Path(sys.argv[1]).read_text(encoding="utf-8", errors="replace"), parse_float=number
    )
except tomllib.TOMLDecodeError as error:
    print(json.dumps({"error": str(error)}))
else:
    print(json.dumps({"document": document}, default=lambda day: day.isoformat()))
