"""The drivers as a program: `python drivers prepare GREETING`, `run JOB TRACE`, or `gpus SURVEY`."""

import sys
from pathlib import Path

from tunefork_drivers import entry

if sys.argv[1] == "prepare":
    entry.prepare(sys.argv[2])
elif sys.argv[1] == "gpus":
    from tunefork_drivers import gpu_check

    gpu_check.write_survey(Path(sys.argv[2]))
else:
    entry.import_stack()
    entry.run(sys.argv[2], sys.argv[3])
