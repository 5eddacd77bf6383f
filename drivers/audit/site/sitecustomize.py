"""On PYTHONPATH, this loads in every Python that an audited command starts."""

import importlib.machinery
import importlib.util
import os
import sys

HERE = os.path.dirname(__file__)

if "TUNEFORK_AUDIT" in os.environ and sys.version_info >= (3, 9):  # the system's may be older
    drivers = os.path.normpath(HERE + "/../..")
    sys.path += [drivers, drivers + "/virtual"]
    importlib.import_module("tunefork_audit.start")

# The one that this hides.
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", [own for own in sys.path if own != HERE])
if hidden and hidden.loader:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
