"""Applying an instruction and a schema to one text. `spadework screen` and the sandbox's `extract_many` share it."""
