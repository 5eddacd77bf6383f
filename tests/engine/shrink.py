"""Prints the tiny config for a whole one and tunefork's rules, which are both arguments in JSON."""

import json
import sys

from tunefork_drivers.shrinking import Rules, tiny_config

print(json.dumps(tiny_config(json.loads(sys.argv[1]), Rules(**json.loads(sys.argv[2])))))
