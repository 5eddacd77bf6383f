"""What `python KIT/record.py` runs. It needs the standard library alone, and decides nothing about a trace.

Which jobs there are, where each may run and what each rank is told all stand in the kit, as
engine/kit/pack.cpp wrote them. docs/gpu-runners.md describes the files.
"""
