"""Runs this kit's jobs with the Python that runs it, and writes their traces for `tunefork judge`."""

import sys
from pathlib import Path

if sys.version_info < (3, 9):  # noqa: UP036  (old images have older ones)
    print("record.py: the stack's Python must be 3.9 or later", file=sys.stderr)
    sys.exit(125)

kit = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path[:1] = [str(kit / "drivers")]
try:
    from recorder.command import main
except (ImportError, SyntaxError) as error:
    print(f"record.py: {kit} is no whole kit; copy all of the folder again: {error}", file=sys.stderr)
    sys.exit(125)

sys.exit(main(kit))
