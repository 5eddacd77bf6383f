"""The drivers as a program: `python drivers prepare GREETING` or `python drivers run JOB TRACE`."""

import sys

from tunefork_drivers import entry

if sys.argv[1] == "prepare":
    entry.prepare(sys.argv[2])
else:
    entry.import_stack()
    entry.run(sys.argv[2], sys.argv[3])
