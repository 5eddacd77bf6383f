"""`python run_script.py LIBRARY DEVICES SCRIPT` runs an ordinary script on that many virtual GPUs."""

import runpy
import sys

import virtual_gpus

library, devices, *sys.argv = sys.argv[1:]
virtual_gpus.install(library)
virtual_gpus.set_device_count(int(devices))
runpy.run_path(sys.argv[0], run_name="__main__")
