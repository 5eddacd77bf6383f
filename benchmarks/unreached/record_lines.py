"""A --plugin that appends each line of the libraries that a job reaches to the file $REACHED_LINES."""

import os
import sys
from types import CodeType

_monitoring = vars(sys)["monitoring"]  # new in Python 3.12
_file = os.open(os.environ["REACHED_LINES"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
with open(os.path.join(os.path.dirname(__file__), "training_paths.txt")) as _paths:
    _watched = tuple("/site-packages/" + path for path in _paths.read().split())


def _reached(code: CodeType, line: int) -> object:
    if code.co_filename.endswith(_watched):
        os.write(_file, f"{code.co_filename.rpartition('/site-packages/')[2]}:{line}\n".encode())
    return _monitoring.DISABLE


_monitoring.use_tool_id(_monitoring.COVERAGE_ID, "unreached")
_monitoring.register_callback(_monitoring.COVERAGE_ID, _monitoring.events.LINE, _reached)
_monitoring.set_events(_monitoring.COVERAGE_ID, _monitoring.events.LINE)
