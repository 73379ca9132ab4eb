"""AirSim's methods, under their own names.

Brackets cite the file and line of AirSim 1.8.1's source that a behaviour copies, or the case in
the recording tests/data/wire.jsonl.
"""
