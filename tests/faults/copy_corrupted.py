# case: fabric/copies/-/-/split2
# cause: copy-corrupted
import virtual_gpus

virtual_gpus.corrupt(1, 0, "garbage")
